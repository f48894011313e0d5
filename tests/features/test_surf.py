from dataclasses import replace

import mahotas
import numpy as np
import pytest
from mahotas.features import surf
from scipy.ndimage import gaussian_filter
from skimage.morphology import convex_hull_image

from protloc.core.cells import Crop
from protloc.features.baseline import overlap, texture, threshold_adjacency
from protloc.features.morphology import OBJECTS, SKELETON, object_features, skeleton_features
from protloc.features.surf import (
    DIAMETER,
    LENGTH,
    MAX_POINTS,
    Surf,
    SurfRef,
    describe_points,
    find_points,
)


def blotches(seed, side=120):
    image = gaussian_filter(np.random.default_rng(seed).random((side, side)), 2)
    return np.rint(np.interp(image, (image.min(), image.max()), (0, 255))).astype(np.uint8)


def crop_of(scale=DIAMETER, **channels):
    mask = np.ones(channels["protein"].shape, bool)
    return Crop(
        {role: each.astype(np.float32) for role, each in channels.items()}, mask, None, scale
    )


def descriptors(features, crop):
    return features.measure([crop], tuple(crop.channels)).arrays[features.name][0]


def test_points_lie_on_spots_even_at_the_frame():
    spots = np.array([[6, 40], [45, 70], [80, 9]])
    image = np.zeros((90, 100))
    image[tuple(spots.T)] = 9000, 6000, 3000
    image = gaussian_filter(image, 2.5, mode="constant")
    points = find_points(image)
    np.testing.assert_allclose(points[:3, :2], spots, atol=1)
    assert describe_points(image, points).shape == (len(points), LENGTH)


def test_descriptors_away_from_the_frame_are_those_of_mahotas():
    image = blotches(0)
    expected = surf.surf(image)
    assert len(expected) > 5
    np.testing.assert_allclose(describe_points(image, expected[:, :5]), expected[:, 6:], atol=0.02)


def test_references_are_described_at_the_proteins_points():
    protein, other = blotches(0), blotches(1)
    alone = descriptors(Surf(), crop_of(protein=protein, nucleus=other))
    joined = descriptors(SurfRef(), crop_of(body=protein, nucleus=other, protein=protein))
    own, nucleus, body = np.split(joined, 3, axis=1)
    assert np.array_equal(own, alone) and np.array_equal(body, alone)
    assert np.abs(nucleus - alone).max(axis=1).min() > 0.02
    assert np.array_equal(descriptors(SurfRef(), crop_of(protein=protein)), alone)


def test_points_are_limited_and_a_black_cell_has_none():
    assert descriptors(Surf(), crop_of(protein=blotches(0, 500))).shape == (MAX_POINTS, LENGTH)
    black = np.zeros((40, 40))
    assert descriptors(SurfRef(), crop_of(protein=black, nucleus=black)).shape == (0, 2 * LENGTH)


def test_neighbours_and_magnification_change_nothing():
    image, mask = blotches(0), np.hypot(*np.mgrid[-60:60, -60:60]) < 45
    alone = descriptors(Surf(), replace(crop_of(protein=image * mask), mask=mask))
    doubled, wider = (each.repeat(2, axis=0).repeat(2, axis=1) for each in (image, mask))
    crowded = descriptors(Surf(), replace(crop_of(2 * DIAMETER, protein=doubled), mask=wider))
    distances = np.linalg.norm(alone[:, None] - crowded, axis=2).min(axis=1)
    assert len(alone) > 20 and np.median(distances) < 0.03


def test_texture_agrees_with_mahotas():
    grey, mask = blotches(0), blotches(1) > 90
    expected = mahotas.features.haralick(
        (grey // 8 + 1) * mask, ignore_zeros=True, use_x_minus_y_variance=True, return_mean=True
    )
    np.testing.assert_allclose(texture(grey, mask), expected, rtol=1e-6)


def test_threshold_adjacency_agrees_with_mahotas_and_counts_only_the_mask():
    grey, mask = blotches(0), np.ones((120, 120), bool)
    found = threshold_adjacency(grey, mask, mahotas.otsu(grey))
    np.testing.assert_allclose(found, mahotas.features.pftas(grey), atol=1e-9)
    near, far = (threshold_adjacency(np.pad(grey, n), np.pad(mask, n), 100) for n in (1, 50))
    np.testing.assert_array_equal(near, far)


def test_objects_of_a_worked_example():
    grey = np.zeros((7, 20), np.uint8)
    grey[2:5, 1:4], grey[3, 2] = 100, 0  # A ring of 8 pixels around x = 2.
    grey[3, 13:15] = 100  # A pair around x = 13.5.
    grey[3, 8] = 40  # Too faint to be an object.
    centre = (800 * 2 + 200 * 13.5 + 40 * 8) / 1040
    near, far = centre - 2, 13.5 - centre
    unbounded = [2, 1, 5, 9, 4, (near + far) / 2, ((far - near) / 2) ** 2, far / near]
    found = object_features(grey, grey > 50)
    assert len(found) == len(OBJECTS)
    np.testing.assert_allclose(found, [*np.log1p(unbounded), 1000 / 1040])


def test_skeletons_of_a_worked_example():
    cross, bar = np.zeros((2, 15, 30), bool)
    cross[np.arange(1, 12), np.arange(1, 12)] = cross[np.arange(1, 12), np.arange(11, 0, -1)] = True
    bar[7, 16:25] = True
    grey = 100 * (cross | bar).astype(np.uint8)
    hull = convex_hull_image(cross, offset_coordinates=False).sum()
    expected = [np.log1p(15), (21 / hull + 1) / 2, 1, 1, 1 / 30]
    np.testing.assert_allclose(skeleton_features(grey, grey > 0), expected)
    grey[6:9, 16:25] = 100
    thick = dict(zip(SKELETON, skeleton_features(grey, grey > 0), strict=True))
    assert thick["area_share"] == thick["signal_share"] == pytest.approx((1 + 1 / 3) / 2, abs=0.04)


def test_overlap_of_a_worked_example():
    protein, dna = np.zeros((2, 20, 20), np.uint8)
    protein[5:10, 5:9], dna[5:10, 7:15] = 200, 200
    correlation = np.corrcoef(protein.ravel(), dna.ravel())[0, 1]
    expected = [np.log1p(0.5), 0.5, 0.5, np.log1p(0.75), correlation]
    np.testing.assert_allclose(overlap(protein, dna, np.ones((20, 20), bool)), expected, rtol=1e-5)
