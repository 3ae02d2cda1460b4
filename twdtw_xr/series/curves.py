"""Partial DTW: how well a curve, or a part of it, follows a baseline."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from twdtw_xr.series.arrays import as_series, is_dated, to_references
from twdtw_xr.series.seasons import Season
from twdtw_xr.warping.partial import trim_to_baseline
from twdtw_xr.warping.resources import in_threads

_DAY = np.timedelta64(86_400, "s")


class PartialMatch(NamedTuple):
    """The score, 0 for a perfect fit, and the part of the candidate that earned it."""

    score: float
    candidate: Any


def partial_dtw(baseline: Any, candidate: Any) -> PartialMatch:
    """Score a candidate curve against a baseline, trimming what runs on past either end.

    Curves are ``(n, 2)`` arrays of x and y, or dated series of one band, from any year. The score
    is the mean length of the connectors when the baseline fills the unit square.

    Examples
    --------
    >>> line = np.linspace([0, 0], [1, 1], 100)
    >>> score, trimmed = partial_dtw(line, [[0, 0], [2, 2]])
    >>> round(score, 2), trimmed[-1].round(1).tolist()
    (0.0, [1.0, 1.0])
    """
    base = as_curve(baseline)
    curve, shift = as_curve(candidate), years_apart(baseline, candidate)
    score, trimmed = trim_to_baseline(base, curve - [shift, 0])
    trimmed[:, 0] += shift
    if not is_dated(candidate):
        return PartialMatch(score, trimmed)
    time = np.datetime64(0, "ns") + trimmed[:, 0] * _DAY
    return PartialMatch(score, xr.DataArray(trimmed[:, 1], {"time": time}))


def rank_curves(baseline: Any, candidates: Any) -> pd.DataFrame:
    """Rank curves by `partial_dtw`, the best first.

    ``candidates`` is a list, a mapping from names, or samples. The table is indexed by position
    or name, and holds ``rank``, ``score`` and the ``trimmed`` curve.
    """
    named = named_curves(candidates)
    found = in_threads(lambda curve: partial_dtw(baseline, curve), named.values())
    trimmed = np.fromiter((match.candidate for match in found), object, len(found))
    index = pd.Index(list(named), name="candidate")
    table = pd.DataFrame({"score": [match.score for match in found], "trimmed": trimmed}, index)
    if isinstance(candidates, xr.DataArray) and "label" in candidates.coords:
        table.insert(0, "label", candidates["label"].data)
    table = table.sort_values("score", kind="stable")
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    return table


def named_curves(candidates: Iterable[Any]) -> dict[Any, Any]:
    """Candidates by name, or else by position."""
    if isinstance(candidates, xr.DataArray):
        candidates = as_series(candidates)
    return dict(candidates) if isinstance(candidates, Mapping) else dict(enumerate(candidates))


def as_curve(curve: Any) -> np.ndarray:
    """``(n, 2)`` finite points; the x of a dated series is days since 1970."""
    if is_dated(curve):
        one = to_references(as_series(curve, "curve"), np.float64)
        curve = np.column_stack([one.days, one.points]) if one.size == 1 else []
    points = np.asarray(curve, float)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError("A curve is an (n, 2) array of x and y, or one dated series of one band.")
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < 2:
        raise ValueError(f"A curve needs two or more points with values, not {len(points)}.")
    return points


def years_apart(baseline: Any, candidate: Any) -> int:
    """The days, in whole years, by which a dated candidate is later than the baseline."""
    if not (is_dated(baseline) and is_dated(candidate)):
        return 0
    (start, end), own = as_curve(baseline)[[0, -1], 0], as_curve(candidate)[[0, -1], 0]
    if min(end, own[1]) - max(start, own[0]) >= min(end - start, own[1] - own[0]) / 2:
        return 0
    return int(Season(int(start), int(end - start)).origins(own.mean()) - start)
