import gymnasium as gym
import numpy as np
import pytest

from verbgym.wrappers import PartialObservation


def in_sight(plan):
    def within(holder):
        for thing, _ in plan.contents[holder]:
            yield thing
            if "closed" not in plan.states[thing]:
                yield from within(thing)

    [room] = [room for room in plan.rooms if plan.agent in dict(plan.contents[room])]
    return {room, *within(room), *(set(plan.exits[room].values()) - set(plan.rooms))}


def own_facts(triplets, thing, agent):
    """Where a thing is and what state it is in."""
    return {fact for fact in triplets if fact[0] == thing and fact[2] in ("in", "on", "at", "inside", "is")}


@pytest.mark.parametrize(
    "env_id", ["TextWorldCooking-D3-v0", "TextWorldCooking-D4-v0", "VirtualHomeTidy-D2-v0"]
)
def test_the_graph_is_what_was_last_seen(env_id):
    env, plain = PartialObservation(gym.make(env_id), hide_actions=False), gym.make(env_id)
    agent, rng, hidden = env.unwrapped.vocabulary[1], np.random.default_rng(0), 0
    for task in range(6):
        (_, info), (_, truth) = env.reset(options={"task": task}), plain.reset(options={"task": task})
        memory, held, ending = {}, set(), (False, False)
        while not any(ending):
            plan = plain.unwrapped.floor_plan(truth["triplets"])
            for thing in in_sight(plan) | held:  # what was held is seen as it is eaten or used up
                memory[thing] = own_facts(truth["triplets"], thing, agent)
            held = set(plan.things(agent))

            named = {name for *ends, relation in info["triplets"] for name in ends[: 2 - (relation == "is")]}
            assert named <= memory.keys()
            assert all(own_facts(info["triplets"], thing, agent) == facts for thing, facts in memory.items())
            assert {fact for fact in truth["triplets"] if {*fact[:2]} <= memory.keys()} <= {*info["triplets"]}
            hidden += len(truth["triplets"]) - len(info["triplets"])

            action = (
                env.unwrapped.expert_action() if rng.random() < 0.5 else rng.integers(len(info["actions"]))
            )
            (*_, info), (_, _, *ending, truth) = env.step(action), plain.step(action)
    assert hidden


def test_no_cooking_command_is_hidden():
    env, plain = PartialObservation(gym.make("TextWorldCooking-D4-v0")), gym.make("TextWorldCooking-D4-v0")
    (_, info), (_, truth) = env.reset(seed=0), plain.reset(seed=0)
    while not info["is_success"]:
        assert info["actions"] == truth["actions"]
        action = plain.unwrapped.expert_action()
        (*_, info), (*_, truth) = env.step(action), plain.step(action)


def test_an_item_in_a_closed_container_stays_out_of_graph_and_commands():
    plain = gym.make("VirtualHomeTidy-D1-v0")
    task, item, container, room = next(
        (task, item, container, room)
        for task in range(20)
        for plan in [plain.unwrapped.floor_plan(plain.reset(options={"task": task})[1]["triplets"])]
        for room in set(plan.rooms) - in_sight(plan)
        for container in plan.things(room)
        if "closed" in plan.states[container]
        for item in plan.things(container)
    )
    env = PartialObservation(plain)
    _, info = env.reset(options={"task": task})
    for unseen, command in [
        (container, f"walktowards {room}"),
        (item, f"walktowards {container}"),
        (item, f"open {container}"),
    ]:
        assert not any(unseen in fact for fact in info["triplets"])
        assert env.step(f"walktowards {unseen}")[-1]["invalid_action"]
        *_, info = env.step(command)
    assert (item, container, "inside") in info["triplets"]
    assert f"walktowards {item}" in info["actions"]
