import hashlib

import gymnasium as gym
import pytest

from verbgym.envs.datasets import DATASETS
from verbgym.envs.errors import InputError

ID = "VirtualHomeTidy-Sort-v0"
SCENARIO = """\
- room: Hallway
  receptacles: [Shoe Rack, floor, hat box]
  annotator_notes: Put footwear on the "shoe  rack", and headgear in the HAT BOX.
  seen_placements: [[boot, shoe rack], [top, hat box]]
  unseen_placements: [[Top Hat, hat box], [boot, Shoe Rack]]
"""


def play(env, task):
    env.reset(options={"task": task})
    steps = [env.step(env.unwrapped.expert_action())]
    while not any(steps[-1][2:4]):
        steps.append(env.step(env.unwrapped.expert_action()))
    return [step[-1] for step in steps]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_scenario_has_its_rule_and_the_items_of_both_lists(save, encoding):
    env = gym.make(ID, scenarios=save(SCENARIO.replace("\n", "\r\n\r\n"), "a.yml", encoding), split="test")
    *_, last = infos = play(env, 0)
    assert last["instruction"] == 'Put footwear on the "shoe rack", and headgear in the hat box.'
    assert (last["score"], last["is_success"], env.unwrapped.splits) == (3, True, ("train",))
    assert {("boot", "shoe rack", "on"), ("top hat", "hat box", "inside")} <= set(last["triplets"])
    assert ("top", "ground", "on") in infos[0]["triplets"]
    assert all(list(info["actions"]) == sorted(info["actions"]) for info in infos)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("annotator_notes:", "notes:", "it has no rule"),
        ("annotator_notes:", "annotator_notes: ' '\n  notes:", "it has no rule"),
        ("[top, hat box]", "[top, attic]", "'top' on 'attic', which is not among its receptacles"),
        ("[boot, Shoe Rack]", "[boot, floor]", "'boot' on both"),
        ("[top, hat box]", "[floor, hat box]", "'floor' names two things"),
        ("[top, hat box]", "[grab, hat box]", "a word of the game"),
        ("[top, hat box]", "[no, hat box]", "reads one as False; put it in quotes"),
        ("[top, hat box]", '["\\e[2J", hat box]', r"'\\x1b\[2J' is not a name"),
        ("[top, hat box]", "top", "must be a pair"),
        ("placements:", "objects:", "must place 1 to 28 items"),
    ],
)
def test_a_bad_scenario_is_named_with_its_cause(save, old, new, cause):
    with pytest.raises(InputError, match=rf"a\.yml: scenario 2: .*{cause}"):
        gym.make(ID, scenarios=save(SCENARIO + SCENARIO.replace(old, new), "a.yml"))


MERGES = "a0: &a0 {k: v}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a list"),
        (MERGES, "not a list"),
        ("- [", "not valid YAML"),
        ("- !!python/name:os.getcwd", "not valid YAML"),
        ("#" * 2**21, "limit of 1 MiB"),
    ],
    ids=range(5),
)
def test_a_file_of_another_kind_is_refused(save, text, cause):
    with pytest.raises(InputError, match=rf"a\.yml: .*{cause}"):
        gym.make(ID, scenarios=save(text, "a.yml"))


def test_scenarios_and_scenes_go_with_their_own_levels(save):
    path = save(SCENARIO, "a.yml")
    for env_id, options in [
        ("VirtualHomeTidy-D1-v0", {"scenarios": path}),
        (ID, {"scenes": path}),
        (ID, {"scenarios": path, "train_games": 5}),
    ]:
        with pytest.raises(InputError, match="scenarios"):
            gym.make(env_id, **options)


def test_the_expert_wins_all_of_tidybots_scenarios_in_time(data_dir):
    [file] = DATASETS["tidybot"].files
    assert hashlib.sha256((data_dir / "tidybot" / file.name).read_bytes()).hexdigest() == file.sha256
    env = gym.make(ID, scenarios=data_dir / "tidybot")
    ends = [play(env, task)[-1] for task in range(env.unwrapped.num_tasks)]
    assert (len(ends), sum(end["score"] for end in ends if end["is_success"])) == (96, 1344)
