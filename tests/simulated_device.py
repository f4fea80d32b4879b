"""A second torch device, `sim`, for machines without a GPU. Import this at the top of a test module:

    from simulated_device import DEVICE, traffic

Its tensors hold real values, so agents learn on it. Like a GPU, it has two cards and its own generator,
refuses an operation that mixes devices or reads its memory as NumPy's, and runs torch's index checks, which
Numba's kernels lack. `traffic()` counts the copies to and from the host. It says nothing about time.

Torch sizes autograd's queues at the first backward pass, so the device must be registered before that.
"""

from collections import Counter
from contextlib import contextmanager

import torch
from torch.utils import _pytree as pytree
from torch.utils import backend_registration

DEVICE = "sim"
aten = torch.ops.aten
_tally = Counter()
_generator = torch.Generator().manual_seed(0)
_COPIES = {aten.copy_, aten._to_copy}
_WAITS = {aten._local_scalar_dense, aten.equal, aten.nonzero, aten.masked_select, aten._unique2}
_TAKE_HOST_INDICES = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_TAKE_HOST_LENGTHS = {aten._pack_padded_sequence}


@contextmanager
def traffic():
    """Gives a Counter that, after the block, holds its number of "to host", "to device" and "kernels"."""
    before, counts = _tally.copy(), Counter()
    yield counts
    counts.update(_tally - before)


class SimTensor(torch.Tensor):
    """Has the shape and device that torch sees, and keeps its values in the CPU tensor `values_`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values, device):
        tensor = cls._make_wrapper_subclass(
            cls, values.shape, values.stride(), values.storage_offset(), dtype=values.dtype, device=device
        )
        tensor.values_ = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return _compute(op, *args, **kwargs or {})

    def __tensor_flatten__(self):  # with the next, this lets Module.to swap parameters in place
        return ["values_"], self.device

    @staticmethod
    def __tensor_unflatten__(inner, device, size, stride):
        return SimTensor(inner["values_"], device)

    def __deepcopy__(self, memo):
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        memo[id(self)] = (
            torch.nn.Parameter(copy, self.requires_grad) if isinstance(self, torch.nn.Parameter) else copy
        )
        return memo[id(self)]

    def __repr__(self):
        return f"{self.values_!r} on {self.device}"

    def tolist(self):
        return self.cpu().tolist()


def _compute(op, *args, **kwargs):
    """Runs any operator on the CPU tensors behind its arguments, and puts the result where torch would."""
    kind = op.overloadpacket
    inputs = [leaf for leaf in pytree.tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    places = {tensor.device for tensor in inputs if tensor.dim() or not tensor.is_cpu}  # scalars go anywhere
    if len(places) > 1 and kind not in _COPIES:
        excused = kind in _TAKE_HOST_INDICES | _TAKE_HOST_LENGTHS and not args[0].is_cpu and len(places) == 2
        if not excused:
            raise RuntimeError(f"Expected all tensors to be on the same device, but {op} got {places}")
        _tally["to device"] += 1

    target = kwargs.get("device") or next(t.device for t in inputs if kind in _COPIES or not t.is_cpu)
    if target.type == DEVICE:
        target = torch.device(DEVICE, target.index or 0)
    if kind in _WAITS or target.type == "cpu":
        _tally["to host"] += 1
    elif kind in _COPIES and inputs[-1].is_cpu:
        _tally["to device"] += 1
    elif not op.is_view:
        _tally["kernels"] += 1

    originals = {id(tensor.values_): tensor for tensor in inputs if isinstance(tensor, SimTensor)}
    args, kwargs = pytree.tree_map_only(SimTensor, lambda tensor: tensor.values_, (args, kwargs))
    if "device" in kwargs:
        kwargs["device"] = torch.device("cpu")
    if torch.Tag.nondeterministic_seeded in op.tags:
        with torch.random.fork_rng(devices=[]):
            torch.set_rng_state(_generator.get_state())
            result = op(*args, **kwargs)
            _generator.set_state(torch.get_rng_state())
    else:
        result = op(*args, **kwargs)
    if target.type == "cpu":
        return result

    def place(values):
        changed = originals.get(id(values)) if op._schema.is_mutable else None
        return changed if changed is not None and changed.shape == values.shape else SimTensor(values, target)

    return pytree.tree_map_only(torch.Tensor, place, result)


class _Module(backend_registration._DummyBackendModule):
    """What `torch.sim` is, as `torch.cuda` is for CUDA."""

    def device_count(self):
        return 2

    def manual_seed_all(self, seed):
        _generator.manual_seed(seed)

    def get_rng_state(self, device=DEVICE):
        return _generator.get_state()

    def set_rng_state(self, state, device=DEVICE):
        _generator.set_state(state)

    def get_amp_supported_dtype(self):
        return []


def _upload(source, target, non_blocking=False):
    """`torch.tensor(..., device=...)` copies with the dispatch to subclasses switched off."""
    return _compute(aten.copy_.default, target, source)


def _gru_cell(input_gates, hidden_gates, hidden, input_bias=None, hidden_bias=None):
    """Torch expects a fused GRU cell of every accelerator, and has none for the CPU."""
    if input_bias is not None:
        input_gates, hidden_gates = input_gates + input_bias, hidden_gates + hidden_bias
    (x_reset, x_keep, x_new), (h_reset, h_keep, h_new) = input_gates.chunk(3, 1), hidden_gates.chunk(3, 1)
    new = (x_new + (x_reset + h_reset).sigmoid() * h_new).tanh()
    return new + (x_keep + h_keep).sigmoid() * (hidden - new), hidden.new_empty(0)


def _create(op):
    return lambda *args, **kwargs: _compute(op, *args, **kwargs)


backend_registration._setup_privateuseone_for_python_backend(DEVICE, _Module())
_library = torch.library.Library("aten", "IMPL")
_library.impl(aten._copy_from.default, _upload, "PrivateUse1")
_library.impl(aten._thnn_fused_gru_cell.default, _gru_cell, "AutogradPrivateUse1")
for _op in (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.arange.default,
    aten.arange.start,
    aten.arange.start_step,
    aten.eye.default,
    aten.randperm.default,
):
    _library.impl(_op, _create(_op), "PrivateUse1")
