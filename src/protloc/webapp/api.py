"""The page's requests. No path or file name ever comes from one: cells are asked for by number."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from protloc.core.errors import InputError
from protloc.core.field import Role
from protloc.io.rendering import jpeg
from protloc.io.tables import csv_bytes
from protloc.webapp.galleries import Filter, Kind, Order
from protloc.webapp.guard import Guard
from protloc.webapp.session import Session, unrated_pair
from protloc.webapp.views import Display

STATIC = Path(__file__).parent / "static"
PAGE_SIZE = 60
MAX_CELLS_AT_ONCE = 10_000

router = APIRouter()


def _session(request: Request) -> Session:
    return request.app.state.session


CurrentSession = Annotated[Session, Depends(_session)]


def _cell_index(index: int, session: CurrentSession) -> int:
    if not 0 <= index < len(session.run.cells):
        raise HTTPException(404, "There is no such cell.")
    return index


def _display(
    role: Annotated[list[Role] | None, Query()] = None,
    black: Annotated[float, Query(ge=0, le=0.9)] = 0,
    gain: Annotated[float, Query(gt=0, le=64)] = 1,
    stretched: bool = True,
    outlines: bool = True,
) -> Display:
    return Display(tuple(role or ()), black, gain, stretched, outlines)


CellIndex = Annotated[int, Depends(_cell_index)]
CellIndices = Annotated[list[int], Body(min_length=1, max_length=MAX_CELLS_AT_ONCE)]


@router.get("/gallery")
def gallery(
    session: CurrentSession,
    chosen: Annotated[Filter, Depends()],
    kind: Kind = "all",
    key: str = "",
    order: Order = "shuffled",
    page: Annotated[int, Query(ge=0)] = 0,
) -> dict[str, Any]:
    """One page of cells, and all that surrounds it."""
    decisions, calls = session.labelling.decisions(), session.calls
    if kind == "proposed":
        indices = calls.galleries.among(calls.proposed, chosen, decisions)
    else:
        indices = calls.galleries.cells(kind, key, order, chosen, decisions)
    n_pages = max(1, -(-len(indices) // PAGE_SIZE))
    page = min(page, n_pages - 1)
    shown = indices[page * PAGE_SIZE : (page + 1) * PAGE_SIZE].tolist()
    session.thumbnails.expect(shown)
    return session.state(decisions) | {
        "counts": calls.galleries.counts(chosen, decisions),
        "cells": session.describe(shown, decisions),
        "total": len(indices),
        "page": page,
        "n_pages": n_pages,
    }


@router.get("/image/{size}/{index}")
def image(
    session: CurrentSession,
    size: Literal["thumbnail", "cell", "field"],
    index: CellIndex,
    display: Annotated[Display, Depends(_display)],
) -> Response:
    content = jpeg(getattr(session.thumbnails, size)(index).draw(display))
    return Response(
        content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"}
    )


@router.get("/prototype/{index}")
def prototype(session: CurrentSession, index: CellIndex) -> Response:
    """The prototype behind a cell's call."""
    if (found := session.calls.prototype(index)) is None:
        raise HTTPException(404, "This call has no prototype.")
    return Response(found.jpeg, media_type="image/jpeg")


@router.get("/pair")
def pair(session: CurrentSession) -> list[dict[str, Any]]:
    decisions = session.labelling.decisions()
    return session.describe(unrated_pair(decisions), decisions)


@router.get("/labels.csv")
def export(session: CurrentSession) -> Response:
    content = csv_bytes(session.labelling.table())
    return Response(content, media_type="text/csv", headers={"Content-Disposition": "attachment"})


@router.post("/classes")
def add_class(session: CurrentSession, name: Annotated[str, Body(embed=True)]) -> str:
    return session.labelling.add_class(name)


@router.post("/labels")
def label(
    session: CurrentSession, indices: CellIndices, names: Annotated[list[str], Body()]
) -> None:
    """Its answer, like that of every decision, is sent only once the store has committed."""
    session.labelling.label(indices, names)


@router.post("/prototypes")
def pick(session: CurrentSession, indices: CellIndices, picked: Annotated[bool, Body()]) -> None:
    session.labelling.pick(indices, picked)


@router.post("/ratings")
def rate(
    session: CurrentSession,
    pair: Annotated[tuple[int, int], Body()],
    dissimilarity: Annotated[float, Body()],
) -> None:
    session.labelling.rate(pair, dissimilarity)


@router.post("/undo")
def undo(session: CurrentSession, event: Annotated[int, Body(embed=True)]) -> None:
    session.labelling.undo(event)


@router.post("/retraining")
def start_retraining(
    session: CurrentSession,
    recipe: Annotated[Literal["default", "prototypes", "artmap"] | None, Body(embed=True)] = None,
) -> None:
    session.start_retraining(recipe)


@router.get("/retraining")
def retraining(session: CurrentSession) -> dict[str, Any]:
    return session.job


def make_app(session: Session, token: str, port: int) -> Guard:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.session = session
    page = (STATIC / "index.html").read_text("utf-8").replace("{token}", token)
    app.add_route("/", lambda request: HTMLResponse(page))
    app.include_router(router, prefix=f"/{token}")
    app.mount(f"/{token}/static", StaticFiles(directory=STATIC))
    app.add_exception_handler(
        InputError, lambda request, error: JSONResponse({"detail": str(error)}, 409)
    )
    return Guard(app, token, port)
