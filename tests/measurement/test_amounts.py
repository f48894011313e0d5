from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from helpers.drawn_cells import draw_cells, noisy, overlaps

from benchmarks.spotted_cells import Culture, measure
from protloc.comparison.background import with_backgrounds_alike
from protloc.core.field import Field
from protloc.measurement import patches
from protloc.segmentation.cells import find_cells


def culture(diameter=40):
    return Culture(diameter, np.random.default_rng(0), grid=3)


def test_totals_areas_and_shares():
    drawn = culture()
    protein = drawn.cytosol(2)
    field = drawn.field(protein, 100)
    assert measure(field).area_um2.isna().all()
    row = measure(replace(field, pixel_size_um=0.5)).iloc[4]
    cell, nucleus = drawn.cells == 5, drawn.nuclei == 5
    assert row.total == pytest.approx(100 * protein[cell].sum(), rel=0.01)
    assert row.nuclear_fraction == pytest.approx(protein[nucleus].sum() / protein[cell].sum(), 0.01)
    assert (row.area_um2, row.nucleus_area_um2) == (cell.sum() / 4, nucleus.sum() / 4)
    assert row.nuclear_ratio == pytest.approx(np.log2(row.nucleus_mean / row.cytoplasm_mean))


@pytest.mark.parametrize("radius", [15, 50])
def test_a_bare_nucleus_has_the_same_ring_alone_as_among_others(radius):
    y, x = np.indices((12 * radius,) * 2) / radius
    distances = np.array([np.hypot(y - at, x - at) for at in (6, 2, 10)])
    nearest = distances.min(axis=0)
    protein = 100 + np.where(nearest <= 1, 400, 300 * (2 - nearest).clip(0))
    protein = np.random.default_rng(0).poisson(protein).astype(np.float32)
    nuclei = ((distances.argmin(axis=0) + 1) * (nearest <= 1)).astype(np.int32)
    alone, among = (
        measure(Field({"protein": protein}, mask=mask, nucleus_mask=mask)).nuclear_ratio[0]
        for mask in (nuclei * (nuclei == 1), nuclei)
    )
    assert alone == pytest.approx(among, abs=0.04)


def test_cells_without_signal_have_no_pattern():
    drawn = culture()
    row = measure(drawn.field(drawn.cytosol() * (drawn.cells != 5), 100)).iloc[4]
    assert row["nuclear_fraction":"manders_thresholded_nucleus"].isna().all()


@pytest.mark.parametrize("diameter", [24, 70])
@pytest.mark.parametrize("outlines", ["given", "from the protein"])
def test_edge_ratio_tells_a_membrane_from_the_cytosol(diameter, outlines):
    drawn = culture(diameter)

    def ratios(pattern):
        field = drawn.field(pattern, 100)
        return measure(field if outlines == "given" else replace(field, mask=None)).edge_ratio

    assert (ratios(4 * drawn.rim(drawn.cells) + 0.5 * (drawn.cells > 0)) > 1.8).all()
    assert (ratios(4 * drawn.rim(drawn.cells)) > 3).all()
    assert ratios(1.0 * (drawn.cells > 0)).between(-0.2, 0.2).all()
    assert (ratios(drawn.cytosol()) < 0).all()
    assert ratios(1.0 * (drawn.nuclei > 0)).isna().all()


@pytest.mark.parametrize("side", [200, 500])
@pytest.mark.parametrize(("gain", "noise"), [(1, 1), (1, 8), (300, 1)])
@pytest.mark.parametrize("unit", ["cell", "image"])
@pytest.mark.parametrize("sigma", [0.3, 0.6])
def test_dispersion_of_the_protein_alone(side, gain, noise, unit, sigma):
    y, x = (np.indices((side, side)) - side / 2) / (side / 10)
    image = gain * noisy(200 * np.exp(-(x**2 + y**2) / (2 * sigma**2)), noise)
    (found,) = measure(Field({"protein": image}), unit).dispersion
    assert found == pytest.approx(np.sqrt(2) * sigma, rel=0.1)


@pytest.mark.parametrize("unit", ["cell", "image"])
def test_dispersion_is_about_each_cells_own_centre(unit):
    drawn = culture()
    table = measure(drawn.field(1.0 * (drawn.cells > 0), 100), unit)
    assert table.dispersion.to_numpy() == pytest.approx(1.3 / np.sqrt(2), rel=0.03)


def test_patches_and_large_fields_change_nothing(monkeypatch):
    drawn = culture(30)
    spots = drawn.spots(5)
    field = drawn.field(drawn.cytosol() + 5 * spots, 200, m=spots)
    field = replace(field, mask=field.mask * 200_000_000)
    whole = measure(field)
    monkeypatch.setattr(patches, "SIDE", 100)
    monkeypatch.setattr("protloc.core.field.LARGE_PIXELS", 1000)
    pd.testing.assert_frame_equal(measure(field), whole, rtol=0.02, atol=0.01)


def test_dividing_and_dying_cells_are_flagged():
    drawn = culture()
    nuclei = drawn.nuclei * (drawn.nuclei > 3)
    cv2.ellipse(nuclei, (62, 62), (20, 7), 30, 0, 360, 1, -1)
    cv2.circle(nuclei, (186, 62), 9, 2, -1)
    for place in ((302, 54), (318, 54), (310, 70)):
        cv2.circle(nuclei, place, 6, 3, -1)
    field = replace(drawn.field(drawn.cytosol(), 100), nucleus_mask=nuclei)
    field.channels["nucleus"][:] = drawn.record((nuclei > 0) * np.where(nuclei > 3, 1, 2.5), 200)
    assert measure(field)["flags"].tolist() == ["dividing", "dying", "dying", *[""] * 6]
    shrunken = cv2.erode(drawn.nuclei.astype(np.uint8), np.ones((15, 15))).astype(np.int32)
    field.channels["nucleus"][:] = drawn.record(3.0 * (shrunken > 0), 200)
    assert set(measure(replace(field, nucleus_mask=shrunken))["flags"]) == {""}


@pytest.mark.parametrize("spacing", [1.6, 1.9])
def test_the_dimmest_cells_of_a_confluent_field_keep_their_cytoplasm(spacing):
    drawing = draw_cells(24, 7, 7, spacing)
    levels = np.random.default_rng(0).uniform(60, 200, 49)
    channels = drawing.field(levels / 2, levels).channels
    box = np.s_[24:-24, 24:-24]
    cells = find_cells(Field({role: image[box].copy() for role, image in channels.items()}))
    assert overlaps(cells.labels, drawing.cells[box]).reshape(7, 7)[1:-1, 1:-1].min() > 0.7


def test_shares_are_not_compared_across_unlike_backgrounds():
    cells = pd.DataFrame(
        {"flags": ["", "no background"] * 2, "condition": ["a", "b", "a", "b"], "plate": 1}
    ).assign(protein="p", dose=0, time=0, area=10, background=[5.0, 0] * 2, total=200.0)
    cells[["nucleus_mean", "cytoplasm_mean", "intensity"]] = 20.0
    cells[["nuclear_ratio", "manders_m", "pearson_m"]] = 0.5
    alike = with_backgrounds_alike(cells)
    assert alike.total.tolist() == [250, 200] * 2
    assert alike.manders_m.isna().tolist() == [False, True] * 2
    assert alike.pearson_m.notna().all()
    assert with_backgrounds_alike(cells[1::2]).manders_m.notna().all()
