from contextlib import ExitStack

import pytest

from protloc.runs.finished import FinishedRun
from protloc.webapp.review import serving
from protloc.webapp.session import Session


@pytest.fixture
def serve():
    """Starts a server on a folder, until the test ends, and gives its address."""
    with ExitStack() as servers:
        yield lambda folder, images=None, model=None: servers.enter_context(
            serving(Session(FinishedRun(folder, images), model))
        )
