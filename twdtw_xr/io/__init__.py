"""Files in and out: cubes, tables, results and models."""
