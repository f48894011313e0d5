import shutil
from pathlib import Path

import pytest

import protloc
from protloc.core.caching import code_digest


@pytest.mark.parametrize("file", ["core/cells.py", "a/new/package.py", "segmentation/new.onnx"])
def test_any_change_of_code_or_network_changes_the_cache_key(file, tmp_path):
    for copy in ("same", "changed"):
        shutil.copytree(Path(protloc.__file__).parent, tmp_path / copy)
    changed = tmp_path / "changed" / file
    changed.parent.mkdir(parents=True, exist_ok=True)
    with changed.open("ab") as opened:
        opened.write(b"#")
    assert code_digest(tmp_path / "same") == code_digest()
    assert code_digest(tmp_path / "changed") != code_digest()
