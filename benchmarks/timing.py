"""What the suites share: clocks, verdicts and simulated scenes."""

import os
import platform
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import dask
import pandas as pd
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "sample_rasters"))
import simulate  # noqa: E402, F401

COMMAND = [sys.executable, "-m", "twdtw_xr"]


def machine():
    from twdtw_xr.warping.lanes import REGISTER

    listing = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    name = name[1] if name else platform.processor()
    return f"{name}, {os.cpu_count()} cores, {32 * REGISTER}-bit vectors"


def seconds(call, repeats=3, warm=True):
    """The least wall time; a first call, which may compile, is not counted."""
    if warm:
        call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def one_core():
    with dask.config.set(num_workers=1), threadpool_limits(1):
        yield


def report(what, value, unit="x", at_least=None, at_most=None, detail=""):
    verdict = ""
    if at_least is not None:
        verdict = f"target >= {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"target <= {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    print(f"{what:58}{value:8.2f} {unit:4}{verdict:24}{detail}", flush=True)


def process(command, **options):
    """Wall seconds and peak GB of a fresh process."""
    # Started by a small go-between, since a child's peak starts at its parent's size.
    watch = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    words = [sys.executable, "-c", watch, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(done.stderr)
    wall, peak = map(float, done.stdout.split())
    return wall, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def zeit(cube, patterns, jobs):
    """The peer's result for the same job."""
    import zeit as _  # noqa: F401  (registers .zeit)

    named = {one["label"].item(): pd.Series(one.data, one["time"].data) for one in patterns}
    return cube.zeit.twdtw(named, steepness=0.1, midpoint=50, cycle="year", n_jobs=jobs)
