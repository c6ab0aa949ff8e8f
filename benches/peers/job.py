"""One problem, as `cargo xtask bench` describes it in a request and a folder of raw arrays."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[np.float64]
Matrix = Array | sparse.csc_matrix


@dataclass
class Job:
    """The data and settings. `x` is in Fortran order, or in compressed columns."""

    x: Matrix
    y: Array
    times: Array
    lambdas: Array
    family: str
    penalty: str
    ties: str
    group_size: int
    l1_share: float
    concavity: float
    tolerance: float
    threads: int

    @staticmethod
    def load(request: dict[str, str]) -> "Job":
        """Reads the arrays that a request points to."""
        folder = Path(request["folder"])
        y, values = np.fromfile(folder / "y"), np.fromfile(folder / "x")
        shape = (len(y), int(request["cols"]))
        if request["storage"] == "sparse":
            rows, starts = (
                np.fromfile(folder / name).astype(np.int32) for name in ("rows", "starts")
            )
            x = sparse.csc_matrix((values, rows, starts), shape=shape)
        else:
            x = values.reshape(shape, order="F")
        return Job(
            x=x,
            y=y,
            times=np.fromfile(folder / "times"),
            lambdas=np.fromfile(folder / "lambdas"),
            family=request["family"],
            penalty=request["penalty"],
            ties=request["ties"],
            group_size=int(request["group_size"]),
            l1_share=float(request["l1_share"]),
            concavity=float(request["concavity"]),
            tolerance=float(request["tolerance"]),
            threads=int(request["threads"]),
        )


class Standardised:
    """The job in standard units, for solvers that leave standardising to their caller.

    A Gaussian response is scaled too, which gives the elastic net glmnet's meaning.
    A sparse matrix is not centred: `offsets` holds the column means that remain.
    Each group of columns is made orthonormal, which gives the group lasso grpreg's meaning.
    """

    def __init__(self, job: Job) -> None:
        self.is_sparse = sparse.issparse(job.x)
        means = np.asarray(job.x.mean(axis=0)).ravel()
        if self.is_sparse:
            squares = np.asarray(job.x.power(2).mean(axis=0)).ravel()
            sds = np.sqrt(squares - means**2)
        else:
            sds = job.x.std(axis=0)
        self._scales = np.where(sds > 0, sds, 1.0)
        if self.is_sparse:
            self._centres = np.zeros_like(means)
            self.x = (job.x @ sparse.diags(1 / self._scales)).tocsc().sorted_indices()
        else:
            self._centres = means
            self.x = np.asfortranarray((job.x - means) / self._scales)
        self.offsets = (means - self._centres) / self._scales

        # Takes a row of coefficients from these columns to the job's.
        self._to_job = sparse.diags(1 / self._scales)
        if job.group_size > 1:
            groups = np.hsplit(self.x, self.x.shape[1] // job.group_size)
            factors = (np.linalg.cholesky(group.T @ group / len(group)) for group in groups)
            whitening = sparse.block_diag([np.linalg.inv(factor) for factor in factors])
            self.x = np.asfortranarray(self.x @ whitening.T)
            self._to_job = whitening @ self._to_job

        gaussian = job.family == "gaussian"
        self._shift, self._unit = (job.y.mean(), job.y.std()) if gaussian else (0, 1)
        self.y = (job.y - self._shift) / self._unit
        self.lambdas = job.lambdas / self._unit

    def answer(self, intercepts: Array | float, betas: Matrix) -> Array:
        """A path, one row of `betas` a point, as (point, column, value) in the job's units.

        The intercept is column -1.
        """
        betas = sparse.coo_matrix(betas @ (self._unit * self._to_job))
        intercepts = self._shift + self._unit * intercepts - betas @ self._centres
        points = np.arange(len(intercepts))
        return np.vstack(
            [
                np.column_stack([points, np.full_like(points, -1), intercepts]),
                np.column_stack([betas.row, betas.col, betas.data]),
            ]
        )
