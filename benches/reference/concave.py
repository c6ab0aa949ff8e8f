"""Write skglm's SCAD and MCP paths for the data in glmnet.json.

Run from the repository's root: python benches/reference/concave.py
"""

import json
from pathlib import Path

import numpy as np
from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

FOLDER = Path("crates/undilute/tests/data")
LAMBDAS = [0.5**power for power in range(1, 9)]


def main() -> None:
    """Fit each penalty at each strength, and write the coefficients."""
    data = json.loads((FOLDER / "glmnet.json").read_text())["data"]
    x = np.column_stack([data[f"x{column}"] for column in range(1, 9)])
    mean, sd = x.mean(axis=0), x.std(axis=0)
    solver = solvers.AndersonCD(tol=1e-12, ws_strategy="fixpoint")
    cases = []
    # A concavity this large keeps the objective convex, so that there is one answer.
    for name, penalty in [("mcp", penalties.MCPenalty), ("scad", penalties.SCAD)]:
        path = []
        for strength in LAMBDAS:
            model = GeneralizedLinearEstimator(datafits.Quadratic(), penalty(strength, 8.0), solver)
            model.fit((x - mean) / sd, np.array(data["gaussian"]))
            beta = model.coef_ / sd
            path.append([model.intercept_ - beta @ mean, *beta])
        options = {"family": "gaussian", "penalty": name, "concavity": 8, "lambda": LAMBDAS}
        cases.append({"options": options, "path": path})
    (FOLDER / "skglm.json").write_text(json.dumps(cases) + "\n")


if __name__ == "__main__":
    main()
