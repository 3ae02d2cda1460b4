"""Guards against comparing values that are on different scales."""

import numpy as np

from twdtw_xr.warping.batch import References
from twdtw_xr.warping.measures import TWDTW, Measure

# Wider than any index, reflectance or backscatter in dB; narrower than NDVI x 100.
_WIDEST_PHYSICAL = 30
# No true value is this many times the references' largest.
_WILD = 10
_PATCH = 9  # pixels
_FILLS = np.array([-32768, -32767, -9999, -3000, -999, 32767, 65535], np.float32)
_ADVICE = "Bring both to physical units, for example with scale= and offset= in open_cube."


def value_ranges(references: References) -> np.ndarray:
    """The usual least and greatest value of each band: ``(band, 2)``."""
    return np.percentile(references.points, [1, 99], axis=0).T.astype(float)


def drowns_time_weight(ranges: np.ndarray, measure: Measure | None) -> bool:
    """Whether values differ by so much that a weight of 0 to 1 no longer counts."""
    logistic = isinstance(measure, TWDTW) and measure.weight == "logistic"
    return logistic and bool(np.ptp(ranges, axis=1).max() > _WIDEST_PHYSICAL)


def unscaled_error(ranges: np.ndarray, values: np.ndarray | None = None) -> ValueError:
    """The refusal of references that drown the time weight, beside some of the cube's values."""
    seen = "" if values is None else f" and the cube's {_span(values)}"
    return ValueError(
        f"The values of the patterns or samples run {_span(ranges)}{seen}. On that scale they "
        f"drown the time weight, which is at most 1, and TWDTW becomes plain DTW. {_ADVICE}"
    )


def on_scale(values: np.ndarray, peaks: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Refuse ``(time, band, series)`` on another scale than the references, or return them.

    ``peaks`` is each band's greatest magnitude. Fill values and rare wild ones, such as an index
    whose denominator was near zero, come back as NaN.
    """
    usual = np.abs(ranges).max(axis=1)
    limits = _WILD * np.maximum(usual, 1)
    if (peaks > limits).any():
        wild, valid = np.abs(values) > limits[:, None], np.isfinite(values) & ~_is_fill(values)
        strays, counts = (wild & valid).sum(axis=2), valid.sum(axis=2)
        whole_date = ((counts >= 16) & (2 * strays > counts)).any(axis=0)
        for band in np.flatnonzero(
            whole_date | (4 * strays.sum(axis=0) > counts.sum(axis=0).clip(min=12))
        ):
            raise _mismatch(values[:, band][valid[:, band]], ranges[band])
        values = np.where(wild, np.float32(np.nan), values)
    tiny = (peaks < usual / 1000) | ((usual > _WIDEST_PHYSICAL) & (peaks <= 1.5))
    for band in np.flatnonzero(tiny & (peaks > 0)):
        # At a swath's edge a block may hold a lone value, which can be tiny by chance.
        if np.count_nonzero(np.abs(values[:, band]) > 0) > 3:
            raise _mismatch(values[:, band], ranges[band])
    # A few pixels may be odd in any way; a whole patch of them, all season, is not.
    ceilings = np.where(usual <= 1.1, 1.2, 3 * usual)
    faint = ((peaks < usual / 50) & (peaks > 0)).all()
    for band in np.flatnonzero((peaks > ceilings) | faint):
        some = np.abs(values[:, band, :: max(values.shape[2] // 256, 1)])
        seen = ~np.isnan(some)
        if seen.any(axis=0).sum() >= _PATCH and (
            faint or (some > ceilings[band]).sum() > seen.sum() / 2
        ):
            raise _mismatch(values[:, band], ranges[band])
    return values


def without_fills(values: np.ndarray) -> np.ndarray:
    """Blank the unflagged fill values among values that are otherwise in physical units."""
    low, high = (end.reduce(values, axis=None, initial=0) for end in (np.fmin, np.fmax))
    if max(-low, high) <= _WIDEST_PHYSICAL:
        return values
    fill = _is_fill(values)
    if fill.any() and not (np.abs(values[~fill]) > _WIDEST_PHYSICAL).any():
        return np.where(fill, np.float32(np.nan), values)
    return values


def _is_fill(values: np.ndarray) -> np.ndarray:
    return np.isin(values, _FILLS) | (np.abs(values) > 1e30)


def _mismatch(values: np.ndarray, usual: np.ndarray) -> ValueError:
    return ValueError(
        f"The values to classify run {_span(values)} and those of the patterns or model "
        f"{_span(usual)}: they are on different scales. {_ADVICE}"
    )


def _span(values: np.ndarray) -> str:
    values = values[np.isfinite(values)]
    if not values.size:
        return "(none found)"
    low, high = (f"{v:.0f}" if abs(v) >= 100 else f"{v:.3g}" for v in (values.min(), values.max()))
    return f"from {low} to {high}"
