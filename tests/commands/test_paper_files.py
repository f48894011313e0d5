"""The further measurements in `compare` and `locate`, the figures, and the methods paragraph."""

import base64
import re
from xml.etree import ElementTree

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import protloc
from protloc.comparison.imaging_check import ImagingCheck
from protloc.io.tables import read_csv

SIDE, PIXEL = 240, 0.4
DRUG = "<b>$x$ & ../As"


def field(rng, n_puncta, gain=1.0):
    """Nine smooth cells. The marker's twelve spots are in the protein too, up to `n_puncta`."""
    protein, dna, marker, spots = np.zeros((4, SIDE, SIDE), np.float32)
    for centre in 40 + 80 * np.array(list(np.ndindex(3, 3))):
        cv2.circle(protein, centre.tolist(), int(rng.integers(33, 37)), rng.uniform(0.9, 1.1), -1)
        cv2.circle(protein, centre.tolist(), 13, 0.5, -1)
        cv2.circle(dna, centre.tolist(), 13, 1, -1)
        for n, angle in enumerate(rng.uniform(0, 7) + np.arange(12) * np.pi / 6):
            x, y = (centre + 23 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
            marker[y, x], spots[y, x] = 30, 25 * (n < n_puncta)
    lights = gain * (protein + spots), dna, marker + 0.1 * (protein > 0)
    images = [100 + rng.poisson(5 + 300 * cv2.GaussianBlur(x, (0, 0), 1.2)) for x in lights]
    return dict(zip(("protein_image", "nucleus_image", "marker:LAMP1"), images, strict=True))


def plate(**conditions):
    rng = np.random.default_rng(0)
    wells = [(name, kind) for name, kind in conditions.items() for _ in range(3)]
    return pd.DataFrame(
        field(rng, *kind) | {"protein": "G3BP1", "condition": name, "well": f"B{n + 2:02}"}
        for n, (name, kind) in enumerate(wells)
    )


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    sheet = plate(**{"DMSO": (0,), DRUG: (12,), "degrader": (0, 0.4)})
    return protloc.compare(
        sheet, tmp_path_factory.mktemp("compared"), control="DMSO", pixel_size_um=PIXEL
    )


def change(result, condition, measure):
    return result.changes.set_index(["condition", "measure"]).loc[condition, measure]


def test_puncta_and_overlap_are_tested_and_put_into_words(compared):
    puncta = change(compared, DRUG, "puncta_count")
    assert puncta["moved"] and puncta["effect"] == pytest.approx(12, abs=1.2)
    assert change(compared, DRUG, "pearson_LAMP1")["moved"]
    assert "forms puncta" in compared.summary[0]
    assert "overlaps more with LAMP1" in compared.summary[0]


def test_less_protein_is_measured_but_is_no_move(compared):
    total = change(compared, "degrader", "total")
    assert total["effect"] / total["control_mean"] == pytest.approx(-0.6, abs=0.06)
    assert total["q"] < 0.05
    assert not compared.changes.query("condition == 'degrader'")["moved"].any()


def test_z_prime_follows_from_the_cells_of_each_well(compared):
    wells = compared.cells.groupby(["condition", "well"])["puncta_fraction"].mean()
    low, high = wells["DMSO"], wells[DRUG]
    expected = 1 - 3 * (stats.tstd(low) + stats.tstd(high)) / (high.mean() - low.mean())
    assert change(compared, DRUG, "puncta_fraction")["z_prime"] == pytest.approx(expected)


def test_every_figure_is_an_svg_with_text_and_a_table(compared):
    figures = list((compared.path / "figures").glob("*.svg"))
    assert {path.stem.rsplit("_")[-1] for path in figures} == {"cells", "montage", "plate"}
    assert not list(compared.path.parent.glob("*.svg"))
    for path in figures:
        assert len(read_csv(path.with_suffix(".csv")))
        assert "".join(ElementTree.parse(path).find(".//{*}text").itertext())


def test_a_figures_table_holds_the_cells_and_the_tested_means(compared):
    (path,) = (compared.path / "figures").glob("*As_puncta_count_cells.csv")
    table = pd.read_csv(path)
    cells = table.query("point == 'cell'").merge(compared.cells, on=["row", "cell"])
    assert len(cells) == 54 and (cells["value"] == cells["puncta_count"]).all()
    means = table.query("point == 'replicate mean'").groupby("group")["value"].mean()
    assert np.ptp(means) == pytest.approx(change(compared, DRUG, "puncta_count")["effect"])
    assert DRUG in "".join(ElementTree.parse(path.with_suffix(".svg")).getroot().itertext())


def test_a_montage_has_one_contrast_and_a_true_scale_bar(compared):
    (path,) = (compared.path / "figures").glob("*degrader_montage.svg")
    svg = path.read_text()
    png = base64.b64decode(re.search(r"base64,([^\"]+)", svg)[1])
    image = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
    span = pd.read_csv(path.with_suffix(".csv"))["side_pixels"][0]
    control, dim = (np.quantile(image[top:][:span, :span], 0.9) for top in (0, len(image) // 2))
    assert min(control, dim) / max(control, dim) == pytest.approx(0.4, abs=0.1)
    points_a_pixel = float(re.search(r"<image[^>]*matrix\(([\d.]+)", svg)[1])
    left, right = re.search(r"M ([\d.]+) [\d.]+\s+L ([\d.]+) [^>]*stroke: #ffffff", svg).groups()
    length = (float(right) - float(left)) / points_a_pixel * PIXEL
    assert length == pytest.approx(float(re.search(r">([\d.]+) µm<", svg)[1]), rel=0.02)


def test_methods_say_what_was_done_and_no_more(compared):
    text = (compared.path / "methods.md").read_text()
    for fact in (protloc.__version__, "0.4 µm", "LAMP1", "n = 3", "DMSO", "Manders EMM"):
        assert fact in text
    for other in ("EC50", "tracked", "DAB", "Z-stacks", "Ruifrok"):
        assert other not in text


def test_locate_pools_the_measurements_and_names_the_marker(tmp_path):
    sheet = plate(DMSO=(0,), drug=(12,))[::3]
    result = protloc.locate(sheet, tmp_path)
    assert result.proteins["follows"].tolist() == result.images["follows"].tolist() == ["", "LAMP1"]
    assert "It follows LAMP1" in result.summary[1] and "does not follow LAMP1" in result.summary[0]
    by_row = result.cells.groupby("well")
    assert result.images["total"].tolist() == pytest.approx(by_row["total"].median(), rel=1e-5)
    assert result.images["puncta_count"].tolist() == pytest.approx([0, 12], abs=1.2)
    assert "Check the puncta" in (tmp_path / "report.html").read_text()

    own = tmp_path / "figures/my edits.svg"
    own.write_text("<svg/>")
    protloc.segment(sheet, tmp_path, overwrite=True)
    assert list(own.parent.iterdir()) == [own] and not (tmp_path / "methods.md").exists()


def test_a_film_gets_traces_of_its_cells(tmp_path):
    frames = [field(np.random.default_rng(0), n) for n in (0, 0, 6, 12)]
    film = {role: np.stack([f[f"{role}_image"] for f in frames]) for role in ("protein", "nucleus")}
    protloc.locate(film, tmp_path, axes="TYX", frame_interval="2min")
    traces, course = (
        pd.read_csv(next((tmp_path / "figures").glob(name)))
        for name in ("*traces.csv", "*puncta_count_course.csv")
    )
    assert traces.groupby("track").size().tolist() == [4] * 9
    assert course["time"].tolist() == [0, 2, 4, 6]
    assert course["value"].tolist() == pytest.approx([0, 0, 6, 12], abs=1.2)


def test_a_full_page_has_coarser_montages_and_fewer_details_but_all_files(tmp_path, monkeypatch):
    for name, value in {"DETAIL_BYTES": 20_000, "PAGE_BYTES": 0, "LEAST_DETAILED": 1}.items():
        monkeypatch.setattr(f"protloc.report.compare.{name}", value)
    monkeypatch.setattr(ImagingCheck, "_check", lambda *_: ({}, False))
    protloc.compare(plate(DMSO=(0,), a=(12,), b=(10,)), tmp_path, control="DMSO")
    page, files = (tmp_path / "report.html").read_text(), list(tmp_path.glob("*/*_montage.svg"))
    assert page.count('<h2 id="figures-') == page.count("Its figures and tests") == 1
    assert len(files) == 2 and all("image/png" in file.read_text() for file in files)
    figures = map(base64.b64decode, re.findall(r'svg\+xml;base64,([^"]+)', page))
    (pixels,) = re.findall(rb'image/jpeg;base64,([^"]+)', b"".join(figures))
    image = cv2.imdecode(np.frombuffer(base64.b64decode(pixels), np.uint8), cv2.IMREAD_COLOR)
    assert len(pixels) <= 10_000 * 4 / 3 + 4 and image.shape[1] == pytest.approx(
        3 * len(image), 0.02
    )
