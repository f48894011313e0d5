import os

import cv2
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from helpers.drawn_cells import draw_cells, noisy
from helpers.simulated_tissue import section
from PIL import Image

pytestmark = pytest.mark.deep


def write_set(folder, sheet, fold, **images):
    folder.mkdir(exist_ok=True)
    row = {column: f"{sheet}-{column}.png" for column in images}
    for column, image in images.items():
        Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(folder / row[column])
    pd.DataFrame([{**row, "fold": fold}]).to_csv(folder / f"{sheet}.csv", index=False)


def test_the_script_makes_networks_that_the_library_runs(tmp_path, monkeypatch):
    if not os.environ.get("CI"):
        pytest.importorskip("onnxscript", reason='pip install ".[train]"')
    import torch

    from training.nuclei.__main__ import main

    # The script's thread limits would outlast this test.
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    monkeypatch.setattr(cv2, "setNumThreads", lambda count: None)
    monkeypatch.setattr("training.nuclei.fitting.POOL", 8)
    drawing = draw_cells(48, 2, 2)
    dna, body = noisy(drawing.paint(150), offset=10), noisy(drawing.paint(40, 100), offset=10)
    write_set(tmp_path / "dsb2018", "sheet", 2, nucleus_image=dna, truth=drawing.nuclei)
    tissue, centres = section(side=160)
    truth = np.zeros(tissue.shape[:2], np.uint8)
    for number, centre in enumerate(centres.tolist(), 1):
        cv2.circle(truth, centre, 10, number, -1)
    write_set(tmp_path / "dsb2018", "histology", 2, image=tissue, truth=truth)
    for name in ("hpa-cells", "hpa-challenge"):
        channels = {"nucleus_image": dna, "body_image": body, "reference_image": body}
        write_set(tmp_path / name, "sheet", 2, **channels)

    steps = [f"--{stage}-steps=2" for stage in ("base", "tissue", "dna")]
    places = [f"--out={tmp_path}", f"--checkpoint={tmp_path / 'base.pt'}"]
    main([str(tmp_path), "--scenes=2", *steps, *places])

    for name, planes in ("dna", 1), ("tissue", 2):
        session = onnxruntime.InferenceSession(tmp_path / f"{name}.onnx")
        fine, coarse = session.run(None, {"image": np.ones((1, planes, 32, 48), np.float32)})
        assert (fine.shape, coarse.shape) == ((1, 2, 32, 48), (1, 3, 16, 24))
        assert np.isfinite(fine).all() and np.isfinite(coarse).all()
