import importlib
import sys
from pathlib import Path

import numba
import pytest

SOURCES = {
    "__init__.py": "",
    "constants.py": "STEP = 1\n",
    "helpers.py": "from toy import (\n    constants,\n)\n\nSTEP = constants.STEP\n",
    "unrelated.py": "",
    "kernels.py": (
        "from prefrank.numerics.kernel import kernel\n"
        "from toy.helpers import STEP\n\n"
        "@kernel\n"
        "def step(x):\n"
        "    return x + STEP\n"
    ),
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A package whose kernel uses a constant from two imports away."""
    (tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "toy" / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    return tmp_path / "toy"


def run():
    """Return the kernel's answer, as a new process would get it, and whether it came from the cache."""
    from prefrank.numerics import kernel_cache

    for name in [name for name in sys.modules if name.split(".")[0] == "toy"]:
        del sys.modules[name]
    importlib.reload(kernel_cache)
    step = importlib.import_module("toy.kernels").step
    return step(1), bool(step.stats.cache_hits)


def test_only_a_change_in_what_a_kernel_imports_compiles_it_again(toy):
    assert run() == (2, False)
    (toy / "unrelated.py").write_text("OTHER = 3\n")
    assert run() == (2, True)
    (toy / "constants.py").write_text("STEP = 5\n")
    assert run() == (6, False)
    assert run() == (6, True)
    assert len(list(toy.rglob("*.nbc"))) == 1


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda old: old[:500], lambda old: old[:900] + b"\xcc" * 64 + old[964:]]
)
def test_a_damaged_entry_is_compiled_again_and_replaced(toy, damage):
    run()
    (entry,) = toy.rglob("*.nbc")
    entry.write_bytes(damage(entry.read_bytes()))
    assert run() == (2, False)
    assert run() == (2, True)


def test_a_full_disk_costs_only_the_cache(toy, monkeypatch):
    def fail(path, content):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail)
    assert run() == (2, False)
    assert not list((toy / "__pycache__").iterdir())


def test_an_entry_that_can_be_neither_read_nor_replaced_is_passed_over(toy):
    run()
    (entry,) = toy.rglob("*.nbc")
    entry.unlink()
    entry.mkdir()
    assert run() == (2, False)
