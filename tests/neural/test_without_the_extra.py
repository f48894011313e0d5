"""These need no torch, and hide it where it is installed."""

import json
import subprocess
import sys
import zipfile

SCRIPT = """
import json, sys
from importlib.machinery import PathFinder

find, hidden = PathFinder.find_spec, ("torch", "timm", "safetensors", "huggingface_hub")
PathFinder.find_spec = lambda name, *rest: None if name in hidden else find(name, *rest)

import protloc, protloc.cli.app
from protloc.core.errors import SetupError
from protloc.model.file import load_model
from protloc.model.recipe import load_recipe

def refusal(action):
    try:
        action()
    except SetupError as error:
        return str(error)

load_recipe("default"), load_model()
print(json.dumps([
    refusal(lambda: protloc.train("absent.csv", "out.model", recipe="deep")),
    refusal(lambda: protloc.evaluate("absent.csv", "out", recipe="default,plcnn")),
    refusal(lambda: protloc.measure("sheet.csv", "out", features="embedding:resnet18")),
    refusal(lambda: load_model("network.model")),
]))
"""


def test_all_that_needs_the_extra_says_what_to_install_and_writes_nothing(tmp_path):
    part = {"$part": "plcnn", "parameters": {}, "fitted": {}}
    manifest = {"format": "protloc model", "format_version": 1, "classifier": part}
    with zipfile.ZipFile(tmp_path / "network.model", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    (tmp_path / "sheet.csv").write_text("protein_image\nabsent.tif\n")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert ['pip install ".[deep]"' in str(each) for each in json.loads(done.stdout)] == [True] * 4
    assert sorted(path.name for path in tmp_path.iterdir()) == ["network.model", "sheet.csv"]
