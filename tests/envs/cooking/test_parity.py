"""Our rules against the compiled game, read through TextWorld's own API and not through our backend."""

import random
import re
from collections import Counter
from itertools import islice

import gymnasium as gym
import pytest

from verbgym.envs.cooking.levels import LEVELS, SEEDS, level_settings

textworld = pytest.importorskip("textworld")
pytestmark = pytest.mark.filterwarnings("ignore:Game .* is not fully supported")

from textworld.logic import Action, Proposition  # noqa: E402

from verbgym.envs.cooking.generator import generate_many, make_textworld_game  # noqa: E402

COOKINGS = {"fried", "roasted", "grilled"}
STATES = {"open", "closed", "raw", "uncut", "sliced", "diced", "chopped", "burned", "consumed", *COOKINGS}

# Where TextWorld's tracker parts from the game. `Judge` mends it in these cases and in no other.
DRINK = "tracker: a drink stays in hand"
MEAL_SLOT = "tracker: `prepare meal` leaves a slot both free and used"
MEAL_LEFTOVERS = "tracker: `prepare meal` leaves ingredients in hand"
NEVER_EMPTY = "tracker: things that have no slot fill the hands"

CHOSEN_GAMES = [
    ({"recipe": 4, "take": 4, "go": 1, "drop": True}, 9),  # four ingredients, and a drink
    ({"recipe": 2, "take": 1, "go": 6, "drop": True, "cut": True, "open": True}, 2),  # over-full hands
    ({"recipe": 3, "take": 1, "go": 1, "drop": True, "cook": True}, 2),  # twice what the hands hold
    ({"recipe": 5, "take": 0, "go": 12}, 0),  # a drink in the recipe
]


class Judge:
    def __init__(self, path, seen):
        self.env = textworld.start(str(path), textworld.EnvInfos(facts=True, admissible_commands=True))
        self.seen = seen

    def reset(self):
        self.state = self.env.reset()
        self.tracker, metadata = self.state["_game_progression"], self.state["game"].metadata
        self.foods = [name for name, _, _ in metadata["ingredients"]]
        self.instruction = " ".join(["your goal is:", *metadata["recipe"].split()])
        self.capacity = len(self.slots("free") | self.slots("used"))
        self.never_empty = 0 < 2 * self.capacity <= len(self.held())

    def step(self, command):
        """Return the reward, and whether the game is won and lost."""
        before, used = self.state["score"], len(self.slots("used"))
        self.state, score, done = self.env.step(command)
        won, lost = self.state["won"], self.state["lost"]
        if command.startswith("drink "):
            assert command.removeprefix("drink ") in self.held()
            [action, *_] = [
                action
                for action in self.tracker.valid_actions
                if action.name == "drink" and self.name(action.variables[0].name) == command[len("drink ") :]
            ]
            self.mend(DRINK, action.preconditions, action.postconditions)
        if command == "prepare meal" and score > before and self.capacity:
            self.mend_meal(used)
        if self.never_empty:
            self.mend_slots(NEVER_EMPTY, min(len(self.held()), self.capacity))
        if not done:
            assert sorted(self.held()) == self.inventory()
        return score - before, won, lost

    def mend_meal(self, used):
        if left := [fact for name, fact in self.held().items() if name in self.foods]:
            assert used < len(self.foods), "only hands that began over-full have fewer used slots than foods"
            self.mend(MEAL_LEFTOVERS, left, [])
        if self.slots("free") & self.slots("used"):
            assert 4 in (len(self.foods), used), "only the rule for four ingredients has the slip"
            self.mend_slots(MEAL_SLOT, 1)

    def mend_slots(self, difference, used):
        slots = sorted(self.slots("free") | self.slots("used"))
        if (len(self.slots("used")), len(self.slots("free"))) != (used, len(slots) - used):
            old = [Proposition(name, slot) for name in ("free", "used") for slot in self.slots(name)]
            new = [Proposition("used" if i < used else "free", slot) for i, slot in enumerate(slots)]
            self.mend(difference, old, new)

    def mend(self, difference, old, new):
        self.seen[difference] += 1
        self.tracker.update(Action("mend", old, new))
        self.env._wrapped_env._gather_infos()  # writes the facts and commands into `self.state` again

    def name(self, key):
        return self.state["game"].infos[key].name

    def slots(self, predicate):
        facts = self.tracker.state.facts
        return {fact.arguments for fact in facts if fact.name == predicate and fact.types == ("slot",)}

    def held(self):
        facts = self.tracker.state.facts
        return {self.name(f.names[0]): f for f in facts if f.name == "in" and f.names[1] == "I"}

    def inventory(self):
        """What the game itself says is carried. The tracker does not see this command."""
        text = re.search(r"You are carrying(.*?)\.", self.env.unwrapped._send("inventory"), re.DOTALL)[1]
        names = [name for name in self.state["entities"] if name]
        return sorted(re.findall("|".join(sorted(names, key=len, reverse=True)), text))

    def triplets(self):
        facts = [
            (fact.name, *("player" if name in ("P", "I") else name.lower() for name in fact.names))
            for fact in self.state["facts"]
            if not {"ingredient", "RECIPE", "slot"} & set(fact.types)
        ]
        doors = {(fact[1], fact[3]): fact[2] for fact in facts if fact[0] == "link"}
        triplets = []
        for predicate, subject, *others in facts:
            if predicate in ("in", "on", "at"):
                triplets.append((subject, others[0], predicate))
            elif predicate.endswith("_of"):
                triplets.append((doors.get((subject, others[0]), subject), others[0], predicate))
            elif predicate in STATES and not (predicate in COOKINGS and ("burned", subject) in facts):
                triplets.append((subject, predicate, "is"))
        return sorted(triplets)


def compile_game(settings, seed, folder):
    options = textworld.GameOptions()
    options.path = str(folder / f"{len(list(folder.iterdir()))}.z8")
    return textworld.generator.compile_game(make_textworld_game(settings, seed), options)


def note_events(seen, judge, command, before, info, reward, ended):
    verb, unchanged = command.split()[0], before["triplets"] == info["triplets"]
    gained = {state for _, state, _ in set(info["triplets"]) - set(before["triplets"])}
    happened = {
        "steps": True,
        "won": info["is_success"],
        "lost": ended and not info["is_success"],
        "burned": "burned" in gained,
        "drank": verb == "drink",
        "cooked the meal": command.startswith("cook meal"),
        "put the meal down": verb in ("drop", "put", "insert") and command.split()[1] == "meal",
        "prepare meal refused": verb == "prepare" and not reward,
        "take refused": verb == "take" and unchanged,
        "hands full": 0 < judge.capacity <= len(judge.held()),
    }
    seen.update(event for event, yes in happened.items() if yes)


def play_episode(envs, task, judge, rng, wander):
    """An expert prefix, then the expert now and then, and wandering, above all once there is a meal."""
    prefix, expert_share, care = rng.randrange(30), rng.choice([0, 0.3, 0.6]), rng.choice([0.5, 0.95, 1])
    info, *others = (env.reset(options={"task": task})[1] for env in envs)
    judge.reset()
    assert (info["instruction"], info["max_score"]) == (judge.instruction, judge.state["max_score"])
    history, ended = [], False
    while True:
        assert list(info["actions"]) == judge.state["admissible_commands"], history
        assert sorted(info["triplets"]) == judge.triplets(), history
        for other in others:
            assert (other["triplets"], other["actions"]) == (info["triplets"], info["actions"]), history
        if ended or len(history) == 70:
            return
        has_meal = any(subject == "meal" for subject, _, _ in info["triplets"])
        if rng.random() < (0.1 if has_meal else 1 if len(history) < prefix else expert_share):
            command = info["actions"][envs[0].expert_action()]
        else:
            command = wander(rng, info, careful=not has_meal and rng.random() < care)
        history.append(command)
        reward, won, lost = judge.step(command)
        results, before, ended = [env.step(command) for env in envs], info, won or lost
        for _, own_reward, terminated, _, own in results:
            assert (own_reward, terminated, own["is_success"]) == (reward, ended, won), history
        info, *others = (result[-1] for result in results)
        note_events(judge.seen, judge, command, before, info, reward, ended)


def play_game(envs, task, path, steps, seen, rng, wander):
    judge, goal = Judge(path, seen), seen["steps"] + steps
    while seen["steps"] < goal:
        play_episode([env.unwrapped for env in envs], task, judge, rng, wander)
    seen["games"] += 1


@pytest.mark.slow
def test_the_levels_play_as_their_compiled_games(tmp_path, full_size, wander):
    rng, seen = random.Random(0), Counter()
    for i, level in enumerate(LEVELS):
        for split in list(SEEDS) * 3 if full_size else [list(SEEDS)[i]]:
            task = rng.randrange(len(SEEDS[split]))
            path = compile_game(level_settings(level, split), SEEDS[split][task], tmp_path)
            env = gym.make(f"TextWorldCooking-{level}-v0", split=split)
            play_game([env], task, path, 420 if full_size else 250, seen, rng, wander)
    print(dict(seen))
    assert {"won", "lost", "burned", "cooked the meal", "put the meal down", "prepare meal refused"} <= {
        *seen
    }
    assert not {MEAL_SLOT, MEAL_LEFTOVERS, NEVER_EMPTY} & {*seen}


@pytest.mark.slow
def test_all_other_options_play_as_their_compiled_games(tmp_path, full_size, draw_settings, wander):
    """On both backends."""
    rng, seen = random.Random(0), Counter()
    drawn = [next(generate_many(draw_settings(rng), 100 * i)).origin for i in range(24 if full_size else 0)]
    for settings, seed in CHOSEN_GAMES + [(origin["settings"], origin["seed"]) for origin in drawn]:
        path = compile_game(settings, seed, tmp_path)
        envs = [
            gym.make("TextWorldCooking-D1-v0", games=path, backend=name) for name in ("fast", "textworld")
        ]
        play_game(envs, 0, path, 250 if full_size else 150, seen, rng, wander)
    print(dict(seen))
    assert {DRINK, MEAL_SLOT, MEAL_LEFTOVERS, NEVER_EMPTY, "take refused", "hands full", "won"} <= {*seen}


@pytest.mark.slow
@pytest.mark.parametrize("drop", [False, True])
def test_drinks_play_as_in_the_compiled_game(tmp_path, full_size, wander, drop):
    """Few games have a drink that the recipe can spare, so the tests above seldom play on after one."""

    def thirsty(rng, info, careful):
        wanted = [command for command in info["actions"] if re.match("(take|drink) (water|milk)", command)]
        return rng.choice(wanted) if wanted and rng.random() < 0.7 else wander(rng, info, careful)

    settings, seen = {"recipe": 2, "take": 2, "drop": drop, "split": "test"}, Counter()
    games = islice(generate_many(settings, 0), 200)
    game = next(game for game in games if {"water", "milk"} <= game.places.keys() - set(game.recipe.split()))
    path = compile_game(settings, game.origin["seed"], tmp_path)
    envs = [gym.make("TextWorldCooking-D1-v0", games=path, backend=name) for name in ("fast", "textworld")]
    play_game(envs, 0, path, 400 if full_size else 100, seen, random.Random(0), thirsty)
    print(dict(seen))
    assert seen[DRINK] >= 2
