"""Variable selection with noisy covariates, missing responses and repeated measures."""

from ._cox import CoxRegressor
from ._deming import DemingRegressor
from ._estimators import SparseClassifier, SparseRegressor
from ._mixed import MixedClassifier, MixedRegressor
from ._notes import FitNote
from ._path import Path, path
from ._screening import Screener, distance_correlation
from ._undilute import VERSION

__version__ = VERSION
__all__ = [
    "CoxRegressor",
    "DemingRegressor",
    "FitNote",
    "MixedClassifier",
    "MixedRegressor",
    "Path",
    "Screener",
    "SparseClassifier",
    "SparseRegressor",
    "distance_correlation",
    "path",
]
