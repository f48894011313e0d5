from dataclasses import replace

import numpy as np

from protloc.core.table import FeatureTable
from protloc.learning.base import Context
from protloc.learning.examples import Examples
from protloc.learning.teaching import MAX_REPEATS, find_superseded, join_examples, oversample


def examples(labels, images=None, xs=None, **context):
    X = np.arange(len(labels), dtype=np.float32)[:, None]
    plain = Context.plain(X)
    return Examples(
        FeatureTable(plain.names, X),
        [frozenset([name]) for name in labels],
        np.array(list(images or "z" * len(labels))),
        np.column_stack([xs or [0] * len(labels), np.zeros(len(labels))]),
        replace(plain, **context),
    )


def test_a_cell_supersedes_its_older_self_and_copies_but_no_neighbour():
    old = examples("aaaaa", images="pppqp", xs=[10, 18, 10, 10, 90])
    new = examples("bb", images="pp", xs=[12, 60])
    assert find_superseded(old, new, reach=10).tolist() == [True, False, True, False, False]


def test_joining_keeps_ratings_on_their_samples_and_an_image_in_one_group():
    old = examples("aab", images="pqr", ratings=np.array([[0, 2, 1.0]]))
    new = examples("cc", images="sq", ratings=np.array([[0, 1, 0.25]]))
    context = join_examples(old, new).context
    assert context.ratings.tolist() == [[0, 2, 1], [3, 4, 0.25]]
    assert context.groups[1] == context.groups[4] and len(set(context.groups)) == 4


def test_few_taught_samples_are_repeated_as_copies_up_to_half_the_older_ones():
    labels = "a" * 12 + "b" * 100 + "aab"
    longer = oversample(examples(labels), np.arange(len(labels)) >= 112)
    assert np.bincount(longer.features.values[:, 0].astype(int))[111:].tolist() == [
        1,
        3,
        3,
        MAX_REPEATS,
    ]
    assert np.flatnonzero(~longer.context.copies).tolist() == list(range(115))
    assert (longer.context.groups == longer.features.values[:, 0]).all()
