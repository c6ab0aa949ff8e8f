"""Scores on the rows that have both a response and a prediction."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_consistent_length

from ._checks import read_response
from ._columns import Floats, Labels, column, label, labels, numbers

# Finds the rows of a response that are missing.
Missing: TypeAlias = Callable[[Floats | Labels], NDArray[np.bool_]]


def r_squared(
    y: Any, means: Floats, weights: Any, missing: Missing, *, allow_blanks: bool
) -> float:
    """The coefficient of determination."""
    truth = column(read_response(y), "y")
    if isinstance(truth, Labels):
        raise ValueError("y must hold real numbers, not labels")
    return _score(r2_score, np.where(missing(truth), np.nan, truth), means, weights, allow_blanks)


def accuracy(
    y: Any, log_odds: Floats, classes: Any, weights: Any, missing: Missing, *, allow_blanks: bool
) -> float:
    """The share of rows whose class is the more probable one."""
    levels, codes = observed = labels(read_response(y), "y")
    known = {label(name): position for position, name in enumerate(classes.tolist())}
    # A class that the fit never saw is a third one, which is never predicted.
    positions = np.array([*(known.get(level, len(known)) for level in levels), 0])
    truth = np.where(missing(observed), np.nan, positions[codes])
    return _score(accuracy_score, truth, np.heaviside(log_odds, 0), weights, allow_blanks)


def _score(
    metric: Callable[..., float], y: Floats, predicted: Floats, weights: Any, allow_blanks: bool
) -> float:
    weights = np.ones(len(y)) if weights is None else numbers(weights, "sample_weight")
    check_consistent_length(y, predicted, weights)
    is_blank = np.isnan(y) | np.isnan(predicted) | np.isnan(weights)
    if is_blank.any() and not allow_blanks:
        row = is_blank.argmax() + 1
        raise ValueError(f"row {row} has NaN in place of a value that the score needs")
    if is_blank.all():
        raise ValueError("no row has both a response and a prediction, so there is no score")
    return float(metric(y[~is_blank], predicted[~is_blank], sample_weight=weights[~is_blank]))
