import pytest


@pytest.fixture
def file(tmp_path):
    """Write a small file, with / for each line end."""

    def write(text):
        (tmp_path / "in.csv").write_text(text.replace("/", "\n") + "\n", encoding="utf-8")
        return str(tmp_path / "in.csv")

    return write
