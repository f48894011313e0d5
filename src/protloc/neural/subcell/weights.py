"""Finding SubCell's files of weights, and loading them into its layers."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn

from protloc.core.caching import cache_folder
from protloc.core.errors import SetupError
from protloc.neural.subcell.download import download
from protloc.neural.subcell.network import HEAD_WIDTH, Encoder, Ensemble, classifier

ADDRESS = "https://czi-subcell-public.s3.amazonaws.com/models"
#: The publishers' default type of model, and the one classifier that their own program fetches.
ENCODER = "DNA-Protein_MAE-CellS-ProtS-Pool.pth"
CLASSIFIER = "DNA-Protein_MAE_MLP_classifier/DNA-Protein_MAE_MLP_classifier_seed_0.pth"
#: The names of an encoder and of its classifiers: as published, and as SubCellPortable saves them.
LAYOUTS = {
    ENCODER: "**/DNA-Protein_MAE_MLP_classifier_seed_*.pth",
    "encoder.pth": "classifier_s*.pth",
}
WHICH_FILES = f"SubCell needs {ENCODER} and {CLASSIFIER}, from {ADDRESS}/."


@dataclass(frozen=True)
class Weights:
    encoder: Path
    classifiers: tuple[Path, ...]

    @cached_property
    def revision(self) -> str:
        """A hash of the files' contents, so a copy under other names has the same."""
        hashes = [_hash(self.encoder), *sorted(map(_hash, self.classifiers))]
        return f"sha256:{hashlib.sha256(b''.join(hashes)).hexdigest()}"

    def load(self) -> Ensemble:
        # As in the publishers' loader, parts that only served the training are left aside.
        tensors = {
            name: tensor
            for name, tensor in read_tensors(self.encoder).items()
            if name.startswith(("encoder.", "pool_model."))
        }
        # Without memory of their own, the layers skip drawing random values.
        with torch.device("meta"):
            encoder = _encoder_for(tensors)
            classifiers = [classifier(encoder.n_outputs) for _ in self.classifiers]
        _fill(encoder, tensors, self.encoder)
        for layers, file in zip(classifiers, self.classifiers, strict=True):
            _fill(layers, read_tensors(file), file)
        return Ensemble(encoder, classifiers).float().eval()


def own_folder() -> Path:
    return cache_folder() / "subcell"


def find_weights(folder: str = "") -> Weights:
    """Those in `folder` or, without one, the published ones, which are downloaded once."""
    if folder:
        return _in_folder(Path(folder).expanduser())
    # The small file first, so that a failure costs little.
    for name in (CLASSIFIER, ENCODER):
        if not (own_folder() / name).is_file():
            download(f"{ADDRESS}/{name}", own_folder() / name, read_tensors)
    return _in_folder(own_folder())


def read_tensors(file: Path) -> dict[str, Tensor]:
    """A state dict. Code that is pickled in the file is refused, not run."""
    try:
        tensors = torch.load(file, map_location="cpu", weights_only=True)
    except PermissionError:
        raise SetupError("This file may not be read", "Check its permissions.", file) from None
    except MemoryError:
        raise
    except Exception:  # Unpickling a damaged file can raise nearly anything.
        tensors = None
    if not isinstance(tensors, dict) or not all(
        isinstance(name, str) and isinstance(each, Tensor) for name, each in tensors.items()
    ):
        cause = "This file is damaged, or holds something else than weights"
        raise SetupError(cause, "Delete it, and fetch it again.", file)
    return tensors


def _in_folder(folder: Path) -> Weights:
    if not folder.is_dir():
        raise SetupError("There is no such folder of weights", WHICH_FILES, folder)
    encoder = next((name for name in LAYOUTS if (folder / name).is_file()), None)
    if encoder is None:
        raise SetupError(f"This folder has no {ENCODER}", WHICH_FILES, folder)
    classifiers = tuple(sorted(path for path in folder.glob(LAYOUTS[encoder]) if path.is_file()))
    if not classifiers:
        raise SetupError(f"This folder has no {Path(LAYOUTS[encoder]).name}", WHICH_FILES, folder)
    return Weights(folder / encoder, classifiers)


def _hash(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise SetupError(f"This file could not be read ({error.strerror})", file=path) from None


def _encoder_for(tensors: Mapping[str, Tensor]) -> Encoder:
    """As wide and deep as the tensors say, as far as that is possible."""
    heads = tensors.get("encoder.layernorm.weight", torch.empty(0)).numel() // HEAD_WIDTH
    depth = sum(name.endswith(".layernorm_before.weight") for name in tensors)
    return Encoder(heads * HEAD_WIDTH, depth) if heads and depth else Encoder()


def _fill(layers: nn.Module, tensors: Mapping[str, Tensor], file: Path) -> None:
    own = layers.state_dict()
    for name in {**own, **tensors}:
        found, needed = (list(d[name].shape) if name in d else "nothing" for d in (tensors, own))
        if found != needed:
            raise SetupError(
                "These are not the weights of SubCell for DNA and protein: "
                f"`{name}` holds {found} instead of {needed}",
                WHICH_FILES,
                file,
            )
    layers.load_state_dict(tensors, strict=True, assign=True)
