"""`protloc review`: a result folder in a local web page, for labelling and retraining."""

import mimetypes
import secrets
import socket
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from time import sleep

import uvicorn

from protloc.core.errors import SetupError
from protloc.core.files import PathLike, as_path
from protloc.io.tables import write_csv
from protloc.runs.finished import FinishedRun
from protloc.runs.folder import RECORD
from protloc.runs.labels.labelling import Labelling
from protloc.webapp.api import make_app
from protloc.webapp.session import Session

LOOPBACK = "127.0.0.1"


def review(
    folder: PathLike,
    *,
    port: int = 0,
    browser: bool = True,
    images: PathLike | None = None,
    model: PathLike | None = None,
    export: PathLike | None = None,
) -> None:
    """Serve the result of `locate`, `segment` or `measure` until interrupted.

    Parameters
    ----------
    folder : path
        The result folder, or a file in it such as its report.
    port : int
        0 is any free one.
    browser : bool
        Whether to open the page, or only print its address.
    images, model : path, optional
        The run's input and model, if they have moved.
    export : path, optional
        Write the labels to this new CSV file, and serve nothing.

    Examples
    --------
    >>> import protloc
    >>> result = protloc.segment(protloc.example_sheet().head(1), "outlines")
    >>> protloc.review("outlines", export="labels.csv")
    Wrote labels.csv
    """
    folder = as_path(folder, "folder")
    if folder.is_file() and folder.with_name(RECORD).is_file():
        folder = folder.parent
    run = FinishedRun(folder, images)
    if export:
        if Path(export).exists():
            raise SetupError("This file exists", "Choose another name for --export.", export)
        write_csv(Labelling(run).table(), Path(export))
        print(f"Wrote {export}")
        return
    session = Session(run, model)
    with serving(session, port) as address, suppress(KeyboardInterrupt):
        for notice in session.notices:
            print(f"Mind: {notice}")
        print(f"Open {address}\nLabels are saved as you go. Press Ctrl+C to stop.", flush=True)
        if browser:
            webbrowser.open(address)
        while True:
            sleep(1)
    if session.job.get("kind") == "update" and "doing" in session.job:
        print("Finishing the update. Press Ctrl+C again to stop at once.", flush=True)
        while "doing" in session.job:
            sleep(0.2)


@contextmanager
def serving(session: Session, port: int = 0) -> Iterator[str]:
    """Give the page's address. The server has its own thread, so a notebook can start it too."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise SetupError(f"Port {port} cannot be used ({error})", "Leave out --port.") from None
    # Otherwise each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Some Windows registries call it text/plain, which browsers refuse for a module.
    mimetypes.add_type("text/javascript", ".js")
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    config = uvicorn.Config(
        make_app(session, token, port),
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    with listener:
        thread.start()
        try:
            yield f"http://{LOOPBACK}:{port}/?token={token}"
        finally:
            server.should_exit = True
            thread.join()
