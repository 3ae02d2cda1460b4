"""The learned model's recipe: which views and windows of the season it compares, and with what."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twdtw_xr.models.dense import from_tiles
from twdtw_xr.models.similarities import Similarities, Views
from twdtw_xr.models.training import choose
from twdtw_xr.series.filling import typical_step
from twdtw_xr.warping.batch import References
from twdtw_xr.warping.measures import TWDTW

# Every view is scaled to NDVI's usual spread, for which the time weight was made.
SPREAD = 0.2
_STEPS = (8, 36)  # the fewest and most points of a view
_LONGEST_STEP = 16


class Recipe(NamedTuple):
    """One view of the season, and the windows on it."""

    stride: int  # steps from one row to the next
    slope: bool
    squash: float
    windows: int  # how many, overlapping by half
    reach: float  # days by which a date may be warped
    share: float  # of the references


# The first must be the values over the whole season: the map's distances come from it.
RECIPES = [
    Recipe(1, False, 0, 1, 16, 0.2),
    Recipe(1, False, 0, 5, 16, 0.25),
    Recipe(1, True, 3, 1, 16, 0.15),
    Recipe(1, True, 3, 5, 16, 0.2),
    Recipe(2, False, 0, 1, 64, 0.2),
]


def season_grid(series: References, length: int) -> np.ndarray:
    """Days from the season's start, as close together as the samples' own, or closer."""
    step = min(typical_step(series), _LONGEST_STEP)
    return np.linspace(0, length, np.clip(round(length / step) + 1, _STEPS[0], 4 * _STEPS[1]))


def design(
    values: np.ndarray,
    grid: np.ndarray,
    classes: np.ndarray,
    measure: TWDTW,
    count: int,
    rng: np.random.Generator,
) -> tuple[Views, Similarities, np.ndarray]:
    """Views and references for ``(grid, band, series)``; also the first window's classes."""
    usual = values[..., rng.permutation(len(classes))[:256]]
    filters, scales, windows, weights, chosen, start = [], [], [], [], [], 0
    for recipe in RECIPES:
        own = _filters(len(grid), recipe)
        rows, step = len(own), np.ptp(own @ grid if not recipe.slope else grid) / (len(own) - 1)
        viewed = np.tensordot(own, usual, 1)
        spread = viewed.std(axis=(0, 2))
        # A band that never changes must not have its rounding errors blown up.
        spread = np.where(spread > 1e-5 * np.abs(usual).max(axis=(0, 2)), spread, np.inf)
        filters.append(own)
        scales.append([[viewed.mean(axis=(0, 2)), SPREAD / spread]] * rows)
        length = max(round(2 * rows / (recipe.windows + 1)), 2)
        for first in np.linspace(0, rows - length, recipe.windows).round().astype(int):
            chosen.append(choose(classes, round(count * recipe.share / recipe.windows), rng))
            windows.append((start + first, length, len(chosen[-1])))
            weights.append(_time_weights(measure, step, recipe.reach))
        start += rows
    squash = np.repeat([recipe.squash for recipe in RECIPES], [len(own) for own in filters])
    parts = np.concatenate(filters), *np.concatenate(scales).swapaxes(0, 1), squash
    views = Views(*(np.ascontiguousarray(part, np.float32) for part in parts))

    points = []
    for (first, length, size), series in zip(windows, chosen, strict=True):
        rows_ = views(values[..., series])[:, first : first + length]
        points.append(rows_.transpose(0, 3, 1, 2).reshape(-1, values.shape[1])[: size * length])
    rates = np.zeros(len(windows), np.float32)
    similarities = Similarities(
        np.array(windows),
        np.array(weights, np.float32),
        rates,
        np.concatenate(points),
        measure.norm == 1,
    )
    costs = from_tiles(similarities(views(usual))[0], usual.shape[2])
    typical = [np.median(c) for c in np.split(costs, np.cumsum([len(c) for c in chosen])[:-1])]
    rates = 1 / np.maximum(typical, 1e-3, dtype=np.float32)
    return views, replace(similarities, rates=rates), classes[chosen[0]]


def _filters(size: int, recipe: Recipe) -> np.ndarray:
    """``(row, grid)``: local means, where there are fewer rows than grid points, or slopes."""
    rows = -(-min(size, _STEPS[1]) // recipe.stride)
    centres, width = np.linspace(0, size - 1, rows, retstep=True)
    means = (1 - np.abs(np.arange(size) - centres[:, None]) / width).clip(min=0)
    means /= means.sum(axis=1, keepdims=True)
    return np.gradient(means, axis=0) if recipe.slope else means


def _time_weights(measure: TWDTW, step: float, reach: float) -> np.ndarray:
    lags = np.arange(_STEPS[1])
    weights = measure.time_weight(lags * step)
    allowed = np.logical_and.accumulate(
        np.isfinite(weights) & (lags <= max(reach / step + 0.25, 1))
    )
    return np.where(allowed, (weights - weights[0]).clip(min=0), np.inf)
