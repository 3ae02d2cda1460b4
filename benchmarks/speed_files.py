"""Files to GeoTIFFs on all cores: 4096 x 4096 pixels, 23 dates, five patterns

The floor decodes the same inputs and encodes the same outputs with rasterio, and nothing else.
"""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import rasterio
import rioxarray
import xarray as xr
from rasterio.windows import Window
from timing import report, seconds, simulate, zeit

import twdtw_xr as tw

TILED = {"tiled": True, "blockxsize": 512, "blockysize": 512}
LAYOUTS = {
    "a file per date, tiled, int16": (False, "int16", TILED),
    "a file per date, striped, int16": (False, "int16", {}),
    "a file per date, tiled, float32": (False, "float32", TILED),
    "a stack, tiled, int16": (True, "int16", TILED | {"interleave": "band"}),
    "a stack, striped, by pixel, float32": (True, "float32", {"interleave": "pixel"}),
}


def save(cube, folder, stacked, dtype, options):
    folder.mkdir()
    whole = dtype == "int16"
    profile = {"height": cube.shape[1], "width": cube.shape[2], "dtype": dtype, **options}
    profile |= {"crs": cube.rio.crs, "transform": cube.rio.transform(), "num_threads": "all_cpus"}
    profile |= {"compress": "deflate", "predictor": 2 if whole else 3, "bigtiff": "if_safer"}
    for part in [cube] if stacked else [cube[t : t + 1] for t in range(len(cube))]:
        names = tuple(part.indexes["time"].strftime("NDVI_%Y-%m-%d"))
        path, nodata = (
            folder / f"{'stack' if stacked else names[0]}.tif",
            -32768 if whole else np.nan,
        )
        with rasterio.open(path, "w", count=len(part), nodata=nodata, **profile) as file:
            file.descriptions, file.scales = names, [1e-4 if whole else 1] * len(part)
            file.write(
                np.nan_to_num(part.data * 1e4, nan=nodata).astype(dtype) if whole else part.data
            )


def decode(folder):
    def read(job):
        with rasterio.open(job[0]) as file:
            file.read(window=Window(0, job[1], file.width, 512))

    with ThreadPoolExecutor(os.cpu_count()) as pool, rasterio.Env(GDAL_CACHEMAX=2**25):
        list(
            pool.map(
                read, [(path, top) for path in folder.iterdir() for top in range(0, 4096, 512)]
            )
        )


def encode(layers, folder):
    for name, (profile, values) in layers.items():
        with rasterio.open(folder / name, "w", **profile, zlevel=1, num_threads="all_cpus") as file:
            file.write(values)


def as_written(folder):
    layers = {}
    for path in folder.glob("*.tif"):
        with rasterio.open(path) as file:
            predictor = int(file.tags(ns="IMAGE_STRUCTURE").get("PREDICTOR", 1))
            layers[path.name] = (file.profile | {"predictor": predictor}, file.read())
    return layers


def with_zeit(scene, folder, out):
    images = [
        rioxarray.open_rasterio(path, mask_and_scale=True) for path in sorted(folder.iterdir())
    ]
    cube = xr.concat([image[0] for image in images], scene.cube["time"]).drop_vars("band")
    found = zeit(cube, scene.patterns, os.cpu_count())
    for name, values in [("label", found["label"]), ("distances", found["distances"].astype("f4"))]:
        values.rio.to_raster(out / f"{name}.tif", compress="deflate", zlevel=1, tiled=True)


def run():
    scene = simulate.simulate(4096, seed=1)
    for number, (name, layout) in enumerate(LAYOUTS.items()):
        with tempfile.TemporaryDirectory() as scratch:
            measure(scene, Path(scratch), name, layout, with_peer=number == 0)


def measure(scene, scratch, name, layout, with_peer):
    folder, out = scratch / "cube", scratch / "map"
    save(scene.cube, folder, *layout)

    def job():
        shutil.rmtree(out, ignore_errors=True)
        tw.open_cube(folder).twdtw.classify(scene.patterns).twdtw.to_geotiff(out)

    job()
    layers = as_written(out)
    steps = (job, lambda: decode(folder), lambda: encode(layers, scratch))
    # In turns, so that a slow spell of the machine falls on both sides.
    ours, reading, writing = np.min(
        [[seconds(s, 1, warm=False) for s in steps] for _ in range(4)], 0
    )
    times = f"{ours:.2f} s against {reading:.2f} + {writing:.2f} s"
    report(f"{name}: of the floor", ours / (reading + writing), at_most=1.5, detail=times)
    if with_peer:
        peer = seconds(lambda: with_zeit(scene, folder, scratch), 1, warm=False)
        report("  faster than zeit-cdts on that job", peer / ours, detail=f"{peer:.1f} s")
