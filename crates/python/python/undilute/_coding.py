"""The parameters `na`, `not_na` and `text`, which say what values mean. The engine applies them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._columns import NUMBER, WORD, Floats, Labels, label, several
from ._data import Columns, Data
from ._undilute import missing_rows

Values: TypeAlias = float | str | Iterable[float | str]
Codes: TypeAlias = Values | Mapping[Any, Values]


@dataclass(kw_only=True, eq=False, repr=False)
class Coding:
    """What the data's owner knows about its values, and a check could only guess."""

    na: Codes | None = None
    not_na: Codes | None = None
    text: Columns | None = None

    def _code_new_rows(self, data: Data) -> None:
        """Declare the codes of those columns that new rows have, which y is seldom among."""
        roles = [name.lower() for name, _ in data.roles]

        def applies(column: str | None) -> bool:
            return column is None or column.lower() in roles or data.position_of(column) is not None

        for name in ("na", "not_na"):
            codes = _codes(name, getattr(self, name), data)
            data.coding[name] = [code for code in codes if applies(code["column"])]

    def _missing(self, data: Data, name: str, values: Floats | Labels) -> NDArray[np.bool_]:
        """Whether each row of a column is blank, or holds one of its codes in `na`."""
        codes = _codes("na", self.na, data)
        own = [code["value"] for code in codes if (code["column"] or name).lower() == name.lower()]
        return missing_rows(values, own)


def declare(arguments: Mapping[str, Any], data: Data) -> dict[str, Any]:
    """Apply the coding that is among a fit's arguments to its data, and return the others."""
    others = dict(arguments)
    for name in ("na", "not_na"):
        data.coding[name] = _codes(name, others.pop(name, None), data)
    text = others.pop("text", None)
    try:
        data.coding["text"] = [] if text is None else [data.name_of(key) for key in several(text)]
    except (TypeError, ValueError) as error:
        raise ValueError(f"text: {error}") from None
    for column in data.coding["text"]:
        data.read_as_labels(column)
    return others


def _codes(parameter: str, given: Any, data: Data) -> list[dict[str, Any]]:
    """Each value as text, with its column or None for all."""
    if given is None:
        return []
    try:
        return [
            {"column": None if key is None else data.name_of(key), "value": spelling}
            for key, values in (given if isinstance(given, Mapping) else {None: given}).items()
            for value in several(values)
            for spelling in _spellings(value)
        ]
    except (TypeError, ValueError) as error:
        raise ValueError(f"{parameter}: {error}") from None


def _spellings(value: Any) -> list[str]:
    if not isinstance(value, NUMBER | WORD):
        raise ValueError(f"{value!r} is not a number or a label")
    if isinstance(value, float | np.floating) and not float(value).is_integer():
        # In a column of float32, 999.9 is 999.9000244140625.
        return [label(value), label(float(np.float32(value)))]
    return [label(value)]
