import pytest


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
