import gymnasium as gym
import numpy as np

from verbgym.agents.bonuses import Bonuses
from verbgym.agents.collector import Collector
from verbgym.agents.settings import BonusSettings


class Player:
    def __init__(self, env_id, **settings):
        self.envs = gym.make_vec(env_id, 1, train_games=1)
        self.collector, self.bonuses = Collector(self.envs, 0), Bonuses(BonusSettings(**settings), self.envs)

    def play(self, command=None):
        """Returns the command, which is by default the expert's, with its reward and its bonus."""
        [seen] = self.envs.unwrapped.decode(self.collector.obs)
        action = seen["actions"].index(command) if command else self.envs.expert_action()[0]
        step = self.collector.step(np.array([action]))
        return seen["actions"][action], step.rewards[0], self.bonuses.rewards(step)[0] - step.rewards[0]


def test_letting_go_of_an_ingredient_costs_what_getting_it_back_refunds():
    player = Player("TextWorldCooking-D1-v0", keeping_bonus=0.25)
    for _ in range(2):  # nothing is carried into the next episode
        while not (first := player.play())[1]:
            assert first[2] == 0
        food = first[0].removeprefix("take ").split(" from ")[0]
        assert first[2] == 0
        assert player.play(f"drop {food}")[1:] == (0, -0.25)
        assert player.play(f"take {food}")[1:] == (0, 0.25)
        while not player.collector.ended[0]:  # the knife was not paid for, and the meal uses up the food
            assert player.play()[2] == 0
        assert player.bonuses.rewards(player.collector.step(np.array([0])))[0] == 0


def test_a_room_and_the_recipe_are_discovered_once():
    player, bonuses, rooms = Player("TextWorldCooking-Explore-v0", discovery_bonus=0.5), {}, set()
    while not player.collector.ended[0]:
        [seen] = player.envs.unwrapped.decode(player.collector.obs)
        rooms |= {tail for head, tail, _ in seen["triplets"] if head == "player"}
        command, _, bonuses[command] = player.play()
        [seen] = player.envs.unwrapped.decode(player.collector.obs)
        if command.startswith("go "):
            is_new = not any(head == "player" and tail in rooms for head, tail, _ in seen["triplets"])
            assert bonuses[command] == 0.5 * is_new
    assert bonuses["examine cookbook"] == 0.5 and len(rooms) > 2


def test_the_bonuses_alone_add_up_to_all_together():
    sizes = {"discovery_bonus": 0.5, "keeping_bonus": 0.25, "losing_penalty": 2.0}
    player, rng = Player("TextWorldCooking-D1-v0", **sizes), np.random.default_rng(0)
    alone = [Bonuses(BonusSettings(**{name: size}), player.envs) for name, size in sizes.items()]
    paid = np.zeros(3, bool)
    for _ in range(1000):
        step = player.collector.step(rng.integers(player.collector.obs["action_mask"].sum(axis=1).clip(1)))
        extras = np.concatenate([bonuses.rewards(step) - step.rewards for bonuses in alone])
        assert player.bonuses.rewards(step) == step.rewards + extras.sum()
        paid |= extras != 0
    assert paid[1:].all()
