"""Open dated rasters, stacks, NetCDF and Zarr as one lazy cube."""

import datetime as dt
import hashlib
import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from twdtw_xr.io.catalog import Catalog, by_day, catalog, matching, partners, pick
from twdtw_xr.io.finding import Source
from twdtw_xr.io.layers import Layer, Packing
from twdtw_xr.io.masks import MaskRule
from twdtw_xr.io.name_dates import dates_in, read_dates
from twdtw_xr.io.names import OTHER, QUALITY, mentions
from twdtw_xr.io.reader import CubeReader, Scene
from twdtw_xr.io.scaling import settle_packing
from twdtw_xr.io.windows import aligned, chunk_size, common_grid, crop, require_cover
from twdtw_xr.mapping.cube import as_times

Band = str | int
Sources = Source | Mapping[str, Source]


def open_cube(
    source: Sources,
    *,
    dates: Sequence[Any] | str | os.PathLike[str] | None = None,
    band: Band | Sequence[Band] | None = None,
    band_names: Sequence[str] | None = None,
    red: Band | None = None,
    nir: Band | None = None,
    scale: float | Mapping[str, float] | None = None,
    offset: float | Mapping[str, float] | None = None,
    nodata: float | Sequence[float] | None = None,
    mask: Sources | Band | None = None,
    mask_values: float | Sequence[float] | None = None,
    mask_bits: int | Sequence[int] | None = None,
    doy: Sources | Band | None = None,
    bounds: Any = None,
    start: Any = None,
    end: Any = None,
    chunks: int | str | tuple[int, ...] | Mapping[str, int] | None = None,
) -> xr.DataArray:
    """Open satellite images as a lazy cube of physical values.

    Parameters
    ----------
    source
        A folder, a glob, a list of files, a stack, a NetCDF file or a Zarr store; or a mapping
        from band name to any of those.
    dates
        A date for each file or each band of a stack, or a file that lists them. By default they
        come from names, folders, band descriptions, tags or a list beside the files.
    band
        The variable to read, by name or by number from 1, or a list of them.
    band_names
        Names for the bands of each date, in their order. Without `band`, all are read.
    red, nir
        Compute NDVI from these bands. ``"red"`` and ``"nir"`` find each sensor's own.
    scale, offset
        The value is ``stored * scale + offset``. They overrule the files' tags, and may be
        mappings from band name; `offset` also from the first date on which it applies.
    nodata
        Stored values that mean missing, besides the tagged one.
    mask
        A cloud mask or scene class: another source, or a band of this one. It is matched by
        date and may have another resolution.
    mask_values, mask_bits
        The mask's values to drop, or its bits, counted from 0. By default all but zero.
    doy
        Each pixel's day of acquisition in composites: another source, or a band of this one.
    bounds
        Read only ``(left, bottom, right, top)`` in the cube's CRS, or the bounding box of a
        vector file or GeoDataFrame.
    start, end
        Read only these dates, both included.
    chunks
        Rows and columns of a dask chunk, or sizes by dimension. By default a chunk holds all
        dates, follows the files' tiles or strips and takes about 64 MB.

    Returns
    -------
    xarray.DataArray
        float32 ``(time, [band,] y, x)``, NaN where unobserved, with one step for each day.
        Attributes that begin with ``source_`` record how the files were read.

    Examples
    --------
    >>> cube = open_cube("ndvi", mask="scl", mask_values=[3, 8, 9, 10])  # doctest: +SKIP
    """
    if mask is None and (mask_values is not None or mask_bits is not None):
        raise ValueError("mask_values= and mask_bits= need mask=, the layer that holds them.")
    if (red is None) != (nir is None) or (red is not None and band is not None):
        raise ValueError("Give both red= and nir= to compute NDVI, and then no band=.")
    variables = catalog(source, _dates(dates), _listed(band_names))
    masks = _companion(mask, "mask", source, variables)
    doys = _companion(doy, "doy", source, variables)
    if red is not None and nir is not None:
        bands = [pick(variables, red, "red"), pick(variables, nir, "nir")]
    elif band is not None:
        bands = [pick(variables, each, "band") for each in _listed(band) or ()]
    else:
        bands = _all_bands(variables, masks + doys, isinstance(source, Mapping) or bool(band_names))
    if not bands or len({id(layers[0]) for layers in bands}) < len(bands):
        raise ValueError("Choose at least one band, and none of them twice.")
    bands = [_between(layers, start, end) for layers in bands]
    names = [layers[0].name for layers in bands]

    days = by_day(max(bands, key=len))
    for layers in bands:
        partners(by_day(layers), max(bands, key=len), max(bands, key=len)[0].name)
    bands = [partners(days, layers, layers[0].name) for layers in bands]
    grid, corner = crop(common_grid([layer for layers in bands for layer in layers]), bounds)
    rule = MaskRule()
    if masks:
        masks = partners(days, masks, "mask")
        require_cover(masks, grid, "mask")
        rule = MaskRule.of(masks, _listed(mask_values), _listed(mask_bits))
    if doys:
        doys = [_as_days(layer) for layer in partners(days, doys, "doy")]
        require_cover(doys, grid, "doy")
    for name, layers in zip(names, bands, strict=True):
        factor = _setting(scale, "scale", name, names)
        shift = _setting(offset, "offset", name, names)
        settle_packing(layers, factor(dt.date.max), shift, _listed(nodata) or ())

    reader = CubeReader(_scenes(days, bands, masks), grid, rule, ndvi=red is not None)
    sizes = _chunks(reader, chunks, corner)
    coords: dict[str, Any] = {"time": np.array(list(days), "datetime64[ns]")}
    if reader.ndim == 4:
        coords["band"] = np.array(names)
    if doys:
        acquired = CubeReader(
            _scenes(days, [doys], masks if len(doys) > len(days) else []), grid, rule, merge=False
        )
        coords["doy"] = ("time", "y", "x"), _lazy(acquired, (sizes[0], *sizes[-2:]))
    dims = ("time", "band", "y", "x") if reader.ndim == 4 else ("time", "y", "x")
    cube = xr.DataArray(_lazy(reader, sizes), coords, dims, attrs=_record(bands, masks, doys))
    cube.name = (
        None if reader.ndim == 4 else "ndvi" if reader.ndvi or names[0].isdigit() else names[0]
    )
    return grid.georeference(cube)


def _listed(value: Any) -> list[Any] | None:
    return (
        None
        if value is None
        else [value]
        if np.ndim(value) == 0 and not isinstance(value, set)
        else list(value)
    )


def _dates(dates: Any) -> list[dt.datetime] | None:
    if dates is None:
        return None
    if isinstance(dates, str | os.PathLike):
        return read_dates(Path(dates))
    dates = np.asarray(dates)
    if dates.dtype.kind in "Uiu" and all(found := dates_in([str(date) for date in dates])):
        dates = found
    return as_times(dates).astype("datetime64[us]").tolist()


def _companion(wanted: Any, argument: str, source: Sources, variables: Catalog) -> list[Layer]:
    """The layers of a mask or of acquisition days, from the cube's own source or another."""
    if wanted is None:
        return []
    if isinstance(wanted, int | np.integer) or (isinstance(wanted, str) and wanted.isdigit()):
        return pick(variables, int(wanted), argument)
    if isinstance(wanted, str) and not set(wanted) & set("/\\*?") and not Path(wanted).is_file():
        if len(variables) > 1 and matching(variables, wanted):
            return pick(variables, wanted, argument)
        if not Path(wanted).exists():
            if not (isinstance(source, str | os.PathLike) and Path(source, wanted).exists()):
                raise ValueError(
                    f"{argument}={wanted!r} is neither a file, a folder nor one of the source's "
                    f"variables: {', '.join(variables)}."
                )
            wanted = Path(source, wanted)
    times = [layer.time for layer in next(iter(variables.values())) if layer.time]
    found = catalog(wanted, fallback=times)
    likely = [name for name in found if mentions(name, QUALITY if argument == "mask" else OTHER)]
    if len(found) > 1 and len(likely) != 1:
        raise ValueError(
            f"{argument}= holds several variables: {', '.join(found)}. Choose one by a glob, "
            f"or as {argument}={{name: source}}."
        )
    return found[likely[0] if likely else next(iter(found))]


def _all_bands(variables: Catalog, taken: list[Layer], chosen: bool) -> list[list[Layer]]:
    used = {(layer.store.path, layer.index, layer.label) for layer in taken}
    left = [x for x in variables.values() if (x[0].store.path, x[0].index, x[0].label) not in used]
    if len(left) > 1 and not chosen:
        hint = " If the bands are dates, give dates=." if len(by_day(left[0])) == 1 else ""
        raise ValueError(
            f"There are several variables for a date: {', '.join(x[0].name for x in left[:40])}. "
            f"Choose with band=, or compute NDVI with red= and nir=.{hint}"
        )
    return left


def _between(layers: list[Layer], start: Any, end: Any) -> list[Layer]:
    """``end="2021"`` includes all of that year, as it does in a pandas slice."""
    first = dt.date.min if start is None else _period(start, "start").start_time.date()
    last = dt.date.max if end is None else _period(end, "end").end_time.date()
    if kept := [layer for layer in layers if first <= layer.day <= last]:
        return kept
    days = list(by_day(layers))
    raise ValueError(
        f"No date lies between start={start} and end={end}: they run from {days[0]} to {days[-1]}."
    )


def _period(date: Any, argument: str) -> pd.Period:
    if not str(date)[:4].isdigit():
        raise ValueError(f"{argument}= must be a date such as 2021-01-31, not {date!r}.")
    return pd.Period(str(date))


def _setting(
    value: float | Mapping[str, float] | None, argument: str, band: str, bands: list[str]
) -> Callable[[dt.date], float | None]:
    """A scale or offset as a function of the day."""
    if not isinstance(value, Mapping):
        if value is not None and not (np.isfinite(value) and (value or argument == "offset")):
            raise ValueError(f"{argument}= cannot be {value}.")
        return lambda day: value
    keys = [str(key) for key in value]
    if argument == "offset" and all(since := dates_in(keys)):
        steps = sorted((d.date(), v) for d, v in zip(since, value.values(), strict=True) if d)
        return lambda day: next((v for first, v in reversed(steps) if first <= day), 0.0)
    if unknown := set(keys) - set(bands):
        raise ValueError(f"{argument}= names {sorted(unknown)}, but the bands are {bands}.")
    return _setting(value.get(band), argument, band, bands)


def _as_days(layer: Layer) -> Layer:
    layer = copy(layer)
    layer.packing = Packing(fills=layer.packing.fills, low=1, high=366)
    return layer


def _scenes(
    days: dict[dt.date, list[Layer]], bands: list[list[Layer]], masks: list[Layer]
) -> list[list[Scene]]:
    scenes = map(Scene, zip(*bands, strict=True), masks or itertools.repeat(None))
    return [list(itertools.islice(scenes, len(layers))) for layers in days.values()]


def _chunks(reader: CubeReader, chunks: Any, corner: tuple[int, int]) -> tuple[Any, ...]:
    store, (*depth, rows, columns) = reader.days[0][0].bands[0].store, reader.shape
    steps = chunk_size(store.block, store.grid.shape, int(np.prod(depth)))
    sizes = dict.fromkeys(("time", "band")[: len(depth)], -1)
    sizes |= zip("yx", map(aligned, (rows, columns), steps, corner), strict=True)
    if isinstance(chunks, int):
        chunks = chunks, chunks
    if isinstance(chunks, tuple | list):
        chunks = dict(zip(list(sizes)[-len(chunks) :], chunks, strict=True))
    if chunks not in (None, "auto"):
        if not isinstance(chunks, Mapping) or set(chunks) - {*sizes, "band"}:
            raise ValueError(f"chunks= must be a size, or sizes for {list(sizes)}, not {chunks!r}.")
        sizes = {dim: chunks.get(dim, size) for dim, size in sizes.items()}
    return da.core.normalize_chunks(tuple(sizes.values()), reader.shape, dtype=reader.dtype)


def _lazy(reader: CubeReader, chunks: tuple[Any, ...]) -> da.Array:
    days = [[[x for x in (*s.bands, s.mask) if x] for s in day] for day in reader.days]
    paths = sorted({layer.store.path for day in days for scene in day for layer in scene})
    layout = [[[(x.store.path, x.label, x.index, x.packing) for x in s] for s in d] for d in days]
    grid = reader.grid.shape, tuple(reader.grid.transform)
    identity = layout, list(map(_version, paths)), grid, reader.rule, reader.ndvi, chunks
    name = "open_cube-" + hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    meta = np.empty((0,) * reader.ndim, reader.dtype)
    return da.from_array(reader, chunks, name, fancy=False, meta=meta)


def _version(path: str) -> list[tuple[int, int]]:
    files = sorted(Path(path).rglob("*")) if Path(path).is_dir() else [Path(path)]
    return [(stat.st_mtime_ns, stat.st_size) for stat in (f.stat() for f in files if f.exists())]


def _record(bands: list[list[Layer]], masks: list[Layer], doys: list[Layer]) -> dict[str, Any]:
    layers = [layer for each in bands for layer in each]

    def distinct(values: Any) -> Any:
        found = list(dict.fromkeys(values))
        return found[0] if len(found) == 1 else ", ".join(map(str, found))

    record = {
        "files": len({layer.store.path for layer in layers}),
        "scenes": len(bands[0]),
        "bands": distinct(layer.name for layer in layers),
        "dtype": distinct(str(layer.dtype) for layer in layers),
        "scale": distinct(layer.packing.scale for layer in layers),
        "offset": distinct(layer.packing.offset for layer in layers),
        "nodata": distinct(fill for layer in layers for fill in layer.packing.fills),
        "mask": masks[0].file if masks else "",
        "doy": doys[0].file if doys else "",
    }
    return {f"source_{key}": value for key, value in record.items() if value != ""}
