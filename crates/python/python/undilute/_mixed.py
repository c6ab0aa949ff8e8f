"""Mixed models, with a penalty on the fixed effects."""

from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from numpy.typing import NDArray

from ._base import LinearModel
from ._columns import Floats
from ._data import Columns, Data
from ._families import Classification, Regression
from ._parameters import Column, Selection
from ._path import add_roles
from ._undilute import DEFAULTS, Formula

Self = TypeVar("Self", bound="Grouped")


@dataclass(kw_only=True, eq=False, repr=False)
class Grouped(Selection, LinearModel):
    """A model whose rows belong to subjects."""

    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__predict: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True}

    group: Column | None = None
    random_slopes: Columns | None = None

    def fit(
        self: Self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        offset: Any = None,
        fold_ids: Any = None,
    ) -> Self:
        """Fit. `groups` names each row's subject, and the rest are as for `SparseRegressor`."""
        data = self._begin_fit(X)
        if (groups is not None) == self._finds_subjects_in_x():
            raise ValueError(
                "name the subjects once: set group to a column of X, or pass groups. "
                "Cross-validation keeps groups for its splitter, unless metadata routing is enabled"
            )
        self._fit_response(data, y, add_roles(data, None, offset, groups, fold_ids))
        return self

    def get_metadata_routing(self) -> Any:
        """What the methods ask for. If X names the subjects, `groups` is the splitter's alone."""
        requests = super().get_metadata_routing()
        if self._finds_subjects_in_x():
            for name in ("fit", "predict", "predict_proba", "decision_function", "score"):
                if hasattr(self, name):
                    getattr(requests, name).add_request(param="groups", alias=False)
        return requests

    def _finds_subjects_in_x(self) -> bool:
        in_formula = self.formula is not None and Formula(self.formula).group is not None
        return self.group is not None or in_formula

    def _read_scored_rows(self, X: Any, groups: Any, offset: Any) -> Data:
        return self._read_new_rows(X, offset, None if self._finds_subjects_in_x() else groups)


@dataclass(kw_only=True, eq=False, repr=False)
class MixedRegressor(Grouped, Regression):
    """A sparse regression for repeated measures, with a random intercept for each subject.

    It has the parameters and attributes of `SparseRegressor` that apply to it, and these.

    Parameters
    ----------
    group : str or int, optional
        The column of X that names each row's subject, unless a formula does or `fit` is given
        `groups`.
    random_slopes : columns, optional
        Columns with a random slope. They are also unpenalised predictors.
    reml : bool
        Whether a Gaussian model's variances are estimated by REML instead of maximum likelihood.

    Attributes
    ----------
    residual_variance_ : float or None
        The variance of the noise, if the family has one.
    random_covariance_ : ndarray
        The covariance of a subject's random effects, intercept first.
    subjects_, random_effects_
        Each subject's label as text, and a row of its predicted effects.
    """

    reml: bool = DEFAULTS["reml"]

    def predict(
        self, X: Any, groups: Any = None, offset: Any = None, *, exact: bool = False
    ) -> Floats:
        """The mean response, with the random effects of each subject who is named and known."""
        return self._predict(self._read_new_rows(X, offset, groups), exact=exact)

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        offset: Any = None,
    ) -> float:
        """R². If the fit leaves out incomplete rows, so does this.

        `groups` is ignored if a column of X names the subjects.
        """
        return self._r_squared(self._read_scored_rows(X, groups, offset), y, sample_weight)


@dataclass(kw_only=True, eq=False, repr=False)
class MixedClassifier(Grouped, Classification):
    """A sparse logistic regression for repeated measures, with random effects for each subject.

    The subjects are as for `MixedRegressor`, and the classes as for `SparseClassifier`.
    """

    __metadata_request__decision_function: ClassVar = {"groups": True}
    __metadata_request__predict_proba: ClassVar = {"groups": True}

    def decision_function(
        self, X: Any, groups: Any = None, offset: Any = None, *, exact: bool = False
    ) -> Floats:
        """The log-odds, with the random effects of each subject who is named and known."""
        return self._predict(self._read_new_rows(X, offset, groups), exact=exact, linear=True)

    def predict_proba(
        self, X: Any, groups: Any = None, offset: Any = None, *, exact: bool = False
    ) -> Floats:
        """The probability of each class, with the arguments of `decision_function`."""
        return self._probabilities(self._read_new_rows(X, offset, groups), exact=exact)

    def predict(
        self, X: Any, groups: Any = None, offset: Any = None, *, exact: bool = False
    ) -> NDArray[Any]:
        """The more probable class, with the arguments of `decision_function`."""
        return self._classify(self.decision_function(X, groups, offset, exact=exact))

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        offset: Any = None,
    ) -> float:
        """The accuracy, with the arguments of `MixedRegressor.score`."""
        return self._accuracy(self._read_scored_rows(X, groups, offset), y, sample_weight)
