"""scikit-learn's conventions for an estimator's input. The engine checks the values."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from ._data import Data, as_array, is_pandas


def read_predictors(estimator: Any, X: Any, *, fitting: bool) -> Data:
    """Record X's columns on an estimator that is fitting, or else compare them with its own."""
    # The engine reads only the columns in the model, but scikit-learn refuses a blank in any.
    finite = not fitting and not estimator.__sklearn_tags__().input_tags.allow_nan
    if not is_pandas(X) and not np.ma.isMaskedArray(X):
        checked = check_array(
            X,
            accept_sparse=["csc", "csr"],
            ensure_all_finite=finite,
            ensure_min_samples=2 if fitting else 1,
            estimator=estimator,
            input_name="X",
        )
        X = X if hasattr(X, "columns") else checked
    data = Data(X)
    # A model from a file knows only the columns that it needs, and finds them by name.
    if fitting or hasattr(estimator, "n_features_in_"):
        validate_data(estimator, X, reset=fitting, skip_check_array=True)
        names = getattr(estimator, "feature_names_in_", None)
        data.names = None if names is None else list(names)
    return data


def read_response(y: Any) -> Any:
    """The response as one column. A series stays one, so that the model keeps its name."""
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    keeps_more = is_pandas(y) or np.ma.isMaskedArray(y)
    return y if keeps_more and y.ndim == 1 else column_or_1d(as_array(y), warn=True)
