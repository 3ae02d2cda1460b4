"""Reading chosen pixels of a raster, and no more of it than their windows."""

import itertools
from typing import Any

import dask
import numpy as np
import xarray as xr

from twdtw_xr.mapping.blocks import acquisition_doy
from twdtw_xr.mapping.dating import acquisition_days
from twdtw_xr.mapping.locating import Footprints
from twdtw_xr.series.arrays import to_days
from twdtw_xr.series.scale import without_fills
from twdtw_xr.warping.batch import Batch
from twdtw_xr.warping.compiling import compiled
from twdtw_xr.warping.resources import in_threads, thread_count

# A larger polygon's median is taken from this many pixels, spread over it.
MEDIAN_PIXELS = 50_000
_VALUES_AT_ONCE = 2**25


def read_pixels(data: Any, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """``data[..., rows, columns]``, reading of each chunk only the box around its pixels."""
    if not dask.is_dask_collection(data) or not rows.size:
        return np.asarray(data[..., :0, 0] if not rows.size else data[..., rows, columns])
    down, across = (
        np.repeat(np.arange(len(chunks)), chunks)[index]
        for chunks, index in zip(data.chunks[-2:], (rows, columns), strict=True)
    )
    chunk = down * len(data.chunks[-1]) + across
    order = np.argsort(chunk, kind="stable")
    groups, picks = np.split(order, np.flatnonzero(np.diff(chunk[order])) + 1), []
    for group in groups:
        y, x = rows[group], columns[group]
        box = data[..., y.min() : y.max() + 1, x.min() : x.max() + 1]
        pick = _Pick(y - y.min(), x - x.min())
        name, chunks = f"pick-{box.name}-{id(pick)}", (*box.chunks[:-2], 1, len(group))
        picks.append(box.map_blocks(pick, chunks=chunks, meta=box._meta, name=name))
    out = np.empty((*data.shape[:-2], len(rows)), data.dtype)
    for group, values in zip(groups, dask.compute(*picks), strict=True):
        out[..., group] = values[..., 0, :]
    return out


def pixel_series(cube: xr.DataArray, rows: np.ndarray, columns: np.ndarray) -> Batch:
    """Pixels of `as_cube` output, with its time steps as they come."""
    values = without_fills(read_pixels(cube.data, rows, columns).astype(np.float32, copy=False))
    days, doy = to_days(cube["time"]), acquisition_doy(cube)
    if doy is not None:
        days = acquisition_days(read_pixels(doy, rows, columns)[:, 0], days)
    return Batch(values, days)


def median_series(cube: xr.DataArray, footprints: Footprints, features: np.ndarray) -> Batch:
    """Each feature's median on each time step, reading down the raster in bounded memory."""
    dates, bands = cube.shape[:2]
    own_days = acquisition_doy(cube) is not None
    out = np.empty((dates, bands + own_days, len(features)), np.float32)
    order = np.argsort(footprints.row[np.searchsorted(footprints.feature, features)], kind="stable")
    counts = footprints.counts[features[order]].clip(max=MEDIAN_PIXELS)
    portions = counts.cumsum() * dates * bands // _VALUES_AT_ONCE
    for portion in np.split(np.arange(len(order)), np.flatnonzero(np.diff(portions)) + 1):
        _, rows, columns = footprints.pixels(features[order[portion]], MEDIAN_PIXELS)
        batch = pixel_series(cube, rows, columns)
        values = batch.values
        if own_days:
            days = np.where(batch.observed, batch.days, np.nan)[:, None]
            values = np.concatenate([values, days], axis=1, dtype=np.float32)
        out[:, :, order[portion]] = _group_medians(values, counts[portion])
    days = to_days(cube["time"])
    if own_days:
        days = np.where(np.isnan(out[:, -1]), days[:, None], out[:, -1].round()).astype(np.int32)
    return Batch(out[:, :bands], days)


class _Pick:
    def __init__(self, rows: np.ndarray, columns: np.ndarray) -> None:
        self.rows, self.columns = rows, columns

    def __call__(self, block: np.ndarray) -> np.ndarray:
        return block[..., self.rows[None], self.columns[None]]


def _group_medians(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    flat = np.ascontiguousarray(values).reshape(-1, values.shape[-1])
    out = np.empty((len(flat), len(counts)), np.float32)
    cuts = np.linspace(0, len(flat), thread_count() + 1).astype(int)
    parts = [slice(*pair) for pair in itertools.pairwise(cuts)]
    in_threads(lambda part: _medians(flat[part], counts, out[part]), parts)
    return out.reshape(*values.shape[:-1], -1)


@compiled
def _medians(values: np.ndarray, counts: np.ndarray, out: np.ndarray) -> None:
    valid = np.empty(counts.max(), np.float32)
    for row in range(len(values)):
        start = 0
        for group in range(len(counts)):
            found = 0
            for value in values[row, start : start + counts[group]]:
                valid[found] = value
                found += np.isfinite(value)
            out[row, group] = np.median(valid[:found]) if found else np.nan
            start += counts[group]
