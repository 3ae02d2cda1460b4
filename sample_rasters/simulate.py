"""A simulated irrigated plain through one October-to-May wheat season.

Run as a script, this remakes the sample beside it. Tests and benchmarks call `simulate`.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import rioxarray  # noqa: F401
import shapely
import xarray as xr
from rasterio.features import rasterize
from scipy import ndimage, special

LABELS = np.array(["built", "mustard", "trees", "water", "wheat"])
BUILT, MUSTARD, TREES, WATER, WHEAT = range(5)
# Days by which each district, from west to east, sows later than the average.
DISTRICTS = {"west": -12, "central": 0, "east": 12}
FIRST_DATE, SEASON_DAYS = np.datetime64("2022-10-10", "ns"), 220
CRS = "EPSG:32643"
TRANSFORM = rasterio.Affine(10, 0, 560_000, 0, -10, 3_340_000)
SCALE, NODATA = 0.0001, -32768

# NDVI is a base plus one hump. Middle and length are in days from the first date.
CURVES = np.array(
    [  # base, height, middle, length, days to rise
        [0.14, 0.05, 110, 150, 25],  # built
        [0.19, 0.58, 80, 62, 7],  # mustard
        [0.58, -0.14, 105, 90, 18],  # trees
        [-0.14, 0.12, 190, 110, 20],  # water
        [0.19, 0.66, 130, 80, 7],  # wheat
    ]
)


@dataclass(frozen=True)
class Scene:
    """What a satellite would see, and the truth behind it."""

    cube: xr.DataArray  # float32 NDVI (time, y, x), NaN under cloud
    truth: xr.DataArray  # uint8 (y, x); code k stands for labels[k - 1]
    labels: np.ndarray
    fields: gpd.GeoDataFrame  # polygons with field, label and district
    train: gpd.GeoDataFrame  # points with label and district, at most one in a field
    validation: gpd.GeoDataFrame  # the same, in other fields
    patterns: xr.DataArray  # (pattern, time): each class's mean curve, free of noise


def simulate(size=270, dates=23, seed=0, gaps=0.2, samples=30) -> Scene:
    """Make a scene of ``size`` pixels a side (or ``(rows, columns)``; at least 32).

    ``dates`` are spread evenly over the season, clouds hide the share ``gaps`` of all values,
    and each of the two sets of points has up to ``samples`` per class.
    """
    shape = (size, size) if np.isscalar(size) else tuple(size)
    if min(shape) < 32 or not 2 <= dates <= SEASON_DAYS + 1 or not 0 <= gaps < 1:
        raise ValueError("size must be 32 or more, dates 2 to 221, and gaps from 0 to under 1.")
    land, sky, survey = np.random.default_rng(seed).spawn(3)
    days = np.linspace(0, SEASON_DAYS, dates).round().astype(int)
    time = FIRST_DATE + days.astype("timedelta64[D]")

    polygons, kind = _landscape(shape, land)
    index = rasterize(zip(polygons, range(len(kind)), strict=True), shape, dtype="int32")
    x, y = shapely.get_coordinates(shapely.centroid(polygons)).T
    district = np.digitize((x + 0.2 * (y - shape[0] / 2)) / shape[1], [1 / 3, 2 / 3])
    curves = _curves(kind, np.array([*DISTRICTS.values()])[district], days, land)
    values = _observe(curves, index, kind, gaps, sky)

    table = {"label": LABELS[kind], "district": np.array([*DISTRICTS])[district]}
    fields = gpd.GeoDataFrame({"field": np.arange(len(kind)) + 1, **table}, geometry=polygons)
    train, validation = _survey(fields, index, samples, survey)
    means = np.stack([curves[:, kind == k].mean(axis=1) for k in range(len(LABELS))])
    return Scene(
        cube=_on_grid(values, time=time).rename("ndvi"),
        truth=_on_grid((kind + 1).astype(np.uint8)[index]).rename("truth"),
        labels=LABELS.copy(),
        fields=_on_map(fields),
        train=_on_map(train),
        validation=_on_map(validation),
        patterns=xr.DataArray(
            means, {"label": ("pattern", LABELS), "time": time}, ("pattern", "time"), name="ndvi"
        ),
    )


def write(scene: Scene, folder, **creation_options) -> Path:
    """Save a scene in the sample's layout. Options such as ``tiled=True`` go to GDAL."""
    folder = Path(folder)
    (folder / "ndvi").mkdir(parents=True, exist_ok=True)
    height, width = scene.truth.shape
    profile = {"height": height, "width": width, "count": 1, "crs": CRS, "transform": TRANSFORM}
    profile |= {"compress": "deflate", "predictor": 2, **creation_options}
    for day, image in zip(scene.cube.indexes["time"], scene.cube.values, strict=True):
        path = folder / "ndvi" / f"NDVI_{day:%Y-%m-%d}.tif"
        with rasterio.open(path, "w", dtype="int16", nodata=NODATA, **profile) as file:
            file.scales = [SCALE]
            file.write(np.nan_to_num(np.rint(image / SCALE), nan=NODATA).astype(np.int16), 1)
    with rasterio.open(folder / "truth.tif", "w", dtype="uint8", nodata=0, **profile) as file:
        file.write(scene.truth.values, 1)
    for name in ("fields", "train", "validation"):
        (folder / f"{name}.gpkg").unlink(missing_ok=True)
        getattr(scene, name).to_file(folder / f"{name}.gpkg")
    table = scene.patterns.to_dataframe().reset_index().rename(columns={"time": "date"})
    table[["label", "date", "ndvi"]].to_csv(
        folder / "patterns.csv", index=False, float_format="%.4f", lineterminator="\n"
    )
    return folder


def _landscape(shape, rng):
    """Polygons in pixel coordinates that tile the scene, and the class of each."""
    frame = shapely.box(0, 0, shape[1], shape[0])
    unit = min(1, min(shape) / 150)  # A small scene gets small fields, to hold every class.
    plots = _plots(frame, unit, rng)
    centres = shapely.get_coordinates(shapely.centroid(plots))
    kind = rng.choice([WHEAT, MUSTARD, TREES], len(plots), p=[0.62, 0.35, 0.03])
    places = _scatter(frame, 80 * unit, rng)
    places = places[rng.permutation(len(places))]
    for cover, points, radius in ((TREES, places[::2], 14), (BUILT, places[1::2], 18)):
        discs = shapely.buffer(
            shapely.points(points), radius * unit * rng.uniform(0.8, 1.2, len(points))
        )
        kind[shapely.STRtree(shapely.points(centres)).query(discs, "contains")[1]] = cover

    reaches = _rivers(frame, unit, rng)
    plot, reach = shapely.STRtree(reaches).query(plots, "intersects")
    for p, r in zip(plot, reach, strict=True):
        plots[p] = plots[p].difference(reaches[r])
    kind[plot[rng.random(len(plot)) < 0.15]] = TREES
    parts, owner = shapely.get_parts([*plots, *reaches], return_index=True)
    kind = np.append(kind, np.full(len(reaches), WATER))[owner]
    solid = shapely.area(parts) > 0
    parts, kind = parts[solid], kind[solid]
    for cover in (BUILT, MUSTARD, TREES, WHEAT):
        while (kind == cover).sum() < 4:
            commonest = np.flatnonzero(kind == np.bincount(kind[kind != WATER]).argmax())
            kind[commonest[shapely.area(parts[commonest]).argmax()]] = cover
    return parts, kind


def _scatter(frame, spacing, rng):
    """One random point in each cell of a grid."""
    extent = np.array(frame.bounds[2:])
    counts = np.ceil(extent / spacing).astype(int)
    cells = np.indices(counts).reshape(2, -1).T
    return (cells + rng.uniform(0.1, 0.9, cells.shape)) * extent / counts


def _plots(frame, unit, rng):
    """Blocks of land, each cut into strips along its own direction, and those into plots."""
    seeds = shapely.multipoints(_scatter(frame, 85 * unit, rng))
    blocks = shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=frame, ordered=True))
    plots = []
    for block in shapely.intersection(blocks, frame):
        corners = shapely.get_coordinates(block)
        sides = np.diff(corners, axis=0)
        angle = np.arctan2(*sides[np.hypot(*sides.T).argmax()][::-1]) + rng.normal(0, 0.06)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        (left, top), (right, bottom) = np.quantile(corners @ turn.T, [0, 1], axis=0)
        rows, boxes = _cuts(top, bottom, 17 * unit, rng), []
        for upper, lower in pairwise(rows):
            columns = _cuts(left, right, 12 * unit, rng)
            boxes.extend(shapely.box(columns[:-1], upper, columns[1:], lower))
        cut = shapely.intersection(shapely.transform(boxes, lambda xy, turn=turn: xy @ turn), block)
        plots.extend(cut[shapely.area(cut) > 0])
    return np.array(plots)


def _cuts(start, stop, step, rng):
    widths = rng.uniform(0.5, 1.5, max(1, round((stop - start) / step)))
    return start + (stop - start) * np.append(0, widths.cumsum()) / widths.sum()


def _rivers(frame, unit, rng):
    """Meandering rivers from west to east, in short reaches."""
    width, height = frame.bounds[2:]
    x = np.arange(-2, width / (2 * unit) + 12) * 2 * unit
    count, reaches = max(1, round(height / 350)), []
    for middle in (np.arange(count) + 0.55) * height / count:
        waves = np.sin(x[:, None] / unit / [75, 24, 11] + rng.uniform(0, 2 * np.pi, 3))
        y = middle + unit * waves @ [38, 17, 4]
        half = unit * (4.5 + waves[:, 1] * waves[:, 0]) * np.hypot(1, np.gradient(y, x))
        north, south = np.column_stack([x, y - half]), np.column_stack([x, y + half])
        for i in range(0, len(x) - 5, 4):
            reaches.append(shapely.Polygon([*north[i : i + 5], *south[i : i + 5][::-1]]))
    return shapely.intersection(reaches, frame)


def _curves(kind, delay, days, rng):
    """NDVI (date, field): every field has its own soil, vigour, sowing date and duration."""
    base, height, middle, length, rise = CURVES[kind].T
    soil, vigour, sowing, duration = rng.standard_normal((4, len(kind))).clip(-2.2, 2.2)
    crop = np.isin(kind, [WHEAT, MUSTARD])
    middle = middle + crop * delay + 9 * sowing
    half = length * (1 + 0.08 * duration) / 2
    age = days[:, None] - middle
    hump = special.expit((age + half) / rise) - special.expit((age - half) / rise)
    # In some fields the summer crop still stands when the season opens, or the next one is up.
    before, after = crop & (rng.random((2, len(kind))) < 0.3)
    hump += before * special.expit((-age - half - 35) / 5) * 0.9
    hump += after * special.expit((age - half - 35) / 5) * 0.9
    base = base + soil * np.where(kind == TREES, 0.06, 0.02)
    return (base + height * (1 + 0.06 * vigour) * hump).astype(np.float32)


def _observe(curves, index, kind, gaps, rng):
    """Images of the fields, with texture, mixed pixels at their edges, noise, haze and cloud."""
    shape = index.shape
    edge = (np.diff(index, axis=0, prepend=index[:1]) != 0) | (
        np.diff(index, axis=1, prepend=index[:, :1]) != 0
    )
    roughness = np.float32([0.3, 0.03, 0.06, 0.1, 0.03])[kind][index]
    gain = (1 + roughness * _smooth_noise(shape, 0.9, rng)) * (1 - np.float32(0.07) * edge)
    clouds = _smooth_noise(shape, min(18, min(shape) / 10), rng)
    clouds += 0.15 * _smooth_noise(shape, 3, rng)
    cover = rng.permutation(np.linspace(0, 1, len(curves)) ** 3)
    cover = gaps + (cover - cover.mean()) * min(gaps / cover.mean(), 1 - gaps)
    levels = np.quantile(clouds[::3, ::3], 1 - cover.clip(0, 1)).astype(np.float32)

    values = np.empty((len(curves), *shape), np.float32)
    for image, curve, share, level in zip(values, curves, cover, levels, strict=True):
        sharp = curve[index]
        image[:] = sharp
        image[1:-1, 1:-1] *= 0.68
        image[1:-1, 1:-1] += 0.08 * (
            sharp[:-2, 1:-1] + sharp[2:, 1:-1] + sharp[1:-1, :-2] + sharp[1:-1, 2:]
        )
        image *= gain
        image += 0.02 * rng.standard_normal(shape, np.float32) + rng.normal(0, 0.01)
        thickness = np.roll(clouds, rng.integers(shape), axis=(0, 1)) - level
        if share > 0.001:
            image *= (-1.5 * thickness + 0.75).clip(0.75, 1)  # Haze that the mask missed.
            image[thickness > 0] = np.nan
    return values.clip(-1, 1, out=values)


def _smooth_noise(shape, sigma, rng):
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), sigma, mode="wrap")
    return (noise - noise.mean()) / noise.std()


def _survey(fields, index, samples, rng):
    """Training and validation points, each on a pixel well inside a field of its own."""
    inner = shapely.get_coordinates(fields.representative_point()).astype(int)
    column, row = np.minimum(inner, np.array(index.shape[::-1]) - 1).T
    points = fields[["label", "district"]].set_geometry(shapely.points(column + 0.5, row + 0.5))
    depth = shapely.distance(points.geometry.values, fields.boundary.values)
    sets = [], []
    for label in LABELS:
        own = np.flatnonzero((fields["label"] == label) & (index[row, column] == fields.index))
        chosen = rng.permutation(own[depth[own] >= min(1.5, np.median(depth[own]))])[: 2 * samples]
        sets[0].extend(chosen[::2])
        sets[1].extend(chosen[1::2])
    return [points.iloc[chosen].reset_index(drop=True) for chosen in sets]


def _on_grid(values, **leading):
    rows, columns = (np.arange(n) + 0.5 for n in values.shape[-2:])
    y, x = TRANSFORM.f + TRANSFORM.e * rows, TRANSFORM.c + TRANSFORM.a * columns
    array = xr.DataArray(values, {**leading, "y": y, "x": x}, (*leading, "y", "x"))
    return array.rio.write_crs(CRS, inplace=True).rio.write_transform(TRANSFORM, inplace=True)


def _on_map(features):
    return features.set_geometry(features.affine_transform(TRANSFORM.to_shapely()), crs=CRS)


if __name__ == "__main__":
    write(simulate(), Path(__file__).parent)
