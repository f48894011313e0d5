"""SubCell's layers. Their names and nesting are those of the published state dicts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from protloc.neural.network import best_device

#: In the order of the classifiers' outputs: 30 of the Atlas's locations, and no staining.
CLASSES = (
    *("Actin filaments", "Aggresome", "Cell junctions", "Centriolar satellite", "Centrosome"),
    *("Cytokinetic bridge", "Cytoplasmic bodies", "Cytosol", "Endoplasmic reticulum", "Endosomes"),
    *("Focal adhesion sites", "Golgi apparatus", "Intermediate filaments", "Lipid droplets"),
    *("Lysosomes", "Microtubules", "Midbody", "Mitochondria", "Mitotic chromosome"),
    *("Mitotic spindle", "Nuclear bodies", "Nuclear membrane", "Nuclear speckles", "Nucleoli"),
    *("Nucleoli fibrillar center", "Nucleoli rim", "Nucleoplasm", "Peroxisomes"),
    *("Plasma membrane", "Vesicles", "Negative"),
)
N_CHANNELS, PATCH, HEAD_WIDTH = 2, 16, 64
#: Patches along a side of the 448-pixel images that it was trained on.
GRID = 28
POOL_WIDTH, POOL_HEADS = 512, 2
EPSILON = 1e-12


def _named(**modules: nn.Module) -> Any:
    return nn.ModuleDict(modules)


class _Embeddings(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        self.position_embeddings = nn.Parameter(torch.zeros(1, 1 + GRID**2, width))
        self.patch_embeddings = _named(projection=nn.Conv2d(N_CHANNELS, width, PATCH, PATCH))

    def forward(self, images: Tensor) -> Tensor:
        patches = self.patch_embeddings.projection(images)
        trained = self.position_embeddings[:, 1:].mT.unflatten(2, (GRID, GRID))
        patches = patches + functional.interpolate(trained, patches.shape[2:], mode="bicubic")
        first = self.cls_token + self.position_embeddings[:, :1]
        return torch.cat([first.expand(len(images), -1, -1), patches.flatten(2).mT], dim=1)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layernorm_before = nn.LayerNorm(width, EPSILON)
        self.attention = _named(
            attention=_named(**{n: nn.Linear(width, width) for n in ("query", "key", "value")}),
            output=_named(dense=nn.Linear(width, width)),
        )
        self.layernorm_after = nn.LayerNorm(width, EPSILON)
        self.intermediate = _named(dense=nn.Linear(width, 4 * width))
        self.output = _named(dense=nn.Linear(4 * width, width))

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.layernorm_before(tokens)
        query, key, value = (
            linear(normed).unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2)
            for linear in self.attention.attention.values()
        )
        attended = functional.scaled_dot_product_attention(query, key, value)
        tokens = tokens + self.attention.output.dense(attended.transpose(1, 2).flatten(2))
        hidden = functional.gelu(self.intermediate.dense(self.layernorm_after(tokens)))
        return tokens + self.output.dense(hidden)


class _GatedPooling(nn.Module):
    """Two weighted means of all tokens, side by side."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # Each Identity keeps the number of a dropout, which only training needs.
        self.attention_v = nn.Sequential(nn.Identity(), nn.Linear(width, POOL_WIDTH), nn.Tanh())
        self.attention_u = nn.Sequential(nn.Identity(), nn.Linear(width, POOL_WIDTH), nn.GELU())
        self.attention = nn.Linear(POOL_WIDTH, POOL_HEADS)

    def forward(self, tokens: Tensor) -> Tensor:
        scores = self.attention(self.attention_v(tokens) * self.attention_u(tokens))
        return (scores.softmax(dim=1).mT @ tokens).flatten(1)


class Encoder(nn.Module):
    """A vision transformer with attention pooling, from images to vectors of `n_outputs`."""

    def __init__(self, width: int = 768, depth: int = 12) -> None:
        super().__init__()
        self.n_outputs = POOL_HEADS * width
        self.encoder = _named(
            embeddings=_Embeddings(width),
            encoder=_named(layer=nn.Sequential(*(_Block(width) for _ in range(depth)))),
            layernorm=nn.LayerNorm(width, EPSILON),
        )
        self.pool_model = _GatedPooling(width)

    def forward(self, images: Tensor) -> Tensor:
        tokens = self.encoder.encoder.layer(self.encoder.embeddings(images))
        return self.pool_model(self.encoder.layernorm(tokens))


def classifier(n_inputs: int) -> nn.Sequential:
    """From an encoder's vector to a logit for each class. An Identity stands for a dropout."""
    return nn.Sequential(
        *(nn.Linear(n_inputs, 512), nn.ReLU(), nn.Identity()),
        *(nn.Linear(512, 256), nn.ReLU(), nn.Identity()),
        nn.Linear(256, len(CLASSES)),
    )


class Ensemble(nn.Module):
    """The encoder and the classifiers that share it."""

    def __init__(self, encoder: Encoder, classifiers: Iterable[nn.Module]) -> None:
        super().__init__()
        self.encoder, self.classifiers = encoder, nn.ModuleList(classifiers)

    @torch.inference_mode()
    def run(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each image's vector, and the logit of the classifiers' mean probability of each class."""
        self.to(best_device())
        vectors = self.encoder(torch.from_numpy(images).to(best_device()))
        logits = torch.stack([each(vectors) for each in self.classifiers])
        # In logarithms, since a probability that rounds to 0 or 1 has no finite logit.
        present, absent = (functional.logsigmoid(z).logsumexp(dim=0) for z in (logits, -logits))
        return vectors.cpu().numpy(), (present - absent).cpu().numpy()
