"""Small networks in the layout of SubCell's published files. They need the extra `deep`."""

import numpy as np

from protloc.core.cells import Crop
from protloc.io.simulation import simulate_field

ENCODER = "DNA-Protein_MAE-CellS-ProtS-Pool.pth"
CLASSIFIER = "DNA-Protein_MAE_MLP_classifier/DNA-Protein_MAE_MLP_classifier_seed_{}.pth"
LOCATIONS = ("Nucleoplasm", "Nucleoli", "Cytosol")


def random_encoder(rng, width=64, depth=1, channels=2):
    """Spelled out here, so that a change to the network's names fails to load."""
    import torch

    layers = {
        "encoder.embeddings.patch_embeddings.projection": (width, channels, 16, 16),
        "encoder.layernorm": (width,),
        "pool_model.attention_v.1": (512, width),
        "pool_model.attention_u.1": (512, width),
        "pool_model.attention": (2, 512),
    }
    block = {
        **{f"attention.attention.{name}": (width, width) for name in ("query", "key", "value")},
        "attention.output.dense": (width, width),
        "intermediate.dense": (4 * width, width),
        "output.dense": (width, 4 * width),
        "layernorm_before": (width,),
        "layernorm_after": (width,),
    }
    for i in range(depth):
        layers |= {f"encoder.encoder.layer.{i}.{name}": shape for name, shape in block.items()}
    tensors = _random_layers(rng, layers)
    for name, count in (("cls_token", 1), ("position_embeddings", 785)):
        values = rng.normal(0, 0.02, (1, count, width))
        tensors[f"encoder.embeddings.{name}"] = torch.tensor(values).float()
    return tensors


def random_classifier(rng, width=64):
    return _random_layers(rng, {"0": (512, 2 * width), "3": (256, 512), "6": (31, 256)})


def _random_layers(rng, shapes):
    import torch

    arrays = {}
    for name, shape in shapes.items():
        noise = rng.normal(size=shape)
        is_norm = len(shape) == 1
        arrays[f"{name}.weight"] = 1 + 0.1 * noise if is_norm else noise / np.sqrt(noise[0].size)
        arrays[f"{name}.bias"] = rng.normal(0, 0.02, shape[0])
    return {name: torch.tensor(each).float() for name, each in arrays.items()}


def save(tensors, path):
    import torch

    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(tensors, path)


def write_random_weights(folder, seed=0, n_classifiers=1):
    rng = np.random.default_rng(seed)
    save(random_encoder(rng), folder / ENCODER)
    for i in range(n_classifiers):
        save(random_classifier(rng), folder / CLASSIFIER.format(i))
    return folder


def simulated_cell(location, rng, radius=30):
    field = simulate_field(location, rng, grid=1, radius=radius)
    planes = {"protein": field.protein, "nucleus": field.nucleus}
    channels = {role: np.float32(plane - np.median(plane)) for role, plane in planes.items()}
    return Crop(channels, field.cells > 0, field.nuclei > 0, 1.9 * radius)


def write_fitted_weights(folder):
    """A random encoder whose classifier tells `LOCATIONS` apart in `simulate_field`'s cells.

    It passes the trial on first use. Writing it takes a few seconds.
    """
    import torch

    from protloc.neural.subcell import CLASSES
    from protloc.neural.subcell.check import trial_cells
    from protloc.neural.subcell.preparation import prepare
    from protloc.neural.subcell.weights import find_weights

    network = find_weights(str(write_random_weights(folder))).load()
    rng = np.random.default_rng(1)
    cells = [(name, simulated_cell(name, rng, rng.uniform(15, 35))) for name in LOCATIONS * 8]
    cells += trial_cells()
    vectors = torch.tensor(np.vstack([network.run(prepare(crop)[None])[0] for _, crop in cells]))
    targets = torch.tensor([[float(name == each) for each in CLASSES] for name, _ in cells])
    layers = find_weights(str(folder)).load().classifiers[0]
    mean, spread = vectors.mean(dim=0), vectors.std(dim=0)
    optimiser = torch.optim.Adam(layers.parameters(), 2e-3)
    for _ in range(60):
        optimiser.zero_grad()
        logits = layers((vectors - mean) / spread)
        torch.nn.functional.binary_cross_entropy_with_logits(logits, targets).backward()
        optimiser.step()
    # The published layout has no place for the scaling but the first layer.
    tensors = layers.state_dict()
    tensors["0.weight"] = tensors["0.weight"] / spread
    tensors["0.bias"] = tensors["0.bias"] - tensors["0.weight"] @ mean
    save(tensors, folder / CLASSIFIER.format(0))
    return folder
