"""Linear mixed models, with a penalty on the fixed effects."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.base import RegressorMixin

from ._base import LinearModel
from ._checks import read_response
from ._columns import Floats, labels
from ._data import Columns, Data
from ._parameters import Selection
from ._path import add_roles
from ._undilute import DEFAULTS, Model


@dataclass(kw_only=True, eq=False, repr=False)
class MixedRegressor(Selection, RegressorMixin, LinearModel):
    """A sparse regression for repeated measures, with a random intercept for each subject.

    It has the parameters and attributes of `SparseRegressor` that apply to it, and these.

    Parameters
    ----------
    group : str or int, optional
        The column of X that names each row's subject, unless `fit` is given `groups`.
    random_slopes : columns, optional
        Columns with a random slope. They are also unpenalised predictors.
    reml : bool
        Whether variances are estimated by REML instead of maximum likelihood.

    Attributes
    ----------
    residual_variance_ : float
        The variance of the noise.
    random_covariance_ : ndarray
        The covariance of a subject's random effects, intercept first.
    subjects_, random_effects_
        Each subject's label as text, and a row of its predicted effects.
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    __metadata_request__predict: ClassVar = {"groups": True}
    __metadata_request__score: ClassVar = {"groups": True}

    group: str | int | None = None
    random_slopes: Columns | None = None
    reml: bool = DEFAULTS["reml"]

    def fit(
        self, X: Any, y: Any, groups: Any = None, offset: Any = None, fold_ids: Any = None
    ) -> "MixedRegressor":
        """Fit. `groups` names each row's subject, and the rest are as for `SparseRegressor`."""
        data = self._begin_fit(X)
        response = data.add("y", read_response(y))
        if (groups is None) == (self.group is None):
            raise ValueError(
                "name the subjects once: set group to a column of X, or pass groups. "
                "Cross-validation keeps groups for its splitter, unless metadata routing is enabled"
            )
        roles = add_roles(data, None, offset, groups, fold_ids)
        self._fit(data, response, roles | {"family": "gaussian"})
        return self

    def predict(self, X: Any, groups: Any = None, offset: Any = None) -> Floats:
        """The mean response, with the random effects of each subject who is named and known."""
        return self._predict(self._read_subjects(X, groups, offset), exact=False)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, offset: Any = None
    ) -> float:
        """R². If the fit leaves out incomplete rows, so does this.

        `groups` is ignored if a column of X names the subjects.
        """
        data = self._read_subjects(X, groups if self.group is None else None, offset)
        return self._r_squared(data, y, sample_weight)

    def get_metadata_routing(self) -> Any:
        """What the methods ask for. If X names the subjects, `groups` is the splitter's alone."""
        requests = super().get_metadata_routing()
        if self.group is not None:
            for method in (requests.fit, requests.predict, requests.score):
                method.add_request(param="groups", alias=False)
        return requests

    def _can_model_blanks(self) -> bool:
        return False

    def _read_subjects(self, X: Any, groups: Any, offset: Any) -> Data:
        data = self._read_new_rows(X, offset)
        if groups is not None and self._model.group is not None:
            data.roles.append((self._model.group, labels(groups, "groups")))
        return data

    def _adopt(self, model: Model) -> None:
        if model.group is None:
            raise ValueError("this is not a mixed model, so load it with another estimator")
