"""False-discovery rates for a screen in which each candidate has several measures."""

import numpy as np
import pandas as pd


def screen_q(p: np.ndarray, candidates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The lowest false-discovery rate at which each test is reported; NaN where `p` is.

    One move shows in several measures, so Benjamini-Hochberg over tests would let in too many
    false candidates. Here it runs over candidates, each with the weighted Simes p-value of its
    tests, and the tests of those chosen are tested as in Benjamini and Bogomolov (2014).
    """
    q = np.full(len(p), np.nan)
    tests = pd.DataFrame({"p": p, "candidate": candidates, "weight": weights}).dropna()
    if tests.empty:
        return q
    shares = tests["weight"] / tests.groupby("candidate")["weight"].transform("sum")
    tests = tests.assign(weighted=tests["p"] / tests["weight"], share=shares).sort_values(
        "weighted"
    )
    ranks = tests.groupby("candidate").cumcount() + 1
    tests["adjusted"] = tests["p"] / tests["share"] / ranks
    within = tests[::-1].groupby("candidate")["adjusted"].cummin().clip(lower=tests["p"], upper=1)
    overall = np.sort(within.groupby(tests["candidate"]).min())
    steps = overall * len(overall) / np.arange(1, len(overall) + 1)
    later = np.append(np.minimum.accumulate(steps[::-1])[::-1], 1)
    passed = np.searchsorted(overall, within, side="right")
    q[within.index] = np.minimum(within * len(overall) / passed, later[passed])
    return q
