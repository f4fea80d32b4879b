import gymnasium as gym
import networkx as nx
import numpy as np

from verbgym.agents.batch import Batch
from verbgym.agents.networks import LinkingNetwork


def test_a_route_has_the_length_of_the_shortest_way_that_leaves_the_room_for_good():
    env = gym.make("TextWorldCooking-Explore-v0", train_games=1)
    network, vocabulary = LinkingNetwork(env.unwrapped.vocabulary, 4, routes=True), env.unwrapped.vocabulary
    (obs, info), longest, ended = env.reset(seed=0), 0, False
    while not ended:
        triplets = [one for one in info["triplets"] if one[2] != "is" and one[0] != "unexplored"]
        [room] = [tail for head, tail, _ in triplets if head == "player"]
        graph, expected = nx.Graph(one[:2] for one in triplets), set()
        graph.remove_node(room)
        for direction in ("north_of", "south_of", "east_of", "west_of"):
            exits = {head for head, *rest in triplets if rest == [room, direction]}
            lengths = nx.multi_source_dijkstra_path_length(graph, exits) if exits else {}
            expected |= {(node, one, length) for node, length in lengths.items() for one in exits}

        states = Batch.from_obs(obs).states()
        (links, _, routes), _ = network.index(Batch.from_states(states * 2))
        names = [vocabulary[symbol] for symbol in links.symbols]
        assert {(names[node], names[one], length) for node, one, length in routes.tolist()} == expected
        assert len(routes) == 2 * len(expected) and not np.diff(links.members[routes[:, :2], 1]).any()
        longest = max([longest, *routes[:, 2]])
        obs, _, ended, _, info = env.step(env.unwrapped.expert_action())
    assert longest >= 4
