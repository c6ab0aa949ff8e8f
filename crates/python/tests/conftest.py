import json
import os
import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest

matplotlib.use("agg")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session")
def command(root):
    """Runs the `undilute` command, which is the reference for every number, and reads its JSON."""
    program = os.environ.get("UNDILUTE_COMMAND", root / "target/release/undilute")

    def run(*arguments):
        done = subprocess.run([program, *map(str, arguments), "--json"], capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def xy():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(150, 6))
    return X, 2 * X[:, 0] - X[:, 3] + rng.normal(size=150)


@pytest.fixture
def table(xy):
    """The predictors a to f, with several responses and a column for each other role."""
    (X, y), rng = xy, np.random.default_rng(2)
    return pd.DataFrame(X, columns=list("abcdef")).assign(
        y=y,
        sick=np.where(y > 0, "yes", "no"),
        count=rng.poisson(np.exp(0.3 * y)),
        weight=rng.uniform(0.5, 2, 150),
        shift=rng.normal(0, 0.1, 150),
        fold=np.arange(150) % 4,
        site=rng.choice(["east", "north", "west"], 150),
        again=X[:, 0] + rng.normal(0, 0.3, 150),
    )


@pytest.fixture
def csv(table, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"
