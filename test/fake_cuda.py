"""A pretend CUDA device, which computes on the CPU and keeps CUDA's rules of placement.

Meta tensors have no values, so they cannot get through a search or a verdict. These have.
"""

import sys
from collections import Counter

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

CUDA = torch.device("cuda")
_READS = {"item", "tolist", "numpy", "cpu", "__float__", "__int__", "__bool__", "__index__"}
_SIZED_BY_VALUES = {"nonzero", "bincount", "unique", "masked_select", "masked_scatter"}
_INDEXING = {"__getitem__", "__setitem__"}
_PROPERTIES = {
    Tensor.device.__get__: CUDA,
    Tensor.is_cuda.__get__: True,
    Tensor.is_cpu.__get__: False,
}


class FakeCuda(TorchFunctionMode):
    """Fails where CUDA would, and counts by calling function what would make the host wait."""

    def __init__(self):
        super().__init__()
        self.reads, self.uploads = Counter(), Counter()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        tensors = list(_tensors([args, list(kwargs.values())]))
        placed = any(map(_is_placed, tensors))
        if placed and func in _PROPERTIES:
            return _PROPERTIES[func]
        if name == "to":
            return self._to(*args, **kwargs)
        if (device := kwargs.get("device")) is not None:
            assert not placed or name not in ("as_tensor", "tensor"), "use `to`"
            placed, kwargs["device"] = torch.device(device) == CUDA, "cpu"
        elif placed:
            self._check(name, args, kwargs, tensors)
        result = func(*args, **kwargs)
        if placed and name in ("as_tensor", "tensor", "new_tensor"):
            self.uploads[_caller()] += 1
            result = result.clone()
        if placed and name in ("cpu", "numpy"):
            return result.clone() if name == "cpu" else result.copy()
        for tensor in _tensors(result) if placed else ():
            tensor.on_cuda = True
        return result

    def _check(self, name, args, kwargs, tensors):
        assert name != "__array__", "NumPy cannot read a CUDA tensor"
        assert name != "numpy" or kwargs.get("force"), "NumPy cannot read a CUDA tensor"
        indices = list(_tensors(args[1])) if name in _INDEXING else []
        masked = any(index.dtype == torch.bool or not index.dim() for index in indices)
        if name in _READS | _SIZED_BY_VALUES or masked:
            self.reads[_caller()] += 1
        # CUDA takes a scalar or an index from the host, but cannot write into a scalar there.
        others = [t for t in tensors if t.dim() and not any(t is index for index in indices)]
        others += tensors[:1] if name.endswith("_") and not name.endswith("__") else []
        assert all(map(_is_placed, others)), f"{name} in {_caller()} mixes the CPU and CUDA"

    def _to(self, tensor, target, non_blocking=False):
        if isinstance(target, torch.dtype):
            placed, dtype = _is_placed(tensor), target
        elif isinstance(target, Tensor):
            placed, dtype = _is_placed(target), target.dtype
        else:
            placed, dtype = torch.device(target) == CUDA, tensor.dtype
        if (moved := placed != _is_placed(tensor)) and not (placed and non_blocking):
            (self.uploads if placed else self.reads)[_caller()] += 1
        result = tensor.to(dtype, copy=moved)
        result.on_cuda = placed
        return result


def _is_placed(tensor):
    return getattr(tensor, "on_cuda", False)


def _tensors(value):
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _tensors(part)


def _caller():
    """The innermost named function of the package, as `module.function`."""
    frame = sys._getframe()
    while frame:
        module, function = frame.f_globals["__name__"], frame.f_code.co_name
        if module.startswith("dro_gait.") and not function.startswith("<"):
            return f"{module.removeprefix('dro_gait.')}.{function}"
        frame = frame.f_back
    return "elsewhere"
