"""A Sentinel-2 tile, 10,980 pixels a side, through the command on two threads

The dates are links to a few simulated files, to save disk.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from timing import COMMAND, process, report, seconds, simulate

import twdtw_xr as tw

SIDE, FILES = 10_980, 12


def save_files(scene, folder, empty=False):
    folder.mkdir()
    profile = {"height": SIDE, "width": SIDE, "count": 1, "dtype": "int16", "nodata": -32768}
    profile |= {"crs": scene.cube.rio.crs, "transform": scene.cube.rio.transform()}
    profile |= {"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "deflate"}
    for number, image in enumerate(scene.cube.data):
        stored = np.nan_to_num(image * (np.nan if empty else 1e4), nan=-32768).astype(np.int16)
        path = folder / f"{number}.tif"
        with rasterio.open(path, "w", predictor=2, zlevel=1, num_threads=2, **profile) as file:
            file.scales = [1e-4]
            file.write(np.tile(stored, (10, 10)), 1)


def link_dates(files, dates, folder):
    folder.mkdir()
    for number, date in enumerate(dates.strftime("%Y-%m-%d")):
        os.link(files / f"{number * FILES // len(dates)}.tif", folder / f"NDVI_{date}.tif")
    return folder


def classify(cube, scratch, *options):
    out = ["-o", scratch / "map", "--overwrite", "--workers", 2]
    return process([*COMMAND, "classify", cube, *options, *out])


def run():
    with tempfile.TemporaryDirectory() as name:
        scratch, scene = Path(name), simulate.simulate(SIDE // 10, dates=FILES, seed=1)
        save_files(scene, scratch / "files")
        scene.train.to_file(scratch / "train.gpkg")
        scene.validation.to_file(scratch / "validation.gpkg")
        tw.write_series(simulate.simulate(32).patterns, scratch / "patterns.csv")
        sources = {"patterns": scratch / "patterns.csv", "samples": scratch / "train.gpkg"}
        for count in (73, 23):
            dates = simulate.simulate(32, dates=count).cube.indexes["time"]
            cube = link_dates(scratch / "files", dates, scratch / f"cube{count}")
            for kind in ("samples", "patterns"):
                wall, peak = classify(cube, scratch, f"--{kind}", sources[kind])
                report(
                    f"{count} dates, --{kind}: peak memory", peak, "GB", None, 1.5, f"{wall:.0f} s"
                )
        assessing(scratch)

        patterns = ["--patterns", sources["patterns"]]
        left, bottom, right, top = tw.open_cube(cube).rio.bounds()
        tenth = f"{left},{top - (top - bottom) / 10},{right},{top}"
        small, low = classify(cube, scratch, *patterns, "--bounds", tenth)
        report("ten times the area: time", wall / small, detail=f"from {small:.1f} s")
        report("ten times the area: memory", peak / low, detail=f"from {low:.2f} GB")
        save_files(scene, scratch / "empty", empty=True)
        nothing = classify(
            link_dates(scratch / "empty", dates, scratch / "void"), scratch, *patterns
        )
        report(
            "a tile of nodata: share of the time", nothing[0] / wall, detail=f"{nothing[0]:.0f} s"
        )
    growth()


def assessing(scratch):
    def read():
        with rasterio.open(scratch / "map" / "classification.tif") as file:
            file.read(1)

    points = tw.read_features(scratch / "validation.gpkg")
    ours, floor = seconds(lambda: tw.assess(tw.open_result(scratch / "map"), points)), seconds(read)
    report("assess, against reading the map", ours / floor, at_most=2, detail=f"{ours:.2f} s")
    code = "import sys, twdtw_xr as tw; tw.assess(tw.open_result(sys.argv[1]), sys.argv[2])"
    peak = process([sys.executable, "-c", code, scratch / "map", scratch / "validation.gpkg"])[1]
    report("assess: peak memory", peak, "GB", at_most=1)
    wall, peak = process(
        [*COMMAND, "assess", scratch / "map", "--samples", scratch / "validation.gpkg"]
    )
    report("the assess command, with its report: peak memory", peak, "GB", None, 1, f"{wall:.1f} s")


def growth():
    usual = simulate.simulate(700, dates=22, seed=1)
    dense, patterns = simulate.simulate(700, dates=220, seed=1).cube, usual.patterns
    base = seconds(lambda: usual.cube.twdtw.classify(patterns))
    report("ten times the dates: time", seconds(lambda: dense.twdtw.classify(patterns)) / base)
    many = patterns[np.tile(np.arange(5), 10)]
    report("ten times the patterns: time", seconds(lambda: usual.cube.twdtw.classify(many)) / base)
