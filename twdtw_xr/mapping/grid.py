"""Where the pixels of a cube or a result lie."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import rioxarray  # noqa: F401  (registers .rio)
import xarray as xr
from affine import Affine
from rasterio.crs import CRS

Raster = TypeVar("Raster", xr.DataArray, xr.Dataset)


@dataclass(frozen=True)
class Grid:
    """A raster's size in rows and columns, its pixel-to-map transform and its CRS."""

    shape: tuple[int, int]
    transform: Affine
    crs: CRS | None

    @classmethod
    def of(cls, raster: xr.DataArray | xr.Dataset) -> "Grid":
        """Read the grid off ``y`` and ``x``, which stay right through slicing."""
        if isinstance(raster, xr.Dataset) and "spatial_ref" in raster.data_vars:
            raster = raster.set_coords("spatial_ref")  # as open_dataset leaves it by default
        stored = raster.rio._cached_transform() or Affine.identity()
        if stored.is_rectilinear:
            width, left = _axis(raster, "x", stored.a, stored.c)
            height, top = _axis(raster, "y", stored.e, stored.f)
            stored = Affine(width, 0, left, 0, height, top)
        return cls((raster.sizes["y"], raster.sizes["x"]), stored, raster.rio.crs)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Least x, least y, greatest x and greatest y."""
        rows, columns = self.shape
        x, y = self.place(np.array([0, 0, rows, rows]), np.array([0, columns, 0, columns]))
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    def place(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of positions counted in pixels from the first corner."""
        t = self.transform
        return t.a * columns + t.b * rows + t.c, t.d * columns + t.e * rows + t.f

    def georeference(self, raster: Raster) -> Raster:
        """Give a raster of this shape its pixel centres, transform and CRS."""
        t = self.transform
        if t.is_rectilinear:
            y, x = (np.arange(size) + 0.5 for size in self.shape)
            raster = raster.assign_coords(y=t.f + t.e * y, x=t.c + t.a * x)
        raster = raster.copy(deep=False).rio.write_transform(t, inplace=True)
        return raster.rio.write_crs(self.crs, inplace=True) if self.crs else raster


def _axis(
    raster: xr.DataArray | xr.Dataset, dim: str, step: float, edge: float
) -> tuple[float, float]:
    """Pixel size and first edge; the stored ones, to the last digit, while they still hold."""
    if dim not in raster.coords:
        return step, edge
    stored = raster[dim].to_numpy()
    centres, count = stored.astype(float), np.arange(stored.size)
    rounding = 2 * float(np.spacing(np.abs(stored).max()))

    def holds(step: float, edge: float, slack: float) -> bool:
        return np.abs(edge + (count + 0.5) * step - centres).max() <= slack * abs(step) + rounding

    if holds(step, edge, 1e-6):
        return step, edge
    if not holds(step, centres[0] - step / 2, 1e-6):
        step = (centres[-1] - centres[0]) / count[-1]
    if not holds(step, centres[0] - step / 2, 0.05):
        raise ValueError(
            f"The {dim} coordinates are not evenly spaced, so they do not form a raster grid. "
            "Select with slices, or resample the cube onto a regular grid."
        )
    return float(step), float(centres[0] - step / 2)
