from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from protloc.learning.base import Context
from protloc.learning.pretrained import Pretrained, network_votes

#: Votes for the first class where the first feature is negative, and else for the second.
NETWORK = (
    np.array([[0.0, 0, 0], [1, 1, 1]]),
    np.array([[-1.0, 1], [0, 0], [0, 0], [0, 0]]),
    np.array([[3.0, 0], [0, 3], [0, 0]]),
)


def around(*centres, count=30, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.3, (count * len(centres), 3))
    return np.repeat(centres, count, axis=0) + noise, np.repeat(np.arange(len(centres)), count)


def test_votes_agree_with_a_worked_example():
    votes = network_votes((NETWORK,), np.array([[np.log(3) / 3, 5, 5], [0, 0, 0]]))
    np.testing.assert_allclose(votes, [[0.25, 0.75], [0.5, 0.5]])


def test_a_clone_keeps_the_networks_whose_votes_reach_beyond_the_examples():
    learner = clone(Pretrained((NETWORK,))).fit(*around([-3, 0, 0], [3, 0, 0]))
    X = np.array([[-0.2, 9, 9], [0.4, -9, 9]])
    np.testing.assert_allclose(learner.predict_proba(X), network_votes((NETWORK,), X), atol=0.02)


def test_examples_carve_a_new_class_out_of_an_old_one():
    centres = [-3, 0, 0], [3, 0, 0], [3, 3, 3]
    learner = Pretrained((NETWORK,)).fit(*around(*centres))
    assert learner.score(*around(*centres, seed=1)) > 0.97


@pytest.mark.parametrize("tier, low, high", [(1, 0, 0.9), (2, 0.99, 1)])
def test_a_later_tier_gives_way_to_a_class_in_the_same_place(tier, low, high):
    X, y = around([-3, 0, 0], [3, 0, 0], [3, 0, 0])
    context = replace(Context.plain(X), tiers=np.where(y == 1, tier, 1))
    learner = Pretrained((NETWORK,)).fit(X, y, context)
    assert low < learner.predict_proba(around([3, 0, 0], seed=1)[0])[:, 2].mean() < high


def test_a_sample_beyond_reach_is_rejected_however_sure_the_networks_are():
    learner = Pretrained((NETWORK,), reach=2).fit(*around([-3, 0, 0], [3, 0, 0]))
    X = np.array([[3.0, 0, 0], [3, 9, 0]])
    assert learner.predict_proba(X)[:, 1].min() > 0.95
    assert learner.rejects(X).tolist() == [False, True]


def test_classes_without_votes_rank_by_their_nearest_example():
    learner = Pretrained().fit(*around([0, 0, 0], [0, 4, 0], [0, 40, 40]))
    near, far = learner.predict_proba(np.array([[0, 40.0, 40]]))[0, [1, 0]]
    assert 0.02 > near > far


def test_label_sets_are_learned():
    X, y = around([-3, 0, 0], [3, 0, 0], [3, 3, 3])
    labels = np.array([[1, 0], [0, 1], [1, 1]], bool)[y]
    found = Pretrained((NETWORK,)).fit(X, labels).scores(X).signed() > 0
    assert (found == labels).mean() > 0.97
