"""The manual's code and the examples run, and the reference names everything."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

import twdtw_xr as tw
from twdtw_xr.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_DATA = {
    "mato_grosso.py": "cubes/mato_grosso_2007_2013",
    "images.py": "series/rondonia.parquet",
}


@pytest.fixture
def workplace(sample_rasters, tmp_path, monkeypatch):
    shutil.copytree(sample_rasters, tmp_path / "sample_rasters")
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_code_runs_and_its_links_hold(page, workplace):
    text, names = page.read_text("utf-8"), {}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        for line in block.replace("\\\n", " ").splitlines() if language == "sh" else []:
            if line.startswith("twdtw-xr") and ("sample_rasters" in line):
                done = CliRunner().invoke(main, shlex.split(line, comments=True)[1:])
                assert done.exit_code == 0, done.output
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda s: s.name)
def test_an_example_runs(script, workplace, request):
    data = (
        [request.getfixturevalue("real_data") / NEEDS_DATA[script.name]]
        if script.name in NEEDS_DATA
        else []
    )
    done = subprocess.run(
        [sys.executable, script, *data], capture_output=True, text=True, check=False
    )
    assert (done.returncode, bool(done.stdout)) == (0, True), done.stderr


def test_the_reference_names_every_function_command_and_option():
    words = set(re.findall(r"[\w-]+", (ROOT / "docs" / "reference.md").read_text("utf-8")))
    parameters = [each for command in main.commands.values() for each in command.params]
    options = {each.opts[-1] for each in parameters if isinstance(each, click.Option)}
    assert {*tw.__all__, *tw.plot.__all__, *main.commands, *options} - words == set()
