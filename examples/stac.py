"""Map a cube that comes from a STAC catalogue.

Run it from a folder that holds sample_rasters/, after `pip install odc-stac`. It works offline,
on STAC items that describe the simulated sample's files. For a real catalogue, replace
`sample_items()` with the items that `pystac_client.Client.open(url).search(...)` finds.
"""

from datetime import datetime
from pathlib import Path

import odc.stac
import pystac
import rasterio
from pystac.extensions.projection import ProjectionExtension
from pystac.extensions.raster import RasterBand, RasterExtension
from rasterio.warp import transform_bounds
from shapely import box

import twdtw_xr as tw


def sample_items():
    for path in sorted(Path("sample_rasters/ndvi").resolve().glob("*.tif")):
        with rasterio.open(path) as file:
            bbox = transform_bounds(file.crs, "EPSG:4326", *file.bounds)
            date = datetime.fromisoformat(path.stem.removeprefix("NDVI_"))
            item = pystac.Item(path.stem, box(*bbox).__geo_interface__, list(bbox), date, {})
            asset = pystac.Asset(str(path), media_type=pystac.MediaType.GEOTIFF, roles=["data"])
            item.add_asset("ndvi", asset)
            ProjectionExtension.ext(asset, add_if_missing=True).apply(
                epsg=file.crs.to_epsg(), shape=list(file.shape), transform=list(file.transform)
            )
            band = RasterBand.create(nodata=file.nodata, data_type=file.dtypes[0])
            RasterExtension.ext(asset, add_if_missing=True).apply([band])
        yield item


stored = odc.stac.load(sample_items(), bands=["ndvi"], groupby="solar_day", chunks={}).ndvi
cube = stored.where(stored != stored.nodata) / 10_000  # odc-stac leaves the values as stored

samples = cube.twdtw.sample("sample_rasters/train.gpkg")
result = cube.twdtw.classify(tw.make_patterns(samples))
result.twdtw.to_geotiff("stac_map", overwrite=True)
print("Wrote stac_map/classification.tif with", ", ".join(result.label.values))
