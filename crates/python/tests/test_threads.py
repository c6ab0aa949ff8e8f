"""A fit shares the process with signals, threads and forks."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from undilute import SparseRegressor, path

pytestmark = pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX")


def test_ctrl_c_reaches_a_running_fit():
    """Another thread sends signals, so they are handled within one call only if it has no GIL."""
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(400, 4000)))
    done, places = threading.Event(), []

    def press():
        while not done.wait(0.02):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def handle(_, frame):
        places.append(frame.f_code)
        if places[-3:] == [path.__code__] * 3 and not done.is_set():
            done.set()
            raise KeyboardInterrupt

    usual, presser = signal.signal(signal.SIGINT, handle), threading.Thread(target=press)
    presser.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            path(X[:, 1:], X[:, 0], lambdas=np.geomspace(0.2, 1e-3, 10_000), tune="cv-min")
    finally:
        done.set()
        presser.join()
        signal.signal(signal.SIGINT, usual)


def coefficients(data):
    return SparseRegressor().fit(*data).coef_


def test_threads_may_share_data(xy):
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(coefficients, [xy] * 8)), [coefficients(xy)] * 8)


def test_a_forked_child_can_fit(xy):
    expected = coefficients(xy)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(coefficients, [xy]).get(timeout=120), expected)


COUNT_THREADS = """
import os, joblib, numpy as np, undilute

def started():
    X = np.random.default_rng(0).normal(size=(20, 3))
    before = len(os.listdir("/proc/self/task"))
    undilute.path(X[:, 1:], X[:, 0])
    return len(os.listdir("/proc/self/task")) - before

def in_workers(**config):
    with joblib.parallel_config("loky", **config):
        return max(joblib.Parallel()(joblib.delayed(started)() for _ in range(2)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads through /proc")
@pytest.mark.parametrize(
    ("variables", "call", "threads"),
    [
        ({}, "in_workers(n_jobs=-1)", 1),
        ({}, "in_workers(n_jobs=2, inner_max_num_threads=3)", 3),
        ({"RAYON_NUM_THREADS": "5"}, "in_workers(n_jobs=2)", 5),
        ({"OMP_NUM_THREADS": "3,1"}, "started()", 3),
    ],
)
def test_limits_on_threads(variables, call, threads):
    others = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    program = [sys.executable, "-c", f"{COUNT_THREADS}\nprint({call})"]
    assert int(subprocess.check_output(program, env=others | variables)) == threads
