"""Land-cover maps from satellite time series with Time-Weighted Dynamic Time Warping.

The public names are listed in ``__init__.pyi`` and load on first use, so that
``twdtw-xr --help`` waits for no scientific library.
"""

from importlib import import_module
from typing import Any

import lazy_loader
import wrapt

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


@wrapt.when_imported("xarray")
def _register_accessors(xarray: Any) -> None:
    def twdtw(data: Any) -> Any:
        return import_module("twdtw_xr.accessor").Accessor(data)

    xarray.register_dataarray_accessor("twdtw")(twdtw)
    xarray.register_dataset_accessor("twdtw")(twdtw)
    import_module("rioxarray")
