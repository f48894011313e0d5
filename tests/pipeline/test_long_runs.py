import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers.mortal_work import square_or_die
from helpers.sheets import edit_sheet, write_sheet

import protloc
from protloc.core.caching import digest
from protloc.pipeline import cache
from protloc.pipeline.executor import map_rows
from protloc.pipeline.segmented import Segmented
from protloc.pipeline.settings import Settings
from protloc.runs import screening
from protloc.runs.masks import MaskStore

TABLES = ("images.csv", "cells.csv", "proteins.csv", "features.parquet")


def tables(folder):
    return {name: (folder / name).read_bytes() for name in TABLES}


@pytest.fixture(scope="module")
def undisturbed(labelled_sheet, three_class_model, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    return tables(protloc.locate(labelled_sheet, out, model=three_class_model, jobs=1).path)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PROTLOC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def segmentations(monkeypatch):
    """A list that grows whenever a field is really segmented."""
    seen, find = [], Segmented._find
    monkeypatch.setattr(Segmented, "_find", lambda self: seen.append(1) or find(self))
    return seen


def wait_for_masks(out, count, is_running):
    deadline = time.monotonic() + 300
    while len(list(out.glob("masks/row*_cell.tif"))) < count and is_running():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_killed_run_goes_on_to_the_same_tables(
    labelled_sheet, three_class_model, undisturbed, empty_cache, segmentations, tmp_path
):
    out = tmp_path / "out"
    command = ["locate", labelled_sheet, "-o", out, "--model", three_class_model, "--jobs", "1"]
    stops = np.sort(np.random.default_rng(0).choice(np.arange(2, 16), 2, replace=False))
    for count in stops:
        with subprocess.Popen([sys.executable, "-m", "protloc", *command]) as run:
            wait_for_masks(out, count, lambda: run.poll() is None)
            run.kill()
    protloc.locate(labelled_sheet, out, model=three_class_model, jobs=1)
    assert tables(out) == undisturbed
    assert len(segmentations) <= 18 - stops[-1]
    assert not list(out.rglob(".partial-*"))


@pytest.mark.parametrize("accident", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_an_interrupted_run_goes_on_to_the_same_tables(
    labelled_sheet, three_class_model, undisturbed, tmp_path, monkeypatch, accident
):
    def add(store, row, *rest):
        if row == 9:
            raise accident
        return original(store, row, *rest)

    original = MaskStore.add
    with monkeypatch.context() as patch, pytest.raises(type(accident)):
        patch.setattr(MaskStore, "add", add)
        patch.setattr(screening, "SO_FAR_SECONDS", 0)
        protloc.locate(labelled_sheet, tmp_path, model=three_class_model)
    assert pd.read_csv(tmp_path / screening.SO_FAR)["best_guess"][0] == "Nucleoplasm"
    assert not any((tmp_path / name).exists() for name in TABLES)
    protloc.locate(labelled_sheet, tmp_path, model=three_class_model)
    assert tables(tmp_path) == undisturbed
    assert not (tmp_path / screening.SO_FAR).exists()


def test_workers_give_the_same_tables(
    labelled_sheet, three_class_model, undisturbed, empty_cache, tmp_path
):
    protloc.locate(labelled_sheet, tmp_path / "out", model=three_class_model, jobs=2)
    assert tables(tmp_path / "out") == undisturbed


def test_a_dead_worker_is_replaced_and_a_fatal_row_fails_alone(tmp_path):
    work = partial(square_or_die, marker=tmp_path / "died")
    outcomes = map_rows(work, range(12), 12, Settings.of({"jobs": 2}), if_fatal=lambda row: None)
    assert list(outcomes) == [None if number == 7 else number**2 for number in range(12)]


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(
    labelled_sheet, three_class_model, undisturbed, empty_cache, tmp_path
):
    distributed = pytest.importorskip("distributed", reason="needs the extra `cluster`")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": "127.0.0.1:0",
        "host": "127.0.0.1",
    }
    with distributed.LocalCluster(**options) as cluster, ThreadPoolExecutor(1) as threads:
        out, address = tmp_path / "out", cluster.scheduler_address
        run = threads.submit(
            protloc.locate, labelled_sheet, out, model=three_class_model, scheduler=address
        )
        wait_for_masks(out, 3, run.running)
        assert not run.done()
        os.kill(cluster.workers[0].pid, 9)
        run.result(timeout=300)
    assert tables(out) == undisturbed


def test_a_changed_image_or_setting_is_measured_again(tmp_path, empty_cache, segmentations):
    sheet = write_sheet(tmp_path, [{"drawn": "Nucleoplasm"}, {"drawn": "Cytosol"}], seed=4)
    assert list(protloc.segment(sheet, tmp_path / "a").images["compartment"]) == [
        "nuclear",
        "cytoplasmic",
    ]
    protloc.measure(sheet, tmp_path / "b")
    assert len(segmentations) == 2
    for role in ("protein", "nucleus"):
        path = tmp_path / f"s4_1_{role}.tif"
        before = path.stat()
        tifffile.imwrite(path, tifffile.imread(tmp_path / f"s4_2_{role}.tif"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(protloc.segment(sheet, tmp_path / "a").images["compartment"]) == ["cytoplasmic"] * 2
    assert list(protloc.segment(sheet, tmp_path / "c", unit="image").images["n_cells"]) == [1, 1]


def test_damaged_cache_entries_are_made_again(empty_cache):
    cache.load_or_compute("ab", lambda: {"values": np.arange(1000)})
    (entry,) = empty_cache.rglob("*.lz4")
    entry.write_bytes(entry.read_bytes()[:-40])
    assert cache.load_or_compute("ab", lambda: {"values": np.ones(2)})["values"].sum() == 2


def test_only_old_cache_entries_are_pruned(empty_cache):
    old, new = digest(1), digest(2)
    for key in (old, new):
        cache.load_or_compute(key, lambda: {"values": np.ones(1)})
    (empty_cache / old[:2] / "mine.lz4").touch()
    for name in (old, "mine"):
        os.utime(empty_cache / old[:2] / f"{name}.lz4", (0, 0))
    cache.prune_cache()
    assert {path.stem for path in empty_cache.rglob("*.lz4")} == {new, "mine"}


def test_another_run_never_replaces_results_unasked(labelled_sheet, tmp_path):
    sheet = edit_sheet(labelled_sheet, "growing.csv", lambda table: table[:1])
    protloc.segment(sheet, tmp_path)
    edit_sheet(labelled_sheet, "growing.csv", lambda table: table[:2])
    before = protloc.segment(sheet, tmp_path).images
    with pytest.raises(protloc.InputError, match="--overwrite"):
        protloc.segment(sheet, tmp_path, unit="image")
    edit_sheet(labelled_sheet, "growing.csv", lambda table: table[5:6])
    with pytest.raises(protloc.InputError, match="--overwrite"):
        protloc.segment(sheet, tmp_path)
    assert len(pd.read_csv(tmp_path / "images.csv")) == len(before) == 2
    protloc.segment(sheet, tmp_path, overwrite=True)
    assert len(list(tmp_path.glob("masks/*_cell.tif"))) == 1


def test_another_plate_under_the_same_names_is_another_run(tmp_path):
    protloc.segment(write_sheet(tmp_path, [{"drawn": "Cytosol"}]), tmp_path / "out")
    with pytest.raises(protloc.InputError, match="--overwrite"):
        protloc.segment(write_sheet(tmp_path, [{"drawn": "Nucleoli"}]), tmp_path / "out")


def test_results_never_replace_their_own_sheet(labelled_sheet):
    sheet = edit_sheet(labelled_sheet, "images.csv", lambda table: table[:1])
    with pytest.raises(protloc.InputError, match="replace this sheet"):
        protloc.segment(sheet, sheet.parent, overwrite=True)
