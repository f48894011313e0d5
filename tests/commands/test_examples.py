"""The examples in the public functions' docstrings run, and their keywords are all described."""

import doctest
import inspect
import re

import pytest
from helpers.atlas_server import atlas_server, gene_xml

import protloc

FUNCTIONS = [name for name in protloc.__all__ if inspect.isfunction(getattr(protloc, name))]


@pytest.fixture
def atlas(monkeypatch):
    with atlas_server() as server:
        server.hits = [{"Gene": "TP53", "Ensembl": "ENSG00000000001"}]
        server.files["/ENSG00000000001.xml"] = gene_xml("TP53", 1, "nucleoplasm", host=server.url)
        monkeypatch.setattr("protloc.commands.hpa.SITE", server.url)
        yield


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_example_runs(name, atlas, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(protloc, name).__doc__, {}, name, "", 0)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_keyword_is_explicit_typed_and_described(name):
    function = getattr(protloc, name)
    headings = " ".join(re.findall(r"^(\w[\w, ]*?)(?: :.*)?$", inspect.getdoc(function), re.M))
    for each in inspect.signature(function).parameters.values():
        assert each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        assert each.annotation is not each.empty
        assert each.name in re.split("[, ]+", headings)
