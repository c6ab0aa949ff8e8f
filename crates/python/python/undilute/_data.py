"""Arrays, data frames and sparse matrices, in the form that the engine borrows."""

from collections.abc import Callable, Iterable
from functools import cached_property
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from ._columns import (
    Floats,
    Labels,
    as_array,
    column,
    column_at,
    has_numeric_type,
    is_frame,
    labels,
    numbers,
    vector,
)
from ._undilute import column_major

Columns: TypeAlias = str | int | Iterable[str | int]
Sparse: TypeAlias = tuple[int, NDArray[np.uintp], NDArray[np.uint32], Floats]


class Data:
    """The columns of X, and any others that have a role in a fit."""

    def __init__(self, X: Any) -> None:
        self._source = X
        self._keys = list(X.columns) if is_frame(X) else []
        self._unreadable: dict[int, str] = {}
        self.names = [str(key) for key in self._keys] or None
        self.blocks: list[Floats | Sparse | Labels]
        self.labelled: dict[int, Labels] = {}
        self.roles: list[tuple[str, Floats | Labels]] = []
        self.coding: dict[str, Any] = {}
        if not is_frame(X) and not issparse(X):
            X = numbers(X, "X")
        if len(X.shape) != 2 or 0 in X.shape:
            raise ValueError(f"X must be a matrix with rows and columns, not of shape {X.shape}")
        self.rows: int = X.shape[0]
        self.width: int = X.shape[1]
        if issparse(X):
            self.blocks = [_sparse(X)]
        elif has_numeric_type(X):
            self.blocks = [_fortran(numbers(X, "X"))]
        else:
            self.blocks = [self._read(position) for position in range(self.width)]

    def add(self, role: str, values: Any, *, as_labels: bool = False) -> str:
        """Add a column, and return its name: its own or else its role's, made unique."""
        values = vector(values, role, exact=as_labels)
        if len(values) != self.rows:
            raise ValueError(f"{role} has {len(values)} rows, but X has {self.rows}")
        name = getattr(values, "name", None)
        if not isinstance(name, str) or not name or name.isdigit():
            name = role
        while name in (self.names or ()) or name in dict(self.roles):
            name += "_"
        self.roles.append((name, (labels if as_labels else column)(values, role)))
        return name

    def add_optional(self, role: str, values: Any, *, as_labels: bool = False) -> str | None:
        """Like `add`, for a role that may be unfilled."""
        return None if values is None else self.add(role, values, as_labels=as_labels)

    def put(self, name: str, values: Any, role: str = "y") -> None:
        """Add a column under the name that a model knows it by."""
        if self.position_of(name) is not None:
            raise ValueError(f"{role} is given twice, since X has a column '{name}'")
        self.roles.append((name, column(values, role)))

    def series(self, name: str) -> Any:
        """A column of X as it was given."""
        position = self.position_of(name)
        if position is None or not is_frame(self._source):
            raise ValueError(f"pass y, or a data frame X with the response '{name}'")
        return column_at(self._source, position)

    def read_as_labels(self, name: str) -> None:
        """Read a column of X again, if there is one of this name. As numbers it may lose digits."""
        position = self.position_of(name)
        if position is None or issparse(self._source):
            return
        if is_frame(self._source):
            values = column_at(self._source, position)
        else:
            values = as_array(self._source, exact=True)[:, position]
        self.labelled[position] = labels(values, f"column '{name}'")
        self._unreadable.pop(position, None)

    def refuse_unreadable(self, is_used: Callable[[str], bool]) -> None:
        """Raise an error if a column that is used holds neither numbers nor labels."""
        for position, problem in self._unreadable.items():
            if is_used(self.name_at(position)):
                raise ValueError(f"{problem}; convert it, or leave it out")

    def name_at(self, position: int) -> str:
        """The engine's name for the column at a position."""
        return str(position) if self.names is None else self.names[position]

    def name_of(self, key: Any) -> str:
        """The engine's name for a column that is given by name or by position."""
        if isinstance(key, str):
            return str(key)
        if isinstance(key, bool | np.bool_):
            raise ValueError(f"{key} is not a name, or a position; list the columns, not a mask")
        if key in self._positions_of_keys:
            return self.name_at(self._positions_of_keys[key])
        if isinstance(key, Real) and str(key) in (self.names or ()):
            return str(key)
        if isinstance(key, Integral):
            if self._has_numbers_for_names:
                return str(key)
            if 0 <= int(key) < self.width:
                return self.name_at(int(key))
        raise ValueError(f"{key!r} is not a name, or a position among {self.width} columns")

    def position_of(self, name: str) -> int | None:
        """Where the engine finds a name: as it is, or else in another case if only one fits."""
        names = [self.name_at(position) for position in range(self.width)]
        if name in names:
            return names.index(name)
        alike = [at for at, other in enumerate(names) if other.lower() == name.lower()]
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _positions_of_keys(self) -> dict[Any, int]:
        return {key: at for at, key in enumerate(self._keys) if not isinstance(key, str)}

    @cached_property
    def _has_numbers_for_names(self) -> bool:
        """Whether a position could be taken for a name, in which case no integer is a position."""
        positions = set(map(str, range(self.width)))
        return any(isinstance(key, Real) or key in positions for key in self._keys)

    def _read(self, position: int) -> Floats | Labels:
        """A column of a data frame. One that cannot be read is blank, since it may go unused."""
        try:
            return column(column_at(self._source, position), f"column '{self.name_at(position)}'")
        except ValueError as error:
            self._unreadable[position] = str(error)
            return np.full(self.rows, np.nan)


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
