import ast
import subprocess
import sys
from pathlib import Path

import pytest

import twdtw_xr as tw

LAYERS = ["warping", "series", "mapping", "models", "io", "assessment", "plot", "accessor", "cli"]
PACKAGE = Path(tw.__file__).parent


def loaded_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print('', *sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_before_it(layer):
    files = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8")))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    used = {module.split(".")[1] for module in modules if module.startswith("twdtw_xr.")}
    assert files
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_help_loads_no_scientific_library():
    assert not loaded_by("from twdtw_xr.cli import main; main(['classify', '--help'])") & {"numpy"}


def test_mapping_with_patterns_loads_neither_scikit_learn_nor_matplotlib(sample_rasters, tmp_path):
    cube = f"tw.open_cube({str(sample_rasters / 'ndvi')!r})"
    result = f"{cube}.twdtw.classify({str(sample_rasters / 'patterns.csv')!r})"
    loaded = loaded_by(f"import twdtw_xr as tw; {result}.twdtw.to_geotiff({str(tmp_path)!r})")
    assert "numba" in loaded
    assert not loaded & {"sklearn", "matplotlib"}


@pytest.mark.parametrize(
    "imports", ["xarray, twdtw_xr", "twdtw_xr, xarray", "twdtw_xr, rioxarray, xarray"]
)
def test_the_accessor_is_there_in_any_order_of_imports(imports):
    code = f"import {imports}; xarray.DataArray(0).rio, xarray.Dataset().twdtw"
    assert "twdtw_xr.accessor" in loaded_by(code)


@pytest.mark.parametrize("name", tw.__all__)
def test_every_public_name_loads_and_is_documented(name):
    assert getattr(tw, name).__doc__
