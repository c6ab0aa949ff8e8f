"""The parameters that estimators share. A dataclass's signature is one that scikit-learn reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from ._coding import Coding
from ._data import Columns
from ._undilute import DEFAULTS

Column: TypeAlias = str | int
ByColumn: TypeAlias = ArrayLike | Mapping[Any, float]


@dataclass(kw_only=True, eq=False, repr=False)
class Selection(Coding):
    """The terms, their error, the penalty and its tuning. None leaves the choice to the engine."""

    formula: str | None = None
    predictors: Columns | None = None
    exclude: Columns | None = None
    log: Columns | None = None
    log1p: Columns | None = None
    reference: Mapping[Any, Any] | None = None
    column_groups: Mapping[str, Columns] | None = None
    offset: Column | None = None
    screen: int | None = None
    drop_incomplete: bool = DEFAULTS["drop_incomplete"]
    missing: str | None = None
    intercept: bool = DEFAULTS["intercept"]

    error_variance: ByColumn | None = None
    reliability: ByColumn | None = None
    error_free: Columns | None = None
    error_covariance: ArrayLike | None = None
    replicates: Mapping[str, Columns] | None = None
    replicate_suffixes: Sequence[str] | Sequence[Sequence[str]] | None = None
    replicates_by: Column | None = None
    error_sd: Mapping[Any, Column] | None = None
    misclassified: Mapping[Any, Sequence[float]] | None = None
    auxiliary: Columns | None = None

    penalty: str | None = DEFAULTS["penalty"]
    alpha: float | None = None
    concavity: float | None = None
    gamma: ArrayLike | None = None
    initial: str | Sequence[str] | None = None
    penalty_factors: ByColumn | None = None
    unpenalized: Columns | None = None
    standardize: bool = DEFAULTS["standardize"]
    lambdas: ArrayLike | None = None
    tolerance: float = DEFAULTS["tolerance"]

    tune: str | None = None
    refit: bool | None = None
    folds: int | None = None
    seed: int = DEFAULTS["seed"]

    per: str | Mapping[Any, float | str] | None = None
    validate: bool | int = False


@dataclass(kw_only=True, eq=False, repr=False)
class IndependentRows(Selection):
    """What a mixed model lacks: weights, a survey design, radii, LARS, the pivot."""

    weights: Column | None = None
    frequency: Column | None = None
    cluster: Column | None = None
    design_strata: Column | None = None

    radius: ArrayLike | None = None
    start: str = DEFAULTS["start"]
    solver: str = DEFAULTS["solver"]
    pivot_c: float = DEFAULTS["pivot_c"]
    pivot_alpha: float = DEFAULTS["pivot_alpha"]
