import pytest
import torch

from verbgym.agents.networks.edges import max_along, plain_max, plain_sum, plain_weigh, sum_along, weigh_along


@pytest.mark.parametrize("seed", range(3))
def test_fused_kernels_equal_torch_in_outputs_and_gradients(seed):
    torch.manual_seed(seed)
    values, gains = torch.randn(30, 19, requires_grad=True), torch.randn(4, 19, requires_grad=True)
    edges = torch.stack([torch.randint(size, (80,)) for size in (30, 25, 4)], dim=1).int()  # with repeats
    direction = torch.randn(27, 19)
    for fused, plain, inputs in [
        (sum_along, plain_sum, [values]),
        (weigh_along, plain_weigh, [values, gains]),
        (max_along, plain_max, [values, gains]),
    ]:
        outputs = [function(*inputs, edges, 27) for function in (fused, plain)]
        torch.testing.assert_close(*outputs)
        torch.testing.assert_close(*(torch.autograd.grad(output, inputs, direction) for output in outputs))
