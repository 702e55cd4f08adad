from tests.cli.conftest import run  # noqa: F401
from tests.server.conftest import launch  # noqa: F401
