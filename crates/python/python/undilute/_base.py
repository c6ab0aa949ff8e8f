"""What the penalised estimators share: fitting, predicting, saving and loading."""

import json
import os
import pathlib
import sys
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _plot, _undilute
from ._checks import read_predictors, read_response
from ._coding import Coding
from ._columns import Floats, labels
from ._data import Data
from ._notes import warn
from ._options import translate
from ._path import Path, assemble

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Self = TypeVar("Self", bound="LinearModel")


class LinearModel(Coding, BaseEstimator):
    """An estimator whose parameters are the options of the engine's `fit`."""

    # Under metadata routing these arrive unasked, since no fit or score is right without them.
    __metadata_request__fit: ClassVar = {"offset": True, "fold_ids": True}
    __metadata_request__predict: ClassVar = {"offset": True}
    __metadata_request__score: ClassVar = {"offset": True}

    coef_names_: list[str]
    intercept_: Any
    path_: Path
    lambda_: float | None
    radius_: float | None
    tune_: str
    refitted_: bool
    rows_used_: int
    naive_coef_: Floats | None
    naive_intercept_: float | None
    reliability_: Floats | None
    standard_errors_: Floats | None
    intercept_standard_error_: float | None
    margins_: Floats | None
    intercept_margin_: float | None
    log_likelihood_: float | None
    p_values_: Floats | None
    table_: dict[str, Any]
    performance_: dict[str, float] | None
    intervals_: Floats | None
    intercept_interval_: tuple[float, float] | None
    inclusion_: Floats | None
    credible_sets_: list[dict[str, Any]] | None
    expected_false_picks_: float | None
    blanks_: dict[str, float]
    gamma_: float | None
    initial_: str | None
    penalty_factors_: Floats | None
    cv_grid_: list[dict[str, Any]] | None
    _model: _undilute.Model
    _names: list[str] | None
    _summary: str

    @property
    def summary_(self) -> dict[str, Any]:
        """What `undilute fit --json` prints, without the path. Each use parses it anew."""
        if not (self.__sklearn_is_fitted__() and hasattr(self, "_summary")):
            raise AttributeError("summary_ exists only after a fit")
        return {key: value for key, value in json.loads(self._summary).items() if key != "path"}

    @property
    def coef_(self) -> Floats:
        """The coefficients, which `coef_names_` names."""
        if "coef_" not in self.__dict__:
            raise AttributeError("coef_ exists only after a fit")
        # scikit-learn's selectors take any `coef_` to have an entry for each column of X, and let
        # no estimator say otherwise. With text or replicates they would keep the wrong columns.
        if sys._getframe(1).f_globals.get("__name__", "").startswith("sklearn.feature_selection"):
            return self.feature_importances_
        coefficients: Floats = self.__dict__["coef_"]
        return coefficients

    @coef_.setter
    def coef_(self, coefficients: Floats) -> None:
        self.__dict__["coef_"] = coefficients

    @property
    def feature_importances_(self) -> Floats:
        """The size of the effect of each column of X, which is zero unless it was chosen.

        Each reading of a replicate has its predictor's, and text has the range of its labels'.
        """
        check_is_fitted(self)
        if self.formula is not None:
            raise AttributeError("a formula's terms are not columns of X; see summary()")
        names = self._names or map(str, range(self.n_features_in_))
        sizes = _sizes_of_effects(self._model)
        return np.array([sizes.get(name, 0.0) for name in names])

    def summary(self) -> Any:
        """The table of coefficients as a pandas data frame, as `undilute fit --table` writes it.

        It has a row for the intercept, each coefficient in the model and each reference level.
        """
        import pandas

        check_is_fitted(self)
        if not hasattr(self, "table_"):
            raise ValueError("a model file holds only what predicts, so it has no summary")
        return pandas.DataFrame(self.table_).set_index("name")

    def performance(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        groups: Any = None,
        exact: bool = False,
    ) -> dict[str, float]:
        """The AUC, R² or concordance on new rows, with their error and calibration.

        Without y, the response is found in X. Rows that lack an outcome or a prediction are left
        out, and counted.
        """
        data = self._read_new_rows(X, offset, groups)
        return self._performance(data, y, sample_weight, exact=exact)

    def _performance(
        self, data: Data, y: Any, sample_weight: Any, *, exact: bool = False
    ) -> dict[str, float]:
        if y is not None:
            self._add_outcome(data, y)
        weights = data.add_optional("sample_weight", sample_weight)
        for parameter in ("weights", "frequency"):
            if weights is None and (key := getattr(self, parameter, None)) is not None:
                weights = data.name_of(key)
        self._code_new_rows(data)
        return self._model.performance(data, exact=exact, weights=weights)

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the model file that `undilute predict` reads, whole or not at all."""
        check_is_fitted(self)
        self._model.save(file)

    @classmethod
    def load(cls: type[Self], file: str | os.PathLike[str]) -> Self:
        """Read a model file, from `save` or from `undilute fit --save`.

        The file holds what predicts: `intercept_`, and the non-zero `coef_` with their
        `coef_names_`. Columns are found by name, and blanks are treated as the command does.
        """
        model = _undilute.Model(pathlib.Path(file).read_text(encoding="utf-8"))
        _check_kind(cls, model)
        estimator: Self = cls().set_params(drop_incomplete=True)
        estimator._model = model
        estimator.intercept_, terms = model.coefficients()
        estimator.coef_names_ = [name for name, _ in terms]
        estimator.coef_ = np.array([value for _, value in terms])
        estimator._adopt(model)
        return estimator

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the coefficients along the path, with matplotlib.

        A posterior has no path. Its probabilities are drawn, with its effects on new axes beside.
        """
        path = self._path()
        return path.plot(ax) if self.inclusion_ is None else _plot.posterior(self.summary_, ax)

    def plot_tuning(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the cross-validated loss or the information criterion, with matplotlib."""
        return self._path().plot_tuning(ax)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        readings = ("replicates", "replicate_suffixes", "replicates_by")
        tags.input_tags.allow_nan = (
            self._can_model_blanks()
            or self._fits_around_blanks()
            or any(getattr(self, name, None) is not None for name in readings)
        )
        tags.input_tags.sparse = True
        return tags

    def _adopt(self, model: _undilute.Model) -> None:
        """Take what a loaded model says of itself."""

    def _path(self) -> Path:
        check_is_fitted(self)
        if not hasattr(self, "path_"):
            raise ValueError("a model file holds no path to draw")
        return self.path_

    def _begin_fit(self, X: Any) -> Data:
        # If this fit fails, the last one must not predict under the new columns' names.
        self.__dict__.pop("_model", None)
        return read_predictors(self, X, fitting=True)

    def _response(self, data: Data, y: Any, *, as_labels: bool = False) -> tuple[str, Any]:
        """The name and values of the response: y, or else the column that the formula names."""
        name = None if self.formula is None else _undilute.Formula(self.formula).response
        if y is not None and name is not None and data.position_of(name) is not None:
            raise ValueError(f"y is given twice: drop the response '{name}' from X, or omit y")
        if y is not None or name is None:
            y = read_response(y)
            # A y without a name of its own takes the formula's.
            return data.add(name or "y", y, as_labels=as_labels), y
        if as_labels:
            data.read_as_labels(name)
        return name, data.series(name)

    def _fit(self, data: Data, response: str, more_options: dict[str, Any]) -> None:
        parameters = self.get_params(deep=False)
        for role in ("offset", "weights", "time"):
            if parameters.get(role) is not None and role in more_options:
                raise ValueError(
                    f"give the {role} once: set {role} to a column of X, or pass it to fit"
                )
        validate = parameters.pop("validate")
        if not isinstance(validate, bool | np.bool_ | Integral) or validate < 0:
            raise ValueError(f"validate must be True, False or a number of folds, not {validate!r}")
        options = translate(parameters, data) | more_options
        folds = None if isinstance(validate, bool | np.bool_) else int(validate)
        path, attributes, model = _undilute.fit(data, response, options, bool(validate), folds)
        self.path_ = assemble(path, data)
        self.coef_names_ = self.path_.names
        self.__dict__.update(attributes, _model=model)

    def _add_outcome(self, data: Data, y: Any) -> None:
        data.put(self._model.response, read_response(y))

    def _read_new_rows(self, X: Any, offset: Any, groups: Any = None) -> Data:
        check_is_fitted(self)
        data, name = read_predictors(self, X, fitting=False), self._model.offset
        if offset is not None:
            if name is None:
                raise ValueError("offset is given, but the model was fitted without one")
            data.put(name, offset, "offset")
        elif name is not None and data.position_of(name) is None:
            raise ValueError(
                f"the model was fitted with the offset '{name}', so pass offset. For "
                "cross-validation, make it a column of X and name that in the parameter offset, "
                "or call sklearn.set_config(enable_metadata_routing=True)"
            )
        numeric, text = self._model.columns()
        for labelled in text:
            data.read_as_labels(labelled)
        data.refuse_unreadable(numeric.__contains__)
        if groups is not None and self._model.group is not None:
            data.roles.append((self._model.group, labels(groups, "groups")))
        return data

    def _can_model_blanks(self) -> bool:
        """Whether the engine's model of blank predictors serves this method."""
        return not (
            getattr(self, "radius", None) is not None
            or getattr(self, "solver", None) == "lars"
            or getattr(self, "start", None) == "lasso"
            or self.tune in ("elbow", "pivot")
            or getattr(self, "loss", None) == "weighted-score"
        )

    def _drops_rows(self) -> bool:
        return bool(self.drop_incomplete or self.missing == "drop")

    def _fits_around_blanks(self) -> bool:
        is_validated = getattr(self, "auxiliary", None) is not None
        return self._drops_rows() or self.screen is not None or is_validated

    def _evaluate(
        self, data: Data, *, exact: bool = False, linear: bool = False, at: float | None = None
    ) -> Floats:
        """Check new rows, and predict them, with NaN where a needed value is missing."""
        self._code_new_rows(data)
        predictions, notes = self._model.predict(data, exact=exact, linear=linear, at=at)
        warn(notes)
        return predictions

    def _predict(
        self, data: Data, *, exact: bool, linear: bool = False, at: float | None = None
    ) -> Floats:
        predictions = self._evaluate(data, exact=exact, linear=linear, at=at)
        return predictions if self._drops_rows() else complete(predictions)


def _check_kind(estimator: type[LinearModel], model: _undilute.Model) -> None:
    """Refuse a model file that belongs to another estimator."""
    kind = {"binomial": "Classifier", "cox": "CoxRegressor"}.get(model.family, "Regressor")
    if kind != "CoxRegressor":
        is_grouped = hasattr(estimator, "group")
        if is_grouped and model.group is None:
            raise ValueError("this is not a mixed model, so load it with another estimator")
        kind = ("Mixed" if is_grouped else "Sparse") + kind
    if kind not in (base.__name__ for base in estimator.__mro__):
        raise ValueError(f"this model is {model.family}, so load it with {kind}")


def _sizes_of_effects(model: _undilute.Model) -> dict[str, float]:
    """The size of the effect of each column that a model reads."""
    (numeric, text), coefficients = model.columns(), dict(model.coefficients()[1])
    # After the offset, each numeric predictor comes as its readings, if any, and then its name.
    readings: dict[str, list[str]] = {}
    for name in reversed(numeric[model.offset is not None :]):
        if name in coefficients and name not in readings:
            own = readings[name] = []
        else:
            own.append(name)
    sizes: dict[str, float] = {}
    for name, columns in readings.items():
        sizes |= dict.fromkeys(columns or [name], abs(coefficients.pop(name)))
    for name in text:
        effects = [value for term, value in coefficients.items() if term.startswith(f"{name}=")]
        sizes[name] = float(np.ptp([0.0, *effects]))
    return sizes


def complete(predictions: Floats) -> Floats:
    """The predictions, unless a row has none."""
    blank = np.flatnonzero(np.isnan(predictions))
    if blank.size:
        raise ValueError(f"row {blank[0] + 1} has NaN in place of a value that the model needs")
    return predictions
