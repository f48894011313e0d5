"""Fetching from the Human Protein Atlas: one request at a time, and from its own hosts only."""

import io
import json
import re
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from time import sleep
from typing import Self, TypeVar

import httpx
from PIL import Image

from protloc.core.errors import InputError
from protloc.core.files import atomic_path

SITE = "https://www.proteinatlas.org"
ATLAS_HOST = re.compile(r"([a-z0-9-]+\.)*proteinatlas\.org")
ENSEMBL_ID = re.compile(r"ENSG[0-9]{11}")
#: Seconds before each request, and before each further try of one that failed.
PAUSE = 0.25
BACKOFF = (2, 8, 30)
LONGEST_WAIT = 300
MAX_REDIRECTS = 5
MAX_BYTES = 100 * 2**20

Parsed = TypeVar("Parsed")


class Unreachable(InputError):
    """The site kept failing, as opposed to not having what was asked for."""


class Atlas:
    """A connection to the Atlas or, if `site` is elsewhere, to a mirror with the same paths."""

    def __init__(self, site: str = SITE) -> None:
        self.site = _url(site)
        agent = {"User-Agent": f"protloc/{version('protloc')}"}
        self._client = httpx.Client(headers=agent, timeout=60)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._client.close()

    def address(self, text: str) -> httpx.URL:
        """Where to ask for what the Atlas lists at `text`. Raises for any other host."""
        url = _url(text)
        if not ATLAS_HOST.fullmatch(self.site.host):
            if ATLAS_HOST.fullmatch(url.host) or url.netloc == self.site.netloc:
                return self.site.copy_with(raw_path=url.raw_path)
        elif ATLAS_HOST.fullmatch(url.host):
            return httpx.URL(scheme="https", host=url.host, raw_path=url.raw_path)
        raise InputError(f"{text} is not on the Atlas's own hosts")

    def ensembl_id(self, gene: str) -> str:
        """The id of a gene's symbol, or else of its synonym. The search returns near misses."""
        if ENSEMBL_ID.fullmatch(gene):
            return gene
        query = {"search": gene, "format": "json", "columns": "g,gs,eg", "compress": "no"}
        url = self.site.copy_with(path="/api/search_download.php", params=query)
        ids = self.fetch(str(url), lambda body: _matching_ids(json.loads(body), gene))
        if not ids:
            raise InputError(f"The Atlas has no gene {gene}", "Check it, or give its ENSG id.")
        if len(ids) > 1:
            raise InputError(f"{gene} names several genes", f"Give one of: {', '.join(ids)}.")
        return ids[0]

    def gene_address(self, gene: str) -> str:
        return str(self.site.copy_with(path=f"/{self.ensembl_id(gene)}.xml"))

    def save(self, address: str, path: Path, check: Callable[[bytes], object]) -> None:
        """Write the file whole or not at all, and only if it passes `check`."""
        body = self.fetch(address, lambda body: (check(body), body)[1])
        with atomic_path(path) as partial:
            partial.write_bytes(body)

    def fetch(self, address: str, parse: Callable[[bytes], Parsed]) -> Parsed:
        """Try again after a lost connection, a busy server, or a body that `parse` rejects."""
        url, waits = self.address(address), list(BACKOFF)
        while True:
            asked_wait = 0
            try:
                return parse(self._body(url))
            except httpx.HTTPStatusError as error:
                status, later = (
                    error.response.status_code,
                    error.response.headers.get("retry-after"),
                )
                cause = f"{url} answered {status} {error.response.reason_phrase}"
                if status < 500 and status not in (408, 429):
                    raise InputError(cause) from None
                asked_wait = int(later) if later and later.isdecimal() else 0
            except httpx.RequestError as error:
                cause = f"{url} could not be fetched ({error})"
            except (OSError, ValueError, SyntaxError, LookupError, TypeError) as error:
                cause = f"{url} gave something else than was asked for ({error})"
            if not waits or asked_wait > LONGEST_WAIT:
                raise Unreachable(cause, "Run the same command later: it goes on where it stopped.")
            sleep(max(waits.pop(0), asked_wait))

    def _body(self, url: httpx.URL) -> bytes:
        for _ in range(MAX_REDIRECTS):
            sleep(PAUSE)
            with self._client.stream("GET", url) as response:
                if response.next_request is not None:
                    url = self.address(str(response.next_request.url))
                    continue
                body = bytearray()
                for chunk in response.raise_for_status().iter_bytes():
                    body += chunk
                    if len(body) > MAX_BYTES:
                        raise InputError(f"{url} is larger than {MAX_BYTES >> 20} MB")
                return bytes(body)
        raise InputError(f"{url} redirects without end")


def check_jpeg(body: bytes) -> None:
    """Raises for an error page or an image that is cut short."""
    with Image.open(io.BytesIO(body), formats=["JPEG"]) as image:
        image.draft(None, (1, 1))
        image.load()


def _url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host:
            return url
    except httpx.InvalidURL:
        pass
    raise InputError(f"`{text}` is not a web address", "It must start with https:// or http://.")


def _matching_ids(hits: list[dict], gene: str) -> list[str]:
    named = [hit for hit in hits if str(hit["Gene"]).upper() == gene]
    aliased = [hit for hit in hits if gene in map(str.upper, hit.get("Gene synonym") or ())]
    return sorted({hit["Ensembl"] for hit in named or aliased})
