from contextlib import ExitStack

import pytest

from protloc.webapp.desk import Desk
from protloc.webapp.review import serving
from protloc.workflows.finished_run import FinishedRun


@pytest.fixture
def serve():
    """Starts a server on a folder, until the test ends, and gives its address."""
    with ExitStack() as servers:
        yield lambda folder, images=None, model=None: servers.enter_context(
            serving(Desk(FinishedRun(folder, images), model))
        )
