import io
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest

from prefrank.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def table(self):
        assert self.status == 0, self.err
        return pl.read_csv(io.StringIO(self.out))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in this process, in a folder that holds the examples."""
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(Path(__file__).parents[1] / "cases", tmp_path / "cases")
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*shlex.split(line), *map(str, more)])
        return Result(stop.value.code, *capsys.readouterr())

    return run
