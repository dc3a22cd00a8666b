"""Array types, and the few helpers that let one piece of numerics serve NumPy and PyTorch."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Folds: TypeAlias = list[tuple[Ints, Ints]]  # rows to train on, rows to test on
Array: TypeAlias = Any  # a NumPy array, or a PyTorch tensor on any device


def is_tensor(values: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(values, torch.Tensor)


def is_sparse(values: object) -> bool:
    if type(values) is np.ndarray:  # asked several times a block, and SciPy's own test is slow
        return False
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(values)


def is_polars(values: object) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(values, polars.Series | polars.DataFrame)


def namespace(values: object) -> Any:
    """The array API module that works on `values` where they are."""
    if not is_tensor(values):
        return np
    from array_api_compat import array_namespace

    return array_namespace(values)


def to_numpy(values: Any) -> NDArray[Any]:
    """An array on the host, in the nearest type that NumPy has: float32 for bfloat16, say."""
    if is_polars(values):
        return _from_polars(values)
    if not is_tensor(values):
        return np.asarray(values)
    torch, tensor = sys.modules["torch"], values.detach().cpu()
    unknown = tensor.is_floating_point() and tensor.dtype not in (torch.float16, torch.float32, torch.float64)
    return np.asarray(tensor.float() if unknown else tensor)


def _from_polars(values: Any) -> NDArray[Any]:
    polars = sys.modules["polars"]
    wide = [getattr(polars, name) for name in ("Int128", "UInt128") if hasattr(polars, name)]
    if isinstance(values, polars.DataFrame):
        return values.cast(dict.fromkeys(wide, polars.Float64)).to_numpy()
    # For text, `to_numpy` is far quicker than `asarray`.
    return np.array(values.to_list()) if values.dtype in wide else values.to_numpy()


def to_device_of(reference: Array, values: Array, dtype: Any = None) -> Array:
    """`values` on the device of `reference`, copied only if need be."""
    if is_tensor(reference):
        return namespace(reference).asarray(values, dtype=dtype, device=reference.device)
    return np.asarray(values, dtype=dtype)


def as_floats(values: Any) -> Array:
    return values if is_tensor(values) else np.asarray(values, dtype=np.float64)


def at_labels(matrix: Array, labels: Ints) -> Array:
    """From each row, the column that its label names."""
    xp = namespace(matrix)
    return matrix[xp.arange(len(labels), device=matrix.device), to_device_of(matrix, labels, xp.int64)]


def by_class(prob: Floats) -> Floats:
    """A column for each class, also where only P(positive) is given."""
    return np.column_stack([1 - prob, prob]) if prob.ndim == 1 else prob


def rows_by_code(codes: Ints, size: int) -> list[Ints]:
    """The rows that have each code from 0 to `size` - 1, in order."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes, minlength=size))[:-1])


def mixed_bits(values: Any) -> NDArray[np.uint64]:
    """A hash of each value: the finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    values = (values ^ (values >> 30)) * 0xBF58476D1CE4E5B9
    values = (values ^ (values >> 27)) * 0x94D049BB133111EB
    return values ^ (values >> 31)


def sigmoid(score: Array) -> Array:
    """1 / (1 + exp(-score)), to full relative precision in the lower tail."""
    if is_tensor(score):
        return score.sigmoid()  # whose gradient survives an overflow
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-score))


def logit(prob: Array) -> Array:
    xp = namespace(prob)
    with np.errstate(divide="ignore"):
        return xp.log(prob) - xp.log1p(-prob)


def log_softmax(scores: Array) -> Array:
    xp = namespace(scores)
    shifted = scores - xp.max(scores, axis=-1, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=-1, keepdims=True))


def softmax(scores: Array) -> Array:
    return namespace(scores).exp(log_softmax(scores))
