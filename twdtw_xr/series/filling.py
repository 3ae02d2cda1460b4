"""Series of any dates, gap-filled onto one grid of days."""

import numpy as np

from twdtw_xr.warping.batch import Batch, References
from twdtw_xr.warping.compiling import compiled


def on_grid(batch: Batch, grid: np.ndarray, origins: np.ndarray | int = 0) -> np.ndarray:
    """Interpolate linearly at ``origins + grid``, holding the ends: ``(grid, band, series)``.

    ``origins`` is one day or one per series. A series with no observation stays NaN.
    """
    out = np.empty((len(grid), *batch.values.shape[1:]), batch.values.dtype)
    days = np.ascontiguousarray(batch.days, np.int32).reshape(len(batch.days), -1)
    origins = np.broadcast_to(origins, batch.size).astype(float)
    _interpolate(np.ascontiguousarray(batch.values), days, np.array(grid, float), origins, out)
    return out


def typical_step(series: References) -> float:
    """The median number of days from one observation to the next; 16 if there is no next."""
    steps = np.diff(series.days)[np.diff(series.owners) == 0]
    return float(np.median(steps)) if steps.size else 16.0


def equal_lengths(series: References) -> References:
    """Resample the shorter series, evenly in time, to as many points as the longest has."""
    length = series.lengths.max()
    if (series.lengths == length).all():
        return series
    values, days = (np.split(flat, series.starts[1:-1]) for flat in series[:2])
    for r in np.flatnonzero(series.lengths < length):
        grid = np.linspace(days[r][0], days[r][-1], length)
        values[r] = on_grid(Batch(values[r][..., None], days[r]), grid)[..., 0]
        days[r] = grid.round()
    return References.joined(values, days)


@compiled
def _interpolate(
    values: np.ndarray, days: np.ndarray, grid: np.ndarray, origins: np.ndarray, out: np.ndarray
) -> None:
    dates, bands, size = values.shape
    kept, when = np.empty(dates, np.uint32), np.empty(dates)
    for s in range(size):
        count, column = 0, s if days.shape[1] > 1 else 0
        for j in range(dates):
            observed = True
            for band in range(bands):
                observed &= not np.isnan(values[j, band, s])
            kept[count], when[count] = j, days[j, column] - origins[s]
            count += observed
        after = 0
        for g in range(len(grid)):
            while after < count and when[after] <= grid[g]:
                after += 1
            left, right = after - (after > 0), after - (after == count and after > 0)
            share = (grid[g] - when[left]) / (when[right] - when[left]) if left != right else 0.0
            for band in range(bands):
                a, b = values[kept[left], band, s], values[kept[right], band, s]
                out[g, band, s] = a + share * (b - a) if count else np.nan
