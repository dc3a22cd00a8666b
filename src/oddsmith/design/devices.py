"""Blocks moved to where PyTorch is to work on them."""

from dataclasses import replace

from oddsmith.arrays import is_sparse, to_device_of
from oddsmith.design.block import Block
from oddsmith.errors import InputError


def check_device(device: str | None) -> None:
    if device is None:
        return
    try:
        import array_api_compat  # noqa: F401
        import torch
    except ImportError as error:
        raise InputError("A device needs PyTorch. In Oddsmith's folder: pip install '.[torch]'") from error
    try:
        float(torch.zeros(1, dtype=torch.float64, device=device))
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).splitlines()[0][:120]
        raise InputError(
            f"PyTorch cannot use the device {device!r} ({cause}). Name another, or leave it out."
        ) from error


def moved(block: Block, device: str) -> Block:
    """A sparse block stays where it is."""
    import torch

    if is_sparse(block.x):
        return block
    x = torch.as_tensor(block.x, device=device)
    weight = None if block.weight is None else to_device_of(x, block.weight.copy())
    return replace(block, x=x, labels=to_device_of(x, block.labels.copy()), weight=weight)
