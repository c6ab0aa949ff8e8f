"""Reading a column by its type, from NumPy, pandas or polars. Neither of the last is imported."""

import sys
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any, NamedTuple, TypeAlias
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

NUMERIC_KINDS = "biuf"
NUMBER = Real | Decimal | np.bool_
WORD = str | bytes | Enum | UUID
BLANK = -1


class Labels(NamedTuple):
    """The labels of a column in order, and each row's position among them, or `BLANK`."""

    levels: list[str]
    codes: Indices


def is_pandas(values: Any) -> bool:
    """Whether this is a pandas data frame or series."""
    return hasattr(values, "iloc")


def is_polars(values: Any) -> bool:
    """Whether this is a polars data frame or series."""
    return _polars() is not None and isinstance(values, _polars().DataFrame | _polars().Series)


def is_frame(values: Any) -> bool:
    """Whether this is a data frame of either library."""
    return (is_pandas(values) or is_polars(values)) and len(values.shape) == 2


def column_at(frame: Any, position: int) -> Any:
    """A column of a data frame, as a series."""
    return frame.iloc[:, position] if is_pandas(frame) else frame.to_series(position)


def has_numeric_type(values: Any) -> bool:
    """Whether an array, a series or every column of a data frame has a type for real numbers."""
    dtypes = set(values.dtypes) if is_frame(values) else {values.dtype}
    if is_polars(values):
        return all(dtype.is_numeric() or dtype == _polars().Boolean for dtype in dtypes)
    return all(dtype.kind in NUMERIC_KINDS for dtype in dtypes)


def numbers(values: Any, what: str) -> Floats:
    """An aligned array of doubles, with NaN for a missing value. It is a copy only if need be."""
    try:
        if is_polars(values) and has_numeric_type(values):
            values = values.cast(_polars().Float64).to_numpy()
        elif is_pandas(values) and has_numeric_type(values):
            values = values.to_numpy(np.float64, na_value=np.nan)
        elif is_pandas(values):
            values = values.astype(object).where(values.notna(), np.nan)
        elif isinstance(values, np.ma.MaskedArray):
            values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
        array = np.asarray(values)
        if array.dtype.kind not in NUMERIC_KINDS + "O":
            raise TypeError(f"its type is {array.dtype}")
        return array.astype(np.float64, copy=not array.flags.aligned)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{what} must hold real numbers: {error}") from None


def column(values: Any, what: str) -> Floats | Labels:
    """One column: numbers if that is what it holds, and labels if it holds text or categories."""
    values = vector(values, what)
    if has_numeric_type(values):
        return np.ascontiguousarray(numbers(values, what))
    cells, codes = distinct(values, what)
    if not _is_categorical(values):
        types = set(map(type, cells))
        if all(issubclass(each, NUMBER) for each in types):
            return numbers([*cells, np.nan], what)[codes]
        if others := [each.__name__ for each in types if not issubclass(each, NUMBER | WORD)]:
            raise ValueError(f"{what} must hold real numbers or labels, not {min(others)}")
    return _as_labels(values, cells, codes)


def labels(values: Any, what: str) -> Labels:
    """One column as labels, whatever its type."""
    values = vector(values, what, exact=True)
    cells, codes = distinct(values, what)
    is_single = str(values.dtype).lower() == "float32"
    last_exact = 2 ** (24 if is_single else 53)
    for cell in cells:
        if isinstance(cell, float) and abs(cell) >= last_exact:
            raise ValueError(
                f"{what} holds {cell!r} as a float, which is too coarse to tell such labels apart; "
                "read them as text or as integers (in pandas, dtype='Int64' allows blanks)"
            )
    return _as_labels(values, cells, codes)


def label(value: Any) -> str:
    """A value as text. 1.0 is 1, because one blank turns a column of integers into floats."""
    if isinstance(value, Decimal):
        is_whole = value.is_finite() and value == value.to_integral_value()
    else:
        is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def several(value: Any) -> list[Any]:
    """A collection as a list, and anything else as a list of one."""
    return [value] if np.isscalar(value) or isinstance(value, NUMBER | WORD) else list(value)


def vector(values: Any, what: str, *, exact: bool = False) -> Any:
    """One column as a series or an array. If `exact`, a list's integers never become floats."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(values, pandas.Index):
        values = values.to_series()
    elif pandas and isinstance(values, pandas.api.extensions.ExtensionArray):
        values = pandas.Series(values)
    elif is_frame(values) and values.shape[1] == 1:
        values = column_at(values, 0)
    elif not is_pandas(values) and not is_polars(values):
        values = as_array(values, exact=exact)
    if len(values.shape) != 1:
        raise ValueError(f"{what} should be a 1d array, not of shape {values.shape}")
    if is_pandas(values) and str(values.dtype).startswith("dictionary"):
        return values.array.__arrow_array__().to_pandas()  # Arrow's categories, as pandas's own.
    return values


def as_array(values: Any, *, exact: bool = False) -> NDArray[Any]:
    """An array in which a list's NaN among text stays missing, where NumPy makes it a word."""
    array = np.asanyarray(values)
    is_altered = array.dtype.kind in ("Uf" if exact else "U") and isinstance(values, list | tuple)
    return np.array(values, dtype=object) if is_altered else array


def distinct(values: Any, what: str) -> tuple[list[Any], Indices]:
    """A vector's categories or distinct values, and each row's position among them, or `BLANK`."""
    try:
        if is_pandas(values):
            cells, codes = _distinct_in_pandas(values)
        elif is_polars(values):
            cells, codes = _distinct_in_polars(values)
        else:
            cells, codes = _distinct_in_numpy(values)
    except (TypeError, NotImplementedError) as error:
        raise ValueError(f"{what} must hold real numbers or labels: {error}") from None
    is_filled = np.array([not _is_blank(cell) for cell in cells], dtype=bool)
    positions = np.where(is_filled, np.cumsum(is_filled) - 1, BLANK)
    return [cells[at] for at in np.flatnonzero(is_filled)], _recode(codes, positions)


def _polars() -> Any:
    """The polars module, if the program has imported it."""
    return sys.modules.get("polars")


def _distinct_in_pandas(series: Any) -> tuple[list[Any], Any]:
    if _is_categorical(series):
        return series.cat.categories.tolist(), series.cat.codes.to_numpy()
    codes, cells = series.factorize()
    return cells.tolist(), codes


def _distinct_in_polars(series: Any) -> tuple[list[Any], Any]:
    polars = _polars()
    if series.dtype.is_nested():
        raise TypeError(f"its type is {series.dtype}")
    if series.dtype == polars.Object or series.null_count() == len(series):
        return _distinct_in_list(series.to_list())
    if series.dtype == polars.Categorical:
        series = series.cast(polars.String)  # Unlike an Enum, it has no order of its own.
    ranks = series.rank("dense").cast(polars.Int64).fill_null(0)
    return series.drop_nulls().unique().sort().to_list(), ranks.to_numpy() - 1


def _distinct_in_numpy(array: NDArray[Any]) -> tuple[list[Any], Any]:
    if has_numeric_type(array) and not np.ma.isMaskedArray(array):
        cells, codes = np.unique(array, return_inverse=True)
        return cells.tolist(), codes
    if array.dtype.kind in "mM":
        # Finer times would become integers in a list.
        array = array.astype(f"{array.dtype.kind}8[us]")
    return _distinct_in_list(array.tolist())


def _distinct_in_list(cells: list[Any]) -> tuple[list[Any], Any]:
    seen: dict[Any, int] = {}
    codes = np.array([seen.setdefault(cell, len(seen)) for cell in cells], dtype=np.intp)
    return list(seen), codes


def _is_categorical(values: Any) -> bool:
    return hasattr(values.dtype, "categories")


def _is_blank(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell)
    except TypeError:  # pandas's NA is neither equal nor unequal to itself.
        return True


def _as_labels(values: Any, cells: list[Any], codes: Indices) -> Labels:
    """Categories keep their order, and other labels are sorted, as the command sorts them."""
    names = [label(cell) for cell in cells]
    levels = list(dict.fromkeys(names if _is_categorical(values) else sorted(names)))
    position = {name: at for at, name in enumerate(levels)}
    return Labels(levels, _recode(codes, [position[name] for name in names]))


def _recode(codes: Any, positions: Any) -> Indices:
    # `BLANK` is also the index of the last entry.
    recoded: Indices = np.append(positions, BLANK).astype(np.intp)[codes]
    return recoded
