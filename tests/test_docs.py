"""The manual's links lead somewhere, and its Python examples run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL], ids=lambda page: page.name
)
def test_each_link_leads_to_a_file_and_one_heading(page):
    for file, anchor in links(page):
        assert file.is_file()
        assert not anchor or anchors(file).count(anchor) == 1, f"{file.name}#{anchor}"


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in MANUAL} <= {file for file, _ in links(ROOT / "README.md")}


def test_the_python_examples_run(tmp_path, monkeypatch):
    blocks = CODE_BLOCK.findall((ROOT / "docs" / "python.md").read_text(encoding="utf-8"))
    examples = [code for language, code in blocks if language == "python"]
    assert examples
    monkeypatch.chdir(tmp_path)
    names = {}
    for number, code in enumerate(examples, 1):
        exec(compile(code, f"python.md, example {number}", "exec"), names)
