"""What holds for PyTorch's tensors wherever they lie, and those in host memory as arrays."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from clreduce import _core


def plain(tensor: Any) -> Any:
    """The tensor without what neither DLPack nor NumPy can say of it."""
    if tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise ValueError(
            "the tensor requires grad, and clreduce records no gradient; pass its detach(), "
            "inside a torch.autograd.Function if you need a backward pass"
        )
    return tensor.resolve_conj().resolve_neg() if tensor.is_conj() or tensor.is_neg() else tensor


def as_ndarray(tensor: Any) -> Any:
    torch = sys.modules["torch"]
    if _lacks_memory(tensor):
        raise TypeError(
            "the tensor has no memory of its own, as when it is fake, only wraps others, or its "
            "storage has been freed; pass a plain tensor"
        )
    tensor = plain(tensor).detach()
    if tensor.dtype is torch.bfloat16:
        return np.asarray(tensor.view(torch.int16)).view(_core.bfloat16())
    return np.asarray(tensor)


def _lacks_memory(tensor: Any) -> bool:
    """NumPy would be handed null plus the offset, or memory that ends too soon."""
    torch = sys.modules["torch"]
    if tensor.layout is not torch.strided or not tensor.numel():
        return False
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return True
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    last = tensor.storage_offset() + sum((length - 1) * stride for length, stride in steps)
    return bool(tensor.untyped_storage().nbytes() <= last * tensor.itemsize)
