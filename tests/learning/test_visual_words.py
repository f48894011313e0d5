import numpy as np
import pytest
from sklearn.metrics import pairwise_distances_argmin

from protloc.learning.visual_words import MOST_WORDS, SurfWords


def cells(count, points):
    return list(np.random.default_rng(0).normal(size=(count, points, 4)).astype(np.float16))


@pytest.mark.parametrize("images, words", [(3, 16), (103, 25), (2200, MOST_WORDS)])
def test_there_is_a_word_for_every_four_images(images, words):
    encoder = SurfWords().fit(cells(2200, 1), np.arange(2200) % images)
    assert encoder.words_.shape == (words, 4)


def test_words_come_from_every_sixteenth_descriptor():
    marked = np.zeros((40_000, 1), np.float16)
    marked[::16] = 1
    assert SurfWords().fit(np.split(marked, 4000), np.arange(4000)).words_.tolist() == [[1]]


def test_a_cell_is_the_shares_of_its_nearest_words():
    training, new = cells(20, 30), cells(1, 200)[0]
    encoder = SurfWords().fit(training, np.arange(20))
    nearest = pairwise_distances_argmin(new.astype(np.float32), encoder.words_)
    table = encoder.transform([new, new[:0]])
    np.testing.assert_allclose(table.values, [np.bincount(nearest, minlength=16) / 200, [0] * 16])
    assert table.names[15] == "surf_word_15"


def test_training_cells_without_points_are_no_error():
    encoder = SurfWords().fit(cells(5, 0), np.arange(5))
    assert encoder.transform([*cells(1, 0), *cells(1, 3)]).values.tolist() == [[0], [1]]
