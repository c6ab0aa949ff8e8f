"""Arrays, data frames and sparse matrices, in the form that the engine borrows."""

from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from ._undilute import column_major

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Labels: TypeAlias = list[str | None]
Sparse: TypeAlias = tuple[int, NDArray[np.uintp], NDArray[np.uint32], Floats]
Block: TypeAlias = Floats | Sparse | Labels

NUMERIC_KINDS = "biuf"


class Data:
    """The columns of X, and any others that have a role in a fit."""

    def __init__(self, X: Any) -> None:
        self.names = _column_names(X)
        self.blocks: list[Block]
        self.roles: list[tuple[str, Block]] = []
        if not is_pandas(X) and not issparse(X):
            X = numbers(X, "X")
        if X.ndim != 2 or 0 in X.shape:
            raise ValueError(f"X must be a matrix with rows and columns, not of shape {X.shape}")
        self.rows: int = X.shape[0]
        self.width: int = X.shape[1]
        if issparse(X):
            self.blocks = [_sparse(X)]
        elif is_pandas(X) and any(dtype.kind not in NUMERIC_KINDS for dtype in X.dtypes):
            self.blocks = [column(values, f"column '{name}'") for name, values in X.items()]
        else:
            self.blocks = [_fortran(numbers(X, "X"))]

    def add(self, role: str, values: Any, *, as_labels: bool = False) -> str:
        """Add a column, and return its name: its own or else its role's, made unique."""
        block = (labels if as_labels else column)(values, role)
        if len(block) != self.rows:
            raise ValueError(f"{role} has {len(block)} rows, but X has {self.rows}")
        name = getattr(values, "name", None)
        if not isinstance(name, str) or name.isdigit():
            name = role
        while name in (self.names or ()) or name in dict(self.roles):
            name += "_"
        self.roles.append((name, block))
        return name

    def add_optional(self, role: str, values: Any, *, as_labels: bool = False) -> str | None:
        """Like `add`, for a role that may be unfilled."""
        return None if values is None else self.add(role, values, as_labels=as_labels)

    def name_of(self, key: Any) -> str:
        """The engine's name for a column that is given by name or by position."""
        if isinstance(key, str):
            return str(key)
        if isinstance(key, bool) or not isinstance(key, Integral) or not 0 <= int(key) < self.width:
            raise ValueError(f"{key!r} is not a name, or a position among {self.width} columns")
        return str(key) if self.names is None else self.names[int(key)]


def is_pandas(values: Any) -> bool:
    """Whether this is a data frame or series, which can be told without importing pandas."""
    return hasattr(values, "iloc")


def numbers(values: Any, what: str) -> Floats:
    """An aligned array of doubles, with NaN for a missing value. It is a copy only if need be."""
    try:
        if is_pandas(values):
            values = values.to_numpy(np.float64, na_value=np.nan)
        elif isinstance(values, np.ma.MaskedArray):
            values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
        array = np.asarray(values)
        if array.dtype.kind not in NUMERIC_KINDS + "O":
            raise TypeError(f"its type is {array.dtype}")
        return array.astype(np.float64, copy=not array.flags.aligned)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{what} must hold real numbers: {error}") from None


def column(values: Any, what: str) -> Floats | Labels:
    """One column: numbers if that is what it holds, and else labels."""
    values = _vector(values, what)
    if values.dtype.kind in "OSTU":
        cells = _cells(values)
        is_numeric = all(cell is None or isinstance(cell, Real) for cell in cells)
        if not is_numeric or values.dtype.name == "category":
            return labels(values, what)
    elif values.dtype.kind not in NUMERIC_KINDS:
        raise ValueError(f"{what} must hold real numbers or labels, not {values.dtype}")
    return np.ascontiguousarray(numbers(values, what))


def labels(values: Any, what: str) -> Labels:
    """One column as text, with None for a missing value."""
    return [None if cell is None else label(cell) for cell in _cells(_vector(values, what))]


def label(value: Any) -> str:
    """A value as text. 1.0 is 1, because one blank turns a column of integers into floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_array(values: Any) -> NDArray[Any]:
    """An array in which a list's NaN among text stays missing, where NumPy makes it a word."""
    array = np.asanyarray(values)
    is_text = isinstance(values, list | tuple) and array.dtype.kind == "U"
    return np.array(values, dtype=object) if is_text else array


def _column_names(X: Any) -> list[str] | None:
    names = list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def _vector(values: Any, what: str) -> Any:
    vector = values if is_pandas(values) else as_array(values)
    if vector.ndim != 1:
        raise ValueError(f"{what} should be a 1d array, not of shape {vector.shape}")
    return vector


def _cells(vector: Any) -> list[Any]:
    if is_pandas(vector):
        vector = vector.astype(object).where(vector.notna(), None)
    return [None if cell != cell else cell for cell in vector.tolist()]


def _fortran(matrix: Floats) -> Floats:
    if matrix.flags.c_contiguous and not matrix.flags.f_contiguous:
        return column_major(matrix)
    return np.asfortranarray(matrix)


def _sparse(matrix: Any) -> Sparse:
    if matrix.shape[0] >= 2**32:
        raise ValueError(f"a sparse X must have fewer than 2**32 rows, not {matrix.shape[0]}")
    matrix = matrix.tocsc()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    rows = np.ascontiguousarray(matrix.indices)
    rows = rows.view(np.uint32) if rows.dtype == np.int32 else rows.astype(np.uint32)
    values = np.ascontiguousarray(numbers(matrix.data, "X"))
    return matrix.shape[0], matrix.indptr.astype(np.uintp), rows, values
