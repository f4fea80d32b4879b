import gymnasium as gym
import pytest

from verbgym.benchmarks.harness.catalog import find_benchmark


@pytest.fixture
def played():
    """Gives a vector env on the chosen tasks, and its observation after a little random play."""

    def play(env_id, tasks, steps=8):
        envs = gym.make_vec(env_id, len(tasks))
        obs, _ = envs.reset(seed=0, options={"task": tasks})
        envs.action_space.seed(0)
        for _ in range(steps):
            obs, *_ = envs.step(envs.action_space.sample())
        return envs, obs

    return play


@pytest.fixture
def trainee(tiny_lms):
    """Gives a small agent that is ready to train, by default on one game of D1."""

    def make(name, env="TextWorldCooking-D1-v0", preset="fast", tasks=None, device="cpu", **changes):
        tasks = {"train_games": 1} if tasks is None else tasks
        benchmark = find_benchmark(name)
        settings = benchmark.defaults(env, preset)
        small = {"envs": 16, "batch_size": 32, "width": 16, "rounds": 2, "lm": tiny_lms["encoder"]}
        small |= {"word_lm": tiny_lms["encoder"]} if settings.flat().get("word_vectors") == "lm" else {}
        small = {key: value for key, value in small.items() if key in settings.flat()}
        config = benchmark.configure(env, preset, 0, settings.changed(**small | changes), tasks)
        agent = config.make_agent(config.description.make_vec(), device)
        agent.start_training(config.description.make_vec)
        return agent

    return make


@pytest.fixture
def train():
    def run(agent, steps, start=0.0, end=1.0):
        done, reports = 0, []
        while done < steps:
            reports.append(agent.train_step(start + (end - start) * done / steps))
            done += reports[-1].steps
        return reports

    return run
