"""Files in and out: cubes, tables, GeoTIFF and its side files."""
