import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
import xarray as xr
from simulate import simulate

import twdtw_xr as tw


def test_the_committed_sample_is_small_and_comes_from_the_generator(sample_rasters):
    scene, images = simulate(), []
    for path in sorted((sample_rasters / "ndvi").iterdir()):
        with rasterio.open(path) as file:
            assert (file.crs, file.transform) == (scene.cube.rio.crs, scene.cube.rio.transform())
            images.append((file.read(1, masked=True) * file.scales[0]).filled(np.nan))
    # Rounding on another machine may move a pixel across the edge of a field or cloud.
    assert np.isclose(images, scene.cube, atol=1e-4, equal_nan=True).mean() > 0.999
    assert np.isnan(images).mean() == pytest.approx(0.2, abs=0.01)
    patterns = tw.read_patterns(sample_rasters / "patterns.csv")
    xr.testing.assert_allclose(patterns.drop_vars("pattern"), scene.patterns, atol=1e-4)
    files = [path for path in sample_rasters.rglob("*.*") if path.suffix != ".pyc"]
    assert sum(path.stat().st_size for path in files) < 3e6


@pytest.mark.parametrize("size", [32, (50, 120), 200])
def test_fields_and_points_agree_with_the_true_map(size):
    scene = simulate(size, dates=6, seed=3, gaps=0)
    assert scene.cube.notnull().all()
    assert scene.patterns.shape == (5, 6)
    assert scene.fields.area.sum() == pytest.approx(scene.truth.size * 100)
    visited = []
    for points in (scene.train, scene.validation):
        x, y = (xr.DataArray(axis) for axis in shapely.get_coordinates(points.geometry).T)
        assert scene.labels[scene.truth.sel(x=x, y=y) - 1].tolist() == points["label"].tolist()
        assert set(points["label"]) == set(scene.labels)
        visited.extend(gpd.sjoin(points, scene.fields)["field"])
    assert len(set(visited)) == len(scene.train) + len(scene.validation)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_scene_needs_both_time_and_warping(seed):
    scene = simulate(seed=seed, gaps=0)
    twdtw, dtw, euclidean = (
        (scene.cube.twdtw.classify(scene.patterns, measure=measure).classification == scene.truth)
        .mean()
        .item()
        for measure in (tw.TWDTW(), tw.DTW(), tw.DTW(window=1))
    )
    assert twdtw > 0.9
    assert dtw < twdtw - 0.15
    assert euclidean < twdtw - 0.03
