"""Features of the protein's image from a frozen, pretrained network."""

from collections.abc import Collection, Sequence
from math import ceil
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from timm.models import VisionTransformer
from torch import Tensor

from protloc.core.cells import Crop
from protloc.core.field import Image, Role
from protloc.core.table import FeatureTable
from protloc.features.base import FeatureSet
from protloc.features.compartments import tiles
from protloc.learning.fusion import EMBEDDING
from protloc.neural.network import best_device
from protloc.neural.squares import Square
from protloc.neural.weights import backbone, find_weights

#: DINOv2-small (Oquab et al. 2023).
DEFAULT_WEIGHTS = "facebook/dinov2-small"
SIDE = 224
#: A patch with less than this share of it in the cell is not shown to a transformer.
MIN_COVER = 0.1
#: The share of a transformer's blocks that is run. Its last ones describe photographed objects,
#: and place proteins less well than the textures before them.
DEPTH = 2 / 3
#: Larger batches only fall out of a CPU's cache.
CPU_BATCH, GPU_BATCH = 4, 64


class CellImage(NamedTuple):
    protein: Image
    cover: Image
    #: What patches are pooled over: nucleus and cytoplasm, or without nuclei the protein itself.
    regions: tuple[Image, ...]

    @staticmethod
    def of(crop: Crop, with_nucleus: bool = False) -> "CellImage":
        square = Square(crop, SIDE)
        protein, cover = square.image(crop.channels["protein"]), square.cover(crop.mask)
        if not with_nucleus:
            return CellImage(protein, cover, (protein,))
        nucleus = np.zeros_like(crop.mask) if crop.nucleus is None else crop.nucleus
        return CellImage(protein, cover, (square.cover(nucleus), square.cover(~nucleus)))


class Embedding(FeatureSet):
    """`embedding:NAME`. It runs in float32 on every device, so values do not depend on which."""

    name = "embedding"
    uses = ("nucleus",)
    scale_free = True

    def __init__(self, option: str = "") -> None:
        super().__init__(option)
        # Loaded now, so that missing or unfit weights stop a run before it measures anything.
        self.weights = find_weights(option or DEFAULT_WEIGHTS)
        self.model: Any = backbone(self.weights.architecture, SIDE).eval()
        self.weights.load_into(self.model)
        self._widths: dict[int, int] = {}

    def revision(self) -> str:
        return self.weights.revision

    def names(self, roles: Collection[Role]) -> tuple[str, ...]:
        n_regions = 2 if "nucleus" in roles else 1
        if n_regions not in self._widths:
            dot = np.pad(np.ones((1, 1), np.float32), (0, SIDE - 1))
            self._widths[n_regions] = self.embed([CellImage(dot, dot, (dot,) * n_regions)]).shape[1]
        prefix = EMBEDDING + (f"{self.option}_" if self.option else "")
        return tuple(f"{prefix}{i}" for i in range(self._widths[n_regions]))

    def measure(self, crops: Sequence[Crop], roles: Collection[Role]) -> FeatureTable:
        """A field too large to shrink to one image gets the mean of its tiles."""
        names = self.names(roles)
        pieces = [(row, piece) for row, crop in enumerate(crops) for piece in tiles(crop)]
        sums, areas = np.zeros((len(crops), len(names))), np.zeros((len(crops), 1))
        # Sorted by size, so that a batch needs little padding.
        pieces.sort(key=lambda each: _filled_share(each[1].mask))
        size = CPU_BATCH if best_device().type == "cpu" else GPU_BATCH
        for start in range(0, len(pieces), size):
            batch = pieces[start : start + size]
            vectors = self.embed([CellImage.of(piece, "nucleus" in roles) for _, piece in batch])
            for (row, piece), vector in zip(batch, vectors, strict=True):
                area = np.count_nonzero(piece.mask)
                sums[row] += area * vector
                areas[row] += area
        return FeatureTable(names, (sums / areas).astype(np.float32))

    @torch.inference_mode()
    def embed(self, images: Sequence[CellImage]) -> np.ndarray:
        self.model.to(best_device())
        colours = self.colours(images).to(best_device())
        if type(self.model) is not VisionTransformer:
            return self.model(colours).cpu().numpy()
        return _from_patches(self.model, colours, images).cpu().numpy()

    def colours(self, images: Sequence[CellImage]) -> Tensor:
        """The protein alone, in grey: other channels as colours gave worse calls."""
        grey = torch.from_numpy(np.array([each.protein for each in images]))[:, None]
        mean, std = torch.tensor([self.weights.mean, self.weights.std]).view(2, 3, 1, 1)
        return (grey - mean) / std


def _filled_share(mask: np.ndarray) -> float:
    return np.count_nonzero(mask) / max(cv2.boundingRect(mask.astype(np.uint8))[2:]) ** 2


def _by_patch(planes: Sequence[Image], grid: tuple[int, int]) -> Tensor:
    """For each plane, a row with the mean of each patch."""
    means = [cv2.resize(each, grid, interpolation=cv2.INTER_AREA).ravel() for each in planes]
    return torch.from_numpy(np.array(means))


def _from_patches(model: Any, colours: Tensor, images: Sequence[CellImage]) -> Tensor:
    """The first token, and the mean of the patches in each region.

    Only the cell's own patches are run: the empty ones can be most of the work.
    """
    grid, n_prefix = model.patch_embed.grid_size, model.num_prefix_tokens
    cover = _by_patch([each.cover for each in images], grid)
    kept = cover >= MIN_COVER * cover.amax(dim=1, keepdim=True)
    regions = torch.stack([_by_patch(each.regions, grid).T for each in images])
    # An empty region takes the whole cell's mean.
    weights = (regions + 1e-3 * cover[..., None]) * kept[..., None]
    kept = torch.nn.functional.pad(kept, (n_prefix, 0), value=True)
    weights = torch.nn.functional.pad(
        weights / weights.sum(dim=1, keepdim=True), (0, 0, n_prefix, 0)
    )
    # Each image's kept tokens come first, and those after them only pad it to the longest.
    order = (~kept).argsort(dim=1, stable=True)[:, : int(kept.sum(dim=1).max())]
    rows = torch.arange(len(order))[:, None]
    kept, weights = kept[rows, order].to(colours.device), weights[rows, order].to(colours.device)
    tokens = model.norm_pre(model._pos_embed(model.patch_embed(colours)))[rows, order]
    for block in model.blocks[: ceil(DEPTH * len(model.blocks))]:
        tokens = block(tokens, attn_mask=kept[:, None, None])
    tokens = model.norm(tokens)
    return torch.cat([tokens[:, 0], (weights.mT @ tokens).flatten(1)], dim=1)
