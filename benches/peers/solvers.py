"""The Python peers.

Each function does, off the clock, what a careful user would do once: importing, laying out the
data and compiling. It returns the call to time, and a reader for that call's result.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from job import Array, Job, Standardised

Prepared = tuple[Callable[[], Any], Callable[[Any], Array]]


def adelie_path(job: Job) -> Prepared:
    """adelie's path, to the end of the grid."""
    import adelie

    data = Standardised(job)
    wrap = adelie.matrix.sparse if data.is_sparse else adelie.matrix.dense
    x = wrap(data.x, method="naive", n_threads=job.threads)
    is_cox = job.family == "cox"
    if is_cox:
        glm = adelie.glm.cox(np.zeros_like(job.times), job.times, job.y, tie_method=job.ties)
    else:
        glm = getattr(adelie.glm, job.family)(data.y)
    groups = np.arange(0, data.x.shape[1], job.group_size)

    def run() -> Any:
        return adelie.grpnet(
            x,
            glm,
            groups=groups,
            intercept=not is_cox,
            alpha=job.l1_share,
            lmda_path=data.lambdas,
            tol=job.tolerance,
            irls_tol=job.tolerance,
            n_threads=job.threads,
            early_exit=False,
            progress_bar=False,
        )

    return run, lambda state: data.answer(state.intercepts, state.betas)


def sklearn_path(job: Job) -> Prepared:
    """scikit-learn's coordinate descent, which uses a Gram matrix on tall data."""
    from sklearn.linear_model import enet_path

    data = Standardised(job)
    centring = {"X_offset": data.offsets, "X_scale": np.ones_like(data.offsets)}

    def run() -> Array:
        return enet_path(
            data.x,
            data.y,
            l1_ratio=job.l1_share,
            alphas=data.lambdas,
            tol=job.tolerance,
            copy_X=False,
            **(centring if data.is_sparse else {}),
        )[1]

    return run, lambda betas: data.answer(-data.offsets @ betas, betas.T)


def _lars(data: Standardised, end: float) -> tuple[Array, Array]:
    """The knots from the largest λ down to `end`, and a column of coefficients for each."""
    from sklearn.linear_model import lars_path

    # It allocates a row of coefficients for every step allowed. No path here takes this many.
    steps = 5 * min(data.x.shape)
    knots, _, betas = lars_path(
        data.x, data.y, Gram="auto", method="lasso", alpha_min=end, max_iter=steps
    )
    return knots, betas


def sklearn_lars_path(job: Job) -> Prepared:
    """scikit-learn's LARS as far as the grid goes. Interpolating to the grid is not timed."""
    from scipy.interpolate import interp1d

    data = Standardised(job)

    def read(result: tuple[Array, Array]) -> Array:
        knots, betas = result
        # A column that leaves the model keeps a rounding error in place of its zero.
        betas[np.abs(betas) < 1e-13] = 0.0
        on_grid = interp1d(knots, betas)(data.lambdas.clip(knots.min(), knots.max()))
        return data.answer(0.0, on_grid.T)

    return lambda: _lars(data, data.lambdas[-1]), read


def sklearn_lars_knots(job: Job) -> Prepared:
    """scikit-learn's LARS, through every knot."""
    data = Standardised(job)
    return lambda: _lars(data, 0.0), lambda result: np.array([len(result[0])])


def skglm_path(job: Job) -> Prepared:
    """skglm's working-set solver, for a Gaussian response."""
    from skglm import datafits, penalties
    from skglm.solvers import AndersonCD

    data = Standardised(job)
    penalty = {
        "lasso": penalties.L1(1.0),
        "elastic-net": penalties.L1_plus_L2(1.0, job.l1_share),
        "scad": penalties.SCAD(1.0, job.concavity),
        "mcp": penalties.MCPenalty(1.0, job.concavity),
    }[job.penalty]
    solver = AndersonCD(tol=job.tolerance, fit_intercept=data.is_sparse)

    def run(lambdas: Array = data.lambdas) -> Array:
        return solver.path(data.x, data.y, datafits.Quadratic(), penalty, lambdas)[1]

    def read(betas: Array) -> Array:
        if solver.fit_intercept:
            return data.answer(betas[-1], betas[:-1].T)
        return data.answer(0.0, betas.T)

    run(data.lambdas[:20])
    return run, read


def dcor_scores(job: Job) -> Prepared:
    """dcor's compiled, parallel distance correlation of every column with the response."""
    import dcor

    columns, responses = job.x.T, np.tile(job.y, (job.x.shape[1], 1))

    def run(count: int = len(columns)) -> Array:
        return dcor.rowwise(
            dcor.distance_correlation_sqr,
            columns[:count],
            responses[:count],
            compile_mode=dcor.CompileMode.COMPILE_PARALLEL,
        )

    run(2)
    return run, lambda scores: np.array([scores.mean()])


def _binding(job: Job, x: Array) -> Prepared:
    import undilute

    def run() -> Any:
        return undilute.path(x, job.y, family=job.family, lambdas=job.lambdas)

    return run, lambda _: np.empty(0)


def binding_fortran(job: Job) -> Prepared:
    """Undilute's Python package, on the layout that it borrows."""
    return _binding(job, job.x)


def binding_c(job: Job) -> Prepared:
    """Undilute's Python package, on numpy's default layout, which it must transpose."""
    return _binding(job, np.ascontiguousarray(job.x))
