"""Python's flat arguments, as the engine's nested options."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._coding import declare
from ._columns import is_frame, is_pandas, label, numbers, several
from ._data import Data
from ._undilute import Formula

_NUMERIC_ROLES = ("offset", "weights", "frequency", "trials", "time", "entry")


def translate(arguments: Mapping[str, Any], data: Data) -> dict[str, Any]:
    """The options of a fit or a screening, which also settle how the data's columns are read.

    None leaves an option to the engine.
    """
    options: dict[str, Any] = {}
    for name, value in declare(arguments, data).items():
        if name == "penalty" and value is None:
            value = "none"  # As in scikit-learn.
        if value is None:
            continue
        place, convert = _RULES.get(name, (name, _unchanged))
        section, _, key = place.rpartition(".")
        try:
            (options.setdefault(section, {}) if section else options)[key] = convert(value, data)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name}: {error}") from None
    formula = Formula(options["formula"]) if "formula" in options else None
    for name in _labels(options) + (formula.labels if formula else []):
        data.read_as_labels(name)
    data.refuse_unreadable(lambda name: _is_used(name, options, formula))
    return options


def _labels(options: dict[str, Any]) -> list[str]:
    """The columns that only label rows."""
    names = [options.get(role) for role in ("group", "cluster", "design_strata")]
    names += [options.get("error", {}).get("replicates_by"), *options.get("strata", [])]
    return [name for name in names if name is not None]


def _is_used(column: str, options: dict[str, Any], formula: Formula | None) -> bool:
    """Whether a fit reads a column, under its own name or as a reading of a replicate."""
    chosen, error = options.get("predictors", {}), options.get("error", {})
    names = {column.lower()}
    names |= {name.lower() for name, readings in error.get("replicates", []) if column in readings}
    for suffixes in error.get("replicate_suffixes", []):
        names |= {column.lower().removesuffix(str(suffix).lower()) for suffix in suffixes}

    def is_among(others: list[str]) -> bool:
        return any(other.lower() in names for other in others)

    roles = ("unpenalized", "random_slopes", "auxiliary")
    forced = [name for role in roles for name in options.get(role, [])]
    forced += [deviations for _, deviations in error.get("sd", [])]
    forced += [options[role] for role in _NUMERIC_ROLES if role in options]
    if is_among(forced + (formula.columns if formula else [])):
        return True
    if formula and not formula.has_dot:
        return False
    return is_among(chosen.get("only", [column])) and not is_among(chosen.get("exclude", []))


def _unchanged(value: Any, _: Data) -> Any:
    return value


def _flag(value: Any, _: Data) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{value!r} is not True or False")
    return bool(value)


def _floats(value: Any, _: Data) -> Any:
    values = np.atleast_1d(numbers(value, "it"))
    if values.ndim != 1 or not values.size:
        raise ValueError("it must be a number or a list of numbers")
    return values.tolist()


def _columns(value: Any, data: Data) -> list[str]:
    return [data.name_of(key) for key in several(value)]


def _per_column(value: Any, data: Data) -> list[tuple[str, float]]:
    """Names with numbers, from a mapping, a series or an array that is as wide as X."""
    if hasattr(value, "items"):
        return [(data.name_of(key), float(number)) for key, number in value.items()]
    values = _floats(value, data)
    if len(values) != data.width:
        raise ValueError(f"X has {data.width} columns, but {len(values)} values are given")
    return [(data.name_at(position), number) for position, number in enumerate(values)]


def _by_column(value: Any, data: Data) -> dict[str, Any]:
    """Like `_per_column`, but a lone number, or one under the key None, is for all."""
    if isinstance(value, Mapping):
        named = {key: number for key, number in value.items() if key is not None}
        return {"all": value.get(None), "named": _per_column(named, data)}
    return {"all": float(value)} if np.ndim(value) == 0 else {"named": _per_column(value, data)}


def _covariance(value: Any, data: Data) -> dict[str, Any]:
    keys = value.columns if is_frame(value) else map(data.name_at, range(data.width))
    if is_pandas(value) and set(value.index) == set(keys):
        value = value.loc[keys]
    return {"names": _columns(keys, data), "rows": np.atleast_2d(numbers(value, "it")).tolist()}


def _replicates(value: Any, data: Data) -> list[tuple[str, list[str]]]:
    if not isinstance(value, Mapping):
        raise ValueError("it must map each predictor's name to the columns of its readings")
    return [(str(name), _columns(readings, data)) for name, readings in value.items()]


def _error_sd(value: Any, data: Data) -> list[tuple[str, str]]:
    if not isinstance(value, Mapping):
        raise ValueError("it must map each predictor to the column of its standard errors")
    return [(data.name_of(key), data.name_of(column)) for key, column in value.items()]


def _misclassified(value: Any, data: Data) -> list[tuple[str, list[float]]]:
    if not isinstance(value, Mapping) or any(np.shape(pair) != (2,) for pair in value.values()):
        raise ValueError("it must map each predictor to a pair: its sensitivity and specificity")
    return [(data.name_of(key), _floats(pair, data)) for key, pair in value.items()]


def _column(value: Any, data: Data) -> str:
    return data.name_of(value)


def _text(value: Any, _: Data) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{value!r} is not text")
    return value


def _reference(value: Any, data: Data) -> list[tuple[str, str]]:
    if not isinstance(value, Mapping):
        raise ValueError("it must map each factor to its reference level")
    return [(data.name_of(key), label(level)) for key, level in value.items()]


def _column_groups(value: Any, data: Data) -> list[tuple[str, list[str]]]:
    if not isinstance(value, Mapping):
        raise ValueError("it must map each group's name to its columns")
    return [(str(name), _columns(members, data)) for name, members in value.items()]


def _steps(value: Any, data: Data) -> dict[str, Any]:
    steps = dict(value) if isinstance(value, Mapping) else {None: value}
    general = steps.pop(None, None)
    if general is not None and not (isinstance(general, str) and general == "sd"):
        raise ValueError('it must be "sd", or map predictors to their steps')
    return {"sd": general is not None, "named": _per_column(steps, data)}


def _suffixes(value: Any, _: Data) -> list[list[str]]:
    lists = several(value)
    return [lists] if lists and isinstance(lists[0], str) else [several(one) for one in lists]


# Where each argument goes among the options, and how it is converted. The rest pass unchanged.
_RULES: dict[str, tuple[str, Callable[[Any, Data], Any]]] = {
    "predictors": ("predictors.only", _columns),
    "exclude": ("predictors.exclude", _columns),
    "log": ("predictors.log", _columns),
    "log1p": ("predictors.log1p", _columns),
    "error_variance": ("error.variance", _by_column),
    "reliability": ("error.reliability", _by_column),
    "error_free": ("error.error_free", _columns),
    "error_covariance": ("error.covariance", _covariance),
    "replicates": ("error.replicates", _replicates),
    "replicate_suffixes": ("error.replicate_suffixes", _suffixes),
    "replicates_by": ("error.replicates_by", _column),
    "error_sd": ("error.sd", _error_sd),
    "misclassified": ("error.misclassified", _misclassified),
    "auxiliary": ("auxiliary", _columns),
    **{role: (role, _column) for role in (*_NUMERIC_ROLES, "group", "cluster", "design_strata")},
    "strata": ("strata", _columns),
    "formula": ("formula", _text),
    "reference": ("reference", _reference),
    "column_groups": ("column_groups", _column_groups),
    "per": ("per", _steps),
    "event": ("event", lambda value, _: label(value)),
    "initial": ("initial", lambda value, _: several(value)),
    "penalty_factors": ("penalty_factors", _per_column),
    "unpenalized": ("unpenalized", _columns),
    "random_slopes": ("random_slopes", _columns),
    "lambdas": ("lambda", _floats),
    "radius": ("radius", _floats),
    "gamma": ("gamma", _floats),
    **{
        name: (name, _flag)
        for name in ("drop_incomplete", "explain", "intercept", "refit", "reml", "standardize")
    },
}
