import shlex

import pytest

from tests.cli.conftest import run  # noqa: F401
from tests.server.launching import Server


@pytest.fixture
def launch(tmp_path):
    """Start a command line that serves. The test fails if the server logged a crash or a token."""
    servers = []

    def launched(line, **environment):
        servers.append(Server(shlex.split(line), tmp_path, **environment))
        return servers[-1]

    yield launched
    for server in servers:
        server.stop()
    for server in servers:
        assert "Traceback" not in server.err, server.err
        assert not any(link.rpartition("/")[2] in server.err for link in server.links.values())


@pytest.fixture
def study(launch, tmp_path):
    """Start a study of numbered entries, or of the given list."""

    def started(entries=6, options="--judges ann,bo,cy"):
        if isinstance(entries, int):
            entries = "item,text\n" + "".join(f"e{at:03},Text {at}\n" for at in range(entries))
        (tmp_path / "entries.csv").write_text(entries)
        return launch(f"collect study.db --items entries.csv {options}")

    return started
