"""Rows seen in blocks. A solver maps a function over the blocks and adds up what comes back."""

from oddsmith.design.array import ArrayDesign, linear_scores
from oddsmith.design.base import Design, MappedDesign
from oddsmith.design.block import Block
from oddsmith.design.kernel import KernelDesign
from oddsmith.design.stream import Items, Stream
from oddsmith.design.streamed import StreamedDesign

__all__ = [
    "ArrayDesign",
    "Block",
    "Design",
    "Items",
    "KernelDesign",
    "MappedDesign",
    "Stream",
    "StreamedDesign",
    "linear_scores",
]
