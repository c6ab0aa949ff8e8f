"""Penalised regression and classification, corrected for measurement error if it is stated."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ._columns import Floats
from ._families import Classification, Regression
from ._parameters import Column, IndependentRows
from ._path import add_roles


@dataclass(kw_only=True, eq=False, repr=False)
class SparseRegressor(IndependentRows, Regression):
    """A sparse Gaussian, Poisson or Gamma regression that tunes its own penalty.

    The parameters are the options of `undilute fit`, with `lambdas` for `--lambda`. Columns
    are given by name or position. With no parameters, this is a cross-validated lasso.
    Without `family` it is Gaussian, with a note if y looks like counts or categories.

    Attributes
    ----------
    coef_, intercept_
        The model, in the data's units. `coef_names_` names the coefficients.
    feature_importances_
        The size of the effect of each column of X, for scikit-learn's selectors.
    table_ : dict
        The columns of `summary()`, as lists and arrays.
    performance_ : dict
        With `validate`, the cross-validated performance of the whole procedure.
    summary_ : dict
        The command's JSON for the fit, without the path.
    path_ : Path
        The path and the tuning curve. `lambda_` and `radius_` are the chosen point's.
    naive_coef_, naive_intercept_, reliability_
        Under measurement error: the fit that ignores it, and each predictor's share of signal.
    inclusion_, credible_sets_, expected_false_picks_
        For a selection by posterior probability, which is the default under measurement error.
    intervals_, intercept_interval_
        The 95% bounds of a posterior or an unpenalised fit, with NaN for a predictor left out.
    blanks_ : dict
        Each predictor whose blanks were modelled, with the share of rows in which it is blank.
    standard_errors_, intercept_standard_error_, margins_, intercept_margin_, log_likelihood_
        Without a penalty. A 95% interval reaches its margin either way.
    p_values_
        Without a penalty, for each coefficient.
    """

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        fold_ids: Any = None,
    ) -> "SparseRegressor":
        """Fit. `offset` is added to the linear predictor, and `fold_ids` names each row's fold.

        y is left out if a formula names a response that is in X.
        """
        data = self._begin_fit(X)
        self._fit_response(data, y, add_roles(data, sample_weight, offset, None, fold_ids))
        return self

    def predict(self, X: Any, offset: Any = None, *, exact: bool = False) -> Floats:
        """The mean response, for rows as noisy as those fitted or, if `exact`, free of error."""
        return self._predict(self._read_new_rows(X, offset), exact=exact)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """R². If the fit leaves out incomplete rows, so does this."""
        return self._r_squared(self._read_new_rows(X, offset), y, sample_weight)


@dataclass(kw_only=True, eq=False, repr=False)
class SparseClassifier(IndependentRows, Classification):
    """A sparse logistic regression for two classes that tunes its own penalty.

    The parameters and attributes are those of `SparseRegressor`, with `loss` for `family`.
    The event is `classes_[1]`. As in scikit-learn, `coef_` has one row and `intercept_` one entry.
    If `trials` names a column of X, y is the count or the share of them that are events.
    """

    loss: str | None = None
    trials: Column | None = None

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        fold_ids: Any = None,
    ) -> "SparseClassifier":
        """Fit. `offset` is added to the log-odds, and the rest are as for `SparseRegressor`."""
        data = self._begin_fit(X)
        self._fit_response(data, y, add_roles(data, sample_weight, offset, None, fold_ids))
        return self

    def decision_function(self, X: Any, offset: Any = None, *, exact: bool = False) -> Floats:
        """The log-odds, for rows as noisy as those fitted or, if `exact`, free of error."""
        return self._predict(self._read_new_rows(X, offset), exact=exact, linear=True)

    def predict_proba(self, X: Any, offset: Any = None, *, exact: bool = False) -> Floats:
        """The probability of each class, with the arguments of `decision_function`."""
        return self._probabilities(self._read_new_rows(X, offset), exact=exact)

    def predict(self, X: Any, offset: Any = None, *, exact: bool = False) -> NDArray[Any]:
        """The more probable class, with the arguments of `decision_function`."""
        return self._classify(self.decision_function(X, offset, exact=exact))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """The accuracy. If the fit leaves out incomplete rows, so does this."""
        return self._accuracy(self._read_new_rows(X, offset), y, sample_weight)
