import os
from importlib.util import find_spec

import pytest

MISSING = [name for name in ("torch", "timm") if find_spec(name) is None]


def pytest_runtest_setup(item):
    if MISSING and item.get_closest_marker("deep"):
        reason = f'{MISSING[0]} is missing: pip install ".[deep]"'
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def weights_folder(tmp_path_factory):
    """Writes a folder with a timm network's random weights, and gives its path."""

    def write(architecture, seed=0):
        import json

        import timm
        import torch
        from safetensors.torch import save_file

        torch.manual_seed(seed)
        folder = tmp_path_factory.mktemp(architecture)
        save_file(timm.create_model(architecture).state_dict(), folder / "model.safetensors")
        colours = {"mean": [0.5, 0.4, 0.3], "std": [0.2, 0.25, 0.3]}
        config = {"architecture": architecture, "pretrained_cfg": colours}
        (folder / "config.json").write_text(json.dumps(config))
        return folder

    return write
