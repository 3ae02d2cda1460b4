"""What a cube is made of, whatever the file format: stores, and their two-dimensional layers."""

import datetime as dt
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from twdtw_xr.mapping.grid import Grid


class Packing(NamedTuple):
    """How stored numbers become physical values: ``stored * scale + offset``."""

    scale: float = 1.0
    offset: float = 0.0
    fills: tuple[float, ...] = ()
    low: float = -3e38
    high: float = 3e38

    @classmethod
    def from_tags(cls, tags: Mapping[str, Any], dtype: np.dtype) -> "Packing":
        """Read the attributes of the CF conventions, given as numbers or as text."""

        def numbers(*keys: str) -> list[float]:
            found = []
            for value in (tags[key] for key in keys if tags.get(key) is not None):
                listed = value.strip("{}[]()").split(",") if isinstance(value, str) else value
                with suppress(ValueError):
                    found += [float(number) for number in np.ravel(listed)]
            return [number for number in found if math.isfinite(number)]

        fills = dict.fromkeys(numbers("nodata", "_FillValue", "missing_value"))
        scale, offset = numbers("scale_factor") or [1.0], numbers("add_offset") or [0.0]
        packing = cls(scale[0] or 1.0, offset[0], tuple(fills))
        valid = numbers("valid_range") or numbers("valid_min", "valid_max")
        # Some providers state the range in physical units, where the conventions say stored.
        if dtype.kind in "iu" and len(valid) == 2 and valid[1] - valid[0] > 100:
            return packing._replace(low=valid[0], high=valid[1])
        return packing


@dataclass(eq=False)
class Store(ABC):
    """A raster file, or a variable in a NetCDF or Zarr file. It pickles, and holds no data."""

    path: str
    grid: Grid
    block: tuple[int, int]

    def read(
        self, indexes: Sequence[int], rows: slice, columns: slice
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """A window of some layers as stored, and where the file's own mask hides it, if at all."""
        try:
            return self._read(indexes, rows, columns)
        except Exception as error:  # each format and codec has errors of its own
            raise unreadable(self.path, error) from error

    @abstractmethod
    def _read(
        self, indexes: Sequence[int], rows: slice, columns: slice
    ) -> tuple[np.ndarray, np.ndarray | None]: ...


@dataclass(eq=False, slots=True)
class Layer:
    """One variable at one time.

    ``label`` is what the file calls it, ``number`` its place among the file's variables,
    and ``name`` the variable's name in the cube.
    """

    store: Store
    index: int
    dtype: np.dtype
    packing: Packing
    label: str = ""
    time: dt.datetime | None = None
    time_tag: str = ""
    number: int = 1
    name: str = ""

    @property
    def day(self) -> dt.date:
        assert self.time is not None
        return self.time.date()

    @property
    def file(self) -> str:
        return Path(self.store.path).name


def unreadable(path: str | Path, error: Exception) -> OSError:
    """The error for a file that cannot be opened or decoded."""
    return OSError(
        f"Cannot read {path}: {error.__cause__ or error}. "
        "If the file is damaged or incomplete, fetch it again or take it out."
    )
