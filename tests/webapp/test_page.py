"""The page, in headless Chromium."""

import re

import pytest
from helpers.reviews import KNOWN, NEW, indices_of, label
from playwright.sync_api import expect

from protloc.io.tables import read_csv
from protloc.runs.finished import FinishedRun

PATIENCE_MS = 120_000


@pytest.fixture
def page(browser, result, serve):
    """The open page. It must log no error and ask no other server for anything."""
    expect.set_options(timeout=PATIENCE_MS)
    page, address, faults = (
        browser.new_context(viewport={"width": 1280, "height": 720}).new_page(),
        serve(result),
        [],
    )
    own = address.partition("?")[0]
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.goto(address)
    expect(page.locator(".tile")).to_have_count(44)
    yield page
    page.context.close()
    assert faults == []


def show(page, protein, count=4):
    with page.expect_response(lambda response: f"search={protein}&" in response.url):
        page.fill("#search", protein)
    page.locator("#cells").focus()
    expect(page.locator(".tile")).to_have_count(count)


def titles(page):
    return [tile.get_attribute("title") for tile in page.locator(".tile").all()]


def in_order(page):
    """All cells, so that a tile's position is its cell's index."""
    page.uncheck("#hide-labelled")
    with page.expect_response(lambda response: "order=by+image" in response.url):
        page.select_option("#order", "by image")
    expect(page.locator(".tile").nth(1)).to_have_attribute("title", "s1_1_protein.tif, cell 2")
    return page.locator(".tile")


def saved(page, text):
    expect(page.locator("#status.saved")).to_contain_text(text)


def test_cells_sorted_into_a_new_class_teach_the_model(page, result):
    name = "<script>"
    expect(page.locator(".tile .call", has_text=name)).to_have_count(0)
    show(page, "N1")
    for tile in page.locator(".tile").all():
        tile.click()
    page.keyboard.press("n")
    page.keyboard.type(f"{name}\n")
    saved(page, f"4 cells saved as {name}")
    for protein, keys in (("N2", "a3"), ("N3", "a3"), ("C1", "a1"), ("C2", "a1")):
        expect(page.locator(".tile")).to_have_count(0)
        show(page, protein)
        page.keyboard.type(keys)
    expect(page.locator("#totals")).to_contain_text("20 of 44 cells labelled")

    show(page, "N4")
    page.locator(".gallery.cluster").first.click()
    expect(page.locator("#gallery-title")).to_contain_text("Candidate pattern")
    pattern = titles(page)
    page.click("#open-retraining")
    page.click("#retrain")
    # The novelty threshold may set a few held-out cells aside, and those are not right.
    expect(page.locator(".score b")).to_have_text(["40%", re.compile(r"^(85|9.|100)%")])
    expect(page.locator("#report")).to_contain_text(f"cells that were unknown are now {name}")
    expect(page.locator("#report td").first).to_have_text(name)
    page.click("#update-after")
    expect(page.locator("#update .job")).to_contain_text(f"N4: {name}")
    with page.expect_popup() as report:
        page.click("text=Open the report")
    expect(report.value.locator("body")).to_contain_text(name)
    report.value.close()
    proteins = read_csv(result / "proteins.csv").set_index("protein")
    assert proteins.loc[["N1", "N4"], ["predicted", "n_labelled"]].values.tolist() == [
        [name, "4"],
        [name, "0"],
    ]
    assert name not in FinishedRun(result).model().classifier.classes_
    page.keyboard.press("Escape")
    assert titles(page) == pattern
    expect(page.locator(".tile .call").filter(has_text=name).first).to_be_visible()
    expect(page.locator(".gallery.called .name", has_text=name)).to_have_text(name)
    expect(page.locator("script")).to_have_count(1)

    with page.expect_download() as download:
        page.click("text=Export labels")
    assert download.value.path().read_text().count(name) == 12


def test_mouse_and_keys_reach_the_store(page, result):
    labelling, tiles, keyboard = label(result), page.locator(".tile"), page.keyboard
    page.uncheck("#hide-labelled")
    page.select_option("#order", "by image")
    expect(tiles.first).to_have_attribute("title", "s1_1_protein.tif, cell 1")

    first, third = (tiles.nth(i).bounding_box() for i in (0, 2))
    page.mouse.move(first["x"] + 20, first["y"] + 20)
    page.mouse.down()
    page.mouse.move(third["x"] + 20, third["y"] + 60, steps=3)
    page.mouse.up()
    for key in ("Shift+Digit1", "Shift+Digit2", "Enter"):
        keyboard.press(key)
    saved(page, "3 cells saved as Cytosol + Nucleoplasm")

    tiles.nth(4).click()
    tiles.nth(6).click(modifiers=["Shift"])
    for key in ("ArrowRight", "ArrowRight", "Space", "x"):
        keyboard.press(key)
    saved(page, "4 cells saved as artefact")
    both = dict.fromkeys([0, 1, 2], "Cytosol;Nucleoplasm")
    assert labelling.decisions().labels == both | dict.fromkeys([4, 5, 6, 8], "artefact")
    keyboard.press("Control+z")
    saved(page, "Undid artefact for 4 cells")
    assert labelling.decisions().labels == both

    markup = '<img src=x onerror="document.title=1">'
    page.fill("#new-class input", markup)
    keyboard.press("Enter")
    saved(page, markup)
    expect(page.locator("#classes .name").nth(2)).to_have_text(markup)
    expect(page.locator("#classes img, #status img")).to_have_count(0)

    before = page.locator(".tile img").first.get_attribute("src")
    page.click(".channel.nucleus")
    expect(page.locator(".tile img").first).to_have_attribute(
        "src", before.replace("protein", "protein&role=nucleus")
    )


def test_two_tabs_stay_in_step_and_keep_each_others_work(page, result):
    labelling, tiles, other = label(result), in_order(page), page.context.new_page()
    other.goto(page.url)
    in_order(other)
    tiles.first.click()
    page.keyboard.press("1")
    expect(other.locator(".chip")).to_have_text(["Cytosol"])
    other.keyboard.press("z")  # It asks first, and Playwright answers no.
    saved(other, "Nothing was undone")

    other.route("**/version?", lambda route: route.fulfill(json=""))
    tiles.nth(1).click()
    page.keyboard.press("1")
    expect(page.locator(".chip")).to_have_count(2)
    other.locator(".tile").nth(1).click()
    other.keyboard.press("2")
    expect(other.locator(".alarm")).to_contain_text("labelled in another tab")
    assert labelling.decisions().labels == {0: "Cytosol", 1: "Cytosol"}


def test_labels_are_added_to_undone_redone_and_renamed(page, result):
    labelling, tiles, keyboard = label(result, N1="Spots"), in_order(page), page.keyboard
    tiles.nth(24).click()
    expect(page.get_by_label("Tick Spots")).to_be_checked()
    page.get_by_label("Tick Cytosol").check()
    keyboard.press("Enter")
    saved(page, "1 cell saved as Cytosol + Spots")

    calls = labelling.run.cells["predicted"].tolist()
    for name in KNOWN:
        tiles.nth(calls.index(name)).click()
    for key, words, count in (("y", "2 cells", 6), ("z", "Undid", 4), ("Shift+Z", "Redid", 6)):
        keyboard.press(key)
        saved(page, words)
        assert len(labelling.decisions().labels) == count

    for old, new, button, labels in (
        ("Spots", "Dots", "Rename", ["Cytosol;Dots", "Dots"]),
        ("Dots", "nucleoplasm", "Merge", ["Cytosol;Nucleoplasm", "Nucleoplasm"]),
        ("Nucleoplasm", "", "Delete", ["Cytosol", None]),
    ):
        expect(tiles.nth(25)).to_contain_text(old)
        page.click("#open-editing")
        page.select_option("#editing select", old)
        page.fill("#editing input", new)
        page.get_by_role("button", name=button, exact=True).click()
        saved(page, f"{old} is now" if new else "Deleted")
        assert [labelling.decisions().labels.get(index) for index in (24, 25)] == labels


def test_all_stays_at_hand_when_enlarged_and_after_a_reload(page, result):
    labelling = label(result)
    for number in range(17):
        labelling.add_class(f"class {number}")
    expect(page.locator(".class")).to_have_count(20)
    in_order(page).first.dblclick()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#enlarged h2")).to_have_text("s1_1_protein.tif, cell 2")
    page.keyboard.press("3")
    saved(page, "1 cell saved as class 0")
    assert labelling.decisions().labels == {1: "class 0"}
    expect(page.locator(".class").first).to_contain_text("class 16")
    page.keyboard.press("0")
    saved(page, "1 cell saved as class 16")
    page.click(".channel.nucleus")
    page.fill("[name=gain]", "2")
    contrast = re.compile("role=nucleus&gain=4")
    expect(page.locator("#enlarged img").first).to_have_attribute("src", contrast)
    for part in ("#details > img", "#details dl", "#new-class"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)

    page.click(".gallery.doubt")
    show(page, "unknown", (labelling.run.cells["predicted"] == "unknown").sum().item())
    page.click("text=All unknown")
    expect(page.locator("#gallery-title")).to_contain_text("Called unknown")
    page.reload()
    expect(page.locator("#gallery-title")).to_contain_text("Called unknown")
    expect(page.locator("#search")).to_have_value("unknown")
    expect(page.locator(".tile img").first).to_have_attribute("src", contrast)


def test_picked_and_rated_prototypes_stand_beside_the_calls(page, result):
    labelling = label(result, N1=NEW, N2=NEW, C1="Cytosol", C2="Cytosol")
    picked = [indices_of(labelling.run, protein)[0] for protein in ("C1", "N1")]
    page.uncheck("#hide-labelled")
    page.select_option("#order", "by image")
    expect(page.locator(".tile").first).to_have_attribute("title", "s1_1_protein.tif, cell 1")
    for index in picked:
        page.locator(".tile").nth(index).click()
    page.keyboard.press("p")
    expect(page.locator(".tile .star")).to_have_count(2)
    page.keyboard.press("r")
    expect(page.locator("#rating figcaption b")).to_have_text(["Cytosol", NEW])
    page.keyboard.press("5")
    expect(page.locator("#rating")).to_be_hidden()
    assert labelling.decisions().ratings == {tuple(picked): 1}

    page.click("#open-retraining")
    page.select_option("#recipe", "prototypes")
    page.click("#retrain")
    expect(page.locator(".score").first).to_contain_text("no model")
    page.keyboard.press("Escape")
    page.locator(".tile").nth(picked[1]).click()
    expect(page.locator(".prototype")).to_contain_text(f"{NEW}{labelling.run.origin(picked[1])}")
    expect(page.locator(".prototype img")).to_have_js_property("naturalWidth", 112)
    page.click("text=Proposed prototypes")
    expect(page.locator("#gallery-title")).to_contain_text("Far from every prototype")
    proposed = page.locator(".tile").first.get_attribute("title")
    assert proposed.startswith(("s1_4_", "s1_5_", "s1_6_"))  # The pattern that has no label.
