"""Opening the shipped networks with ONNX Runtime."""

from functools import cache
from pathlib import Path
from typing import Any

import cv2


@cache
def session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = max(cv2.getNumThreads(), 1)
    options.inter_op_num_threads = 1
    # Idle threads would otherwise spin, and a plan would be kept for every shape of image.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False
    weights = path.read_bytes()
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
