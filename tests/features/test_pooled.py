from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.ndimage import correlate, gaussian_filter, sobel

from protloc.core.cells import Crop
from protloc.features.colocalisation import correlations
from protloc.features.compartments import MAX_TILES, standard_view, tiles
from protloc.features.distribution import QUANTILES, quantiles
from protloc.features.pooled import Pooled, Pooled48
from protloc.features.response_sums import gradient_products, response_sums

Y, X = np.mgrid[-120:121, -140:141]
MASK, NUCLEUS = np.hypot(Y / 105, X / 130) < 1, np.hypot(Y - 10, X + 20) < 45
ALL = ("protein", "nucleus", "body", "reference")
ROLES = [ALL[:1], ALL[:2], ALL, ("protein", "reference")]


def mottled(seed):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=MASK.shape), 3)
    return np.exp(0.4 * noise / noise.std())


def cell(protein=None, roles=ALL):
    protein = mottled(0) if protein is None else protein
    images = dict(zip(ALL, (protein, NUCLEUS * mottled(1), mottled(2), mottled(3)), strict=True))
    channels = {role: images[role].astype(np.float32) for role in roles}
    return Crop(channels, MASK, NUCLEUS if "nucleus" in roles else None, 90.0)


def measured(crop, kind=Pooled48):
    table = kind().measure([crop], tuple(crop.channels))
    return dict(zip(table.names, table.values[0], strict=True))


def differences(first, second):
    return np.abs(np.subtract(list(measured(first).values()), list(measured(second).values())))


def moved(crop, move):
    return replace(
        crop,
        channels={role: move(image) for role, image in crop.channels.items()},
        mask=move(crop.mask),
        nucleus=None if crop.nucleus is None else move(crop.nucleus),
    )


def spots(sigma, count):
    image = np.zeros(MASK.shape)
    image.flat[np.random.default_rng(0).choice(np.flatnonzero(MASK), count)] = 1
    return gaussian_filter(image, sigma)


@pytest.mark.parametrize("roles", ROLES)
@pytest.mark.parametrize("move", [np.rot90, np.fliplr, np.transpose, lambda a: np.pad(a, 13)])
def test_turns_mirrors_and_margins_change_nothing(roles, move):
    crop = cell(roles=roles)
    assert differences(crop, moved(crop, move)).max() < 0.01


@pytest.mark.parametrize("factor", [0.6, 2])
def test_magnification_matters_far_less_than_pattern(factor):
    crop = cell()
    zoomed = differences(crop, crop.zoom(factor)).mean()
    assert zoomed < 0.1 * differences(crop, cell(spots(2, 60))).mean()


def test_each_channel_has_its_own_gain():
    crop = cell()
    gains = dict(zip(ALL, (1e-3, 40, 65535, 0.5), strict=True))
    scaled = replace(crop, channels={role: gains[role] * crop.channels[role] for role in ALL})
    assert differences(crop, scaled).max() < 1e-3


def test_neighbours_are_not_measured():
    assert differences(cell(), cell(np.where(MASK, mottled(0), 1000))).max() == 0


def test_the_outline_of_a_flat_cell_is_no_texture():
    found = measured(cell(np.ones(MASK.shape)))
    assert found["edge_contrast_fine"] == pytest.approx(found["nucleus_contrast_fine"], abs=0.01)
    assert found["edge_level"] == pytest.approx(found["nucleus_level"], abs=0.01)


def test_shares_follow_the_drawn_amounts():
    protein = np.where(NUCLEUS, 4.0, 1.0)
    found = measured(cell(protein))
    assert found["nucleus_level"] - found["cytoplasm_level"] == pytest.approx(np.log(4), abs=0.1)
    assert sum(found[f"{part}_share"] for part in ("nucleus", "rim", "cytoplasm")) == pytest.approx(
        1, abs=0.01
    )
    beyond_rim = MASK & (np.hypot(Y - 10, X + 20) > 45 + 0.07 * 90)
    expected = protein[beyond_rim].sum() / protein[MASK].sum()
    assert found["cytoplasm_share"] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    "region, drawn",
    [
        ("nucleus", np.hypot(Y - 10, X + 20) < 30),
        ("rim", abs(np.hypot(Y - 10, X + 20) - 45) < 3),
        ("perinuclear", abs(np.hypot(Y - 10, X + 20) - 62) < 6),
        ("edge", np.hypot(Y / 105, X / 130) > 0.94),
    ],
)
def test_the_stained_region_is_the_brightest(region, drawn):
    levels = {
        name: value for name, value in measured(cell(drawn)).items() if name.endswith("level")
    }
    assert max(levels, key=levels.get) == f"{region}_level"


def test_fibres_are_ridges_and_puncta_are_blobs():
    lines = np.zeros(MASK.shape, np.uint8)
    for x in range(0, 400, 25):
        cv2.line(lines, (x, 0), (x - 120, 240), 255)
    fibres, puncta = measured(cell(gaussian_filter(lines / 255, 2))), measured(cell(spots(2, 60)))
    assert fibres["cell_ridges_fine"] > puncta["cell_ridges_fine"] + 0.2
    assert puncta["cell_blobs_fine"] > fibres["cell_blobs_fine"] + 0.2
    assert fibres["cell_coherence_fine"] > 0.9 > 0.6 > puncta["cell_coherence_fine"]
    assert fibres["cell_spots_elongation"] > 1 > 0.4 > puncta["cell_spots_elongation"]


def test_peaks_show_the_pattern_and_haze_what_lies_around_it():
    puncta = spots(2, 30)
    found = measured(cell(puncta / puncta[MASK].mean() + 0.7))
    assert found["peaks_blobs_fine"] > found["cell_blobs_fine"] + 0.1
    assert found["haze_contrast_fine"] < found["cell_contrast_fine"] - 0.3


def test_large_bodies_differ_from_small_ones():
    small, large = measured(cell(spots(2, 60))), measured(cell(spots(9, 4)))
    assert large["cell_patches_size"] > small["cell_patches_size"] + 1
    assert large["cell_patches_density"] < small["cell_patches_density"] - 1
    assert large["cell_grains_2"] < small["cell_grains_2"] - 0.5


def test_the_protein_follows_the_reference_that_it_copies():
    found = measured(cell(mottled(2)))
    assert found["cytoplasm_with_body"] > 0.9 and abs(found["cytoplasm_with_reference"]) < 0.2
    assert found["cytoplasm_rises_with_body"] > 0.95


def test_partial_correlation_is_that_of_the_residuals():
    rng = np.random.default_rng(0)
    protein, body, reference = samples = rng.normal(size=(3, 3)) @ rng.normal(size=(3, 200))
    residuals = [a - np.polyval(np.polyfit(reference, a, 1), reference) for a in (protein, body)]
    found = correlations(np.cov(samples)[None], ["body", "reference"])
    assert found["with_body"][0] == pytest.approx(np.corrcoef(residuals)[0, 1])


def test_both_sizes_describe_a_cell_alike():
    puncta = cell(spots(3, 60))
    small, large, other = measured(puncta), measured(puncta, Pooled), measured(cell(), Pooled)
    assert list(small) == list(large)
    for name in ("nucleus_share", "rim_share", "edge_share"):
        assert small[name] == pytest.approx(large[name], abs=0.01)
    assert abs(small["cell_blobs_fine"] - large["cell_blobs_fine"]) < 0.5 * abs(
        other["cell_blobs_fine"] - large["cell_blobs_fine"]
    )


@pytest.mark.parametrize("shape", [(1, 1), (40, 37), (3, 1040)])
def test_compiled_responses_are_scipys(shape):
    rng = np.random.default_rng(0)
    (near, far), tensor = 0.4 + rng.random((2, 2, *shape), "f4"), rng.random((3, *shape), "f4")
    regions = rng.random((6, *shape), "f4") * (rng.random(shape) > 0.3)
    framed, products = np.pad(near[0], 1, "edge"), np.empty_like(tensor)
    gradient_products(framed, regions[0], products)
    dy, dx = (sobel(near[0], axis, mode="nearest") * regions[0] / 8 for axis in (0, 1))
    np.testing.assert_allclose(products, [dx**2 + dy**2, dx**2 - dy**2, 2 * dx * dy], atol=1e-6)

    steps = [1, 2, 1], [-1, 0, 1], [1, -2, 1]
    xx, xy, yy = (
        correlate(near[0], np.outer(steps[n], steps[2 - n]) / 4, mode="nearest") for n in range(3)
    )
    low, high = np.linalg.eigvalsh(np.array([[xx, xy], [xy, yy]]).T).T
    detail, other = near - far
    responses = [
        *(np.ones(shape), near[0], detail**3, abs(detail)),
        *np.maximum([-high, -low - abs(high), low], 0) ** 2,
        *(low**2 + high**2, products[0], np.hypot(*tensor[1:]), tensor[0]),
        *(detail**2, detail * other, other**2),
    ]
    haze = np.interp(far[0] ** 2 - 0.1, [0.15, 0.4, 0.6, 1], [0, 1, 1, 0])
    weights = [regions[0] * (near[0] ** 2 - 0.1) ** 2, regions[0] * haze, *regions]
    found = response_sums(framed, near, far, products[0], tensor, regions)
    np.testing.assert_allclose(found, np.einsum("ryx,wyx->rw", responses, weights), 1e-4, 1e-4)


def test_quantiles_are_numpys():
    view = standard_view(cell(), ALL, 48)
    protein = view.channels[0].ravel()
    found = np.array(list(quantiles(view, protein[None]).values()))
    for column, weights in zip(found.T, view.weights, strict=True):
        levels = np.quantile(protein + 0.05, QUANTILES, weights=weights, method="inverted_cdf")
        expected = np.log(levels / np.average(protein + 0.05, weights=weights) + 0.1)
        np.testing.assert_allclose(column, expected, atol=2e-3)


def test_a_lost_nucleus_leaves_all_to_the_cytoplasm():
    view = standard_view(replace(cell(), nucleus=NUCLEUS & False), ALL, 64)
    np.testing.assert_allclose(view.regions[2], view.cover, atol=1e-6)


def test_a_huge_field_is_sampled_at_the_true_scale():
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(700, 700)), 1.5)
    image = np.exp(3 * noise).astype(np.float32)
    field = Crop({"protein": image}, np.ones(image.shape, bool), None, 10.0, "image")
    assert len(tiles(field)) == MAX_TILES
    whole, corner = measured(field), measured(moved(field, lambda a: a[:150, :150]))
    for name in ("cell_contrast_fine", "cell_contrast_coarse", "cell_smoothness_small"):
        assert whole[name] == pytest.approx(corner[name], abs=0.08)
