"""The command on the sample, against importing the libraries that it uses"""

import os
import sys
import tempfile

from timing import COMMAND, ROOT, process, report

SAMPLE = ROOT / "sample_rasters"
LIBRARIES = "click, dask.array, geopandas, matplotlib.pyplot, numba, rich.progress, rioxarray"


def least(command, **options):
    return min(process(command, **options)[0] for _ in range(5))


def run():
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"NUMBA_CACHE_DIR": scratch}
        for source, libraries in [
            (["--samples", SAMPLE / "train.gpkg"], f"{LIBRARIES}, sklearn.base"),
            (["--patterns", SAMPLE / "patterns.csv"], LIBRARIES),
        ]:
            command = [*COMMAND, "classify", SAMPLE / "ndvi", *source, "-o", scratch, "--overwrite"]
            first, ours = process(command, env=environment)[0], least(command, env=environment)
            floor = least([sys.executable, "-c", f"import {libraries}"])
            times = f"{ours:.2f} s against {floor:.2f} s; {first:.1f} s when compiling"
            report(f"classify {source[0]}", ours / floor, at_most=2, detail=times)
    report("--help", least([*COMMAND, "--help"]), "s")
