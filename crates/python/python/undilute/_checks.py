"""scikit-learn's conventions for an estimator's input. The engine checks the values."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from ._columns import as_array, is_frame, vector
from ._data import Data


def read_predictors(estimator: Any, X: Any, *, fitting: bool) -> Data:
    """Record X's columns on an estimator that is fitting, or else compare them with its own."""
    # The engine reads only the columns in the model, but scikit-learn refuses a blank in any.
    finite = not fitting and not estimator.__sklearn_tags__().input_tags.allow_nan
    if not is_frame(X) and not np.ma.isMaskedArray(X):
        check_array(
            X,
            accept_sparse=["csc", "csr"],
            ensure_all_finite=finite,
            ensure_min_samples=2 if fitting else 1,
            estimator=estimator,
            input_name="X",
        )
    data = Data(X)
    # A model from a file finds the columns that it needs by name. So does one from a formula, whose
    # X may have held the response.
    has_formula = getattr(estimator, "formula", None) is not None and is_frame(X)
    if not fitting and (has_formula or not hasattr(estimator, "n_features_in_")):
        return data
    validate_data(estimator, X, reset=fitting, skip_check_array=True)
    # scikit-learn records and compares names only if they are text.
    names_are_text = hasattr(estimator, "feature_names_in_")
    if fitting:
        estimator._names = list(estimator.feature_names_in_) if names_are_text else data.names
    fitted = estimator._names
    if not (fitted and data.names):
        data.names = fitted
    elif set(fitted) != set(data.names):
        if not names_are_text and not isinstance(X.columns[0], str):
            absent = min(set(fitted) - set(data.names))
            raise ValueError(f"X lacks the column '{absent}', which it had in the fit")
        data.names = fitted
    return data


def read_response(y: Any) -> Any:
    """The response as one column. A series stays one, so that it keeps its name and type."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    is_column = is_frame(y) or len(getattr(y, "shape", ())) == 1
    return vector(y, "y") if is_column else column_or_1d(as_array(y), warn=True)


def split_outcome(y: Any) -> tuple[Any, Any] | None:
    """The events and the times, if y is a structured array as scikit-survival has it."""
    fields = getattr(getattr(y, "dtype", None), "names", None)
    if fields is None:
        return None
    if len(fields) != 2 or y.dtype[0].kind != "b":
        raise ValueError(
            f"y must have two fields, a boolean event and then the time, but has {y.dtype}"
        )
    return y[fields[0]], y[fields[1]]
