import pytest

from prefrank.core.spelling import on_command_line


@pytest.fixture(autouse=True)
def _flags_in_messages():
    """These tests read through Python, and check the remedies as the command line spells them."""
    token = on_command_line.set(True)
    yield
    on_command_line.reset(token)


@pytest.fixture
def file(tmp_path):
    """Write a small file, with / for each line end."""

    def write(text):
        (tmp_path / "in.csv").write_text(text.replace("/", "\n") + "\n", encoding="utf-8")
        return str(tmp_path / "in.csv")

    return write
