"""Times the Python peers for `cargo xtask bench`. `xtask/src/bench/worker.rs` has the protocol."""

import sys
import time
from pathlib import Path

import numpy as np
import solvers
from job import Job


def serve() -> None:
    """Answers each line of standard input."""
    for line in sys.stdin:
        command, *fields = line.rstrip("\n").split("\t")
        start = time.perf_counter()
        if command == "prepare":
            request = dict(field.split("=", 1) for field in fields)
            run, read = getattr(solvers, request["solver"])(Job.load(request))
        elif command == "run":
            result = run()
        else:
            read(result).astype(np.float64).tofile(Path(request["folder"], "answer"))
        print("done", time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    serve()
