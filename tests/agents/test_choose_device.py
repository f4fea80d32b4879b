import pytest
import torch
from simulated_device import DEVICE, traffic

from verbgym.agents import devices
from verbgym.agents.devices import choose_device, list_cards
from verbgym.benchmarks.harness.catalog import find_benchmark
from verbgym.benchmarks.harness.resources import Resources
from verbgym.envs.errors import InputError


@pytest.mark.parametrize("name", ["cuda:99", "gpu0", "meta", "", f"{DEVICE}:2"])
def test_a_missing_device_is_refused(name):
    with pytest.raises(InputError, match=f"no device '{name}'"):
        choose_device(name)


def test_a_registered_backend_is_taken_and_its_cards_are_listed():
    assert list_cards(choose_device(DEVICE)) == ["sim:0", "sim:1"]
    assert list_cards(choose_device("sim:1")) == ["sim:1"]


def test_auto_takes_a_gpu_only_if_it_computes_and_is_expected_to_be_faster(monkeypatch):
    monkeypatch.setattr(devices, "_AUTO_KINDS", (DEVICE,))
    assert (choose_device("auto"), choose_device("auto", cpu_is_faster=True)) == (DEVICE, "cpu")

    def no_kernel(*args, **kwargs):
        raise RuntimeError("no kernel image is available")

    monkeypatch.setattr(torch.Tensor, "__matmul__", no_kernel)
    assert choose_device("auto") == "cpu"
    with pytest.raises(InputError, match="no kernel image"):
        choose_device(DEVICE)


def test_the_simulated_device_computes_refuses_and_counts():
    torch.manual_seed(0)
    cell, inputs = torch.nn.GRUCell(3, 2), torch.rand(4, 3)
    wanted = cell(inputs)
    cell.to(DEVICE)
    with pytest.raises(RuntimeError, match="same device"):
        cell(inputs)
    with pytest.raises(IndexError):
        inputs.to(DEVICE).index_select(0, torch.tensor([-1], device=DEVICE))
    with traffic() as counts:
        torch.testing.assert_close(cell(inputs.to(DEVICE)).cpu(), wanted)
    assert (counts["to device"], counts["to host"]) == (1, 1)


@pytest.mark.parametrize(
    ("agent", "env", "preset", "changes", "expected"),
    [
        ("mipo", "TextWorldCooking-D4-v0", "fast", {}, "cpu"),
        ("mipo", "TextWorldCooking-D4-v0", "fast", {"batch_size": 4096, "width": 128}, DEVICE),
        ("mipo", "TextWorldCooking-D1-v0", "fast", {"adapt": "last-block"}, DEVICE),
        ("gata", "TextWorldCooking-D1-v0", "paper", {}, DEVICE),
        ("ppo", "CartPole-v1", "fast", {}, "cpu"),
    ],
)
def test_auto_leaves_small_networks_on_the_cpu(monkeypatch, agent, env, preset, changes, expected):
    monkeypatch.setattr(devices, "_AUTO_KINDS", (DEVICE,))
    benchmark = find_benchmark(agent)
    config = benchmark.configure(env, preset, 0, benchmark.defaults(env, preset, **changes), {})
    assert Resources().on_a_device(config).device == expected


def test_auto_refuses_a_damaged_setting_by_name_and_gives_a_missing_one_its_default(monkeypatch):
    monkeypatch.setattr(devices, "_AUTO_KINDS", (DEVICE,))
    benchmark, env = find_benchmark("gata"), "TextWorldCooking-D1-v0"
    config = benchmark.configure(env, "fast", 0, benchmark.defaults(env, "fast"), {})
    del config.settings["width"]
    assert Resources().on_a_device(config).device == "cpu"
    config.settings["width"] = "wide"
    with pytest.raises(InputError, match="the setting width cannot be 'wide'"):
        Resources().on_a_device(config)
