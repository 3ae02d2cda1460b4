"""Slow, obvious float64 versions of the measures, straight from their definitions."""

import datetime
import math

import numpy as np

from twdtw_xr import DTW, WDTW


def elapsed(a, b, cycle):
    if not cycle:
        return abs(int(a) - int(b))
    epoch = datetime.date(1970, 1, 1)
    a, b = ((epoch + datetime.timedelta(int(day))).timetuple().tm_yday for day in (a, b))
    return min(abs(a - b), 366 - abs(a - b))


def local_cost(measure, x, days, pattern, pattern_days, i, j):
    difference = np.asarray(x[j], float) - pattern[i]
    if isinstance(measure, DTW | WDTW):
        n, m = len(x), len(pattern)
        window = measure.window or math.inf
        if not j - window - max(0, n - m) < i < j + window + max(0, m - n):
            return math.inf
        if isinstance(measure, DTW):
            return (difference**2).sum()
        midpoint = max(n, m) / 2 if measure.midpoint is None else measure.midpoint
        return (difference**2).sum() / (1 + math.exp(-measure.steepness * (abs(i - j) - midpoint)))
    g = elapsed(days[j], pattern_days[i], measure.cycle)
    if measure.max_elapsed is not None and g > measure.max_elapsed:
        return math.inf
    if callable(measure.weight):
        weight = measure.weight(g)
    elif measure.weight == "linear":
        weight = measure.slope * g + measure.intercept
    else:
        weight = 1 / (1 + math.exp(-measure.steepness * (g - measure.midpoint)))
    return np.linalg.norm(difference, measure.norm) + weight


def match(measure, x, days, pattern, pattern_days):
    """Distance, first day and last day. ``x`` and ``pattern`` are (time, band), with gaps."""
    kept, pattern_kept = ~np.isnan(x).any(axis=1), ~np.isnan(pattern).any(axis=1)
    x, days = x[kept], np.asarray(days)[kept]
    pattern, pattern_days = pattern[pattern_kept], np.asarray(pattern_days)[pattern_kept]
    if not len(x):
        return math.inf, None, None
    cells = {}
    for j in range(len(x)):
        for i in range(len(pattern)):
            if i == 0 and (j == 0 or measure.ends == "open"):
                before = (0, j)
            else:
                options = [(i - 1, j - 1), (i, j - 1), (i - 1, j)]
                before = min((cells[o] for o in options if o in cells), key=lambda cell: cell[0])
            cost = local_cost(measure, x, days, pattern, pattern_days, i, j)
            cells[i, j] = (before[0] + cost, before[1])
    ends = range(len(x)) if measure.ends == "open" else [len(x) - 1]
    end = min(ends, key=lambda j: cells[len(pattern) - 1, j][0])
    total, start = cells[len(pattern) - 1, end]
    start = max(start - 1, 0) if measure.dated else start
    return total if measure.dated else math.sqrt(total), days[start], days[end]


def distance(measure, x, days, pattern, pattern_days):
    return match(measure, x, days, pattern, pattern_days)[0]
