"""Ways to make the fields of one side of a comparison as poor as those of the other."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from protloc.comparison.background import MEANS
from protloc.core.field import Field, Image, Mask, Role
from protloc.core.filters import gaussian
from protloc.core.labels import object_means, pixels_in
from protloc.measurement.flags import edge_widths
from protloc.measurement.patches import Columns, Patch, by_patches
from protloc.pipeline.segmented import Segmented

_LEVELS = 10
# Images with this share of pure black are cells cut out, around which there is no noise.
_CUT_OUT = 0.05
# Unspecific signal in the cell, as a share of the brighter side's mean; and its limits.
_HAZE, _LEAST_HAZE, _MOST_HAZE = 0.03, 0.001, 0.3
# Haze under this share of the dimmer compartment changes no measure noticeably.
_NOTABLE = 0.02
_BLURS = np.geomspace(0.4, 8, 31)
_ENOUGH_EDGES = 40

#: Fields, each with its cells that count.
Sample = list[tuple[Segmented, pd.DataFrame]]
Degradation = Callable[[Segmented], Field]
#: What is done to one side, or to each of the two.
Trial = list[tuple[Sample, Degradation]]


def differs(one: pd.Series, other: pd.Series, least: float = 0) -> bool:
    """Whether two means differ by more than `least`, and by more than cells vary by chance."""
    return bool(abs(one.mean() - other.mean()) > max(least, 2 * np.hypot(one.sem(), other.sem())))


def with_channels(segmented: Segmented, channels: Mapping[Role, np.ndarray]) -> Field:
    changed = {role: image.astype(np.float32) for role, image in channels.items()}
    field, cells = segmented.field, segmented.cells
    if "nucleus" not in changed and cells.unit == "cell" and not field.stain.is_tissue:
        field = replace(field, nucleus_mask=cells.nuclei)  # They would only be found again.
    return replace(field, channels={**field.channels, **changed})


def trials(dim: Sample, bright: Sample, factor: float, rng: np.random.Generator) -> Iterator[Trial]:
    """Noise, haze and blur, each for the side that has less. `bright` is `factor` times brighter.

    They are tried one at a time, since noise shrinks a cell's outline and haze would hide that.
    """
    yield _noise_trial(dim, bright, rng)
    haze = min(_HAZE * (factor - 1), _MOST_HAZE)
    if haze > np.fmax(_NOTABLE * _dimmer_share(bright), _LEAST_HAZE):
        yield [(bright, partial(_hazier, share=haze))]
    widths = _edge_widths(dim), _edge_widths(bright)
    for sharp, own, wanted in ((dim, *widths), (bright, *widths[::-1])):
        # Nuclei vary, and a blur for every chance difference would hide real changes of pattern.
        if wanted.mean() > own.mean() and differs(wanted, own):
            yield [(sharp, partial(_softer, sigma=_missing_blur(sharp, wanted.mean()), rng=rng))]


def clipping_trial(other: Sample, saturated: Sample, factor: float) -> Trial:
    """`other`, clipped like the side that looks `factor` times as bright."""
    return [(other, partial(_clipped, ceiling=_ceiling(other, saturated, factor)))]


def _signal_and_levels(segmented: Segmented) -> tuple[float, np.ndarray]:
    """The brightness where the protein is, and each pixel's on a scale that is nearly logarithmic.

    Unlike a cell's mean, the first ignores the outline.
    """
    smooth = gaussian(segmented.clean.channels["protein"], 1.5).clip(0)
    inside = pixels_in(segmented.cells.labels > 0, smooth)[0].astype(float)
    signal = float(inside @ inside / inside.sum()) if inside.any() else 1.0
    return signal, 2 * np.arcsinh(4 * smooth / signal)


def _detail(image: Image) -> np.ndarray:
    """The finest diagonal detail, which has the spread of white noise."""
    return np.diff(np.diff(image, axis=0, prepend=image[:1]), axis=1, prepend=0) / 2


def _noise(segmented: Segmented) -> pd.Series:
    """Pixel noise over signal at each whole level.

    Shot noise grows with the light, so one number would not do.
    """
    detail = _detail(segmented.field.channels["protein"])[1:, 1:]
    signal, levels = _signal_and_levels(segmented)
    levels = levels[1:, 1:].round().astype(np.intp)
    seen = np.flatnonzero(np.bincount(levels.ravel()))
    sizes = pd.Series(object_means(levels, np.abs(detail), seen[-1] + 1)[seen], seen)
    return sizes * np.sqrt(np.pi / 2) / signal


def _usual_noise(sample: Sample) -> np.ndarray:
    curve = pd.DataFrame(_noise(each) for each, _ in sample).median().sort_index()
    return np.interp(range(_LEVELS), curve.index, curve)


def _noise_trial(one: Sample, other: Sample, rng: np.random.Generator) -> Trial:
    """Brightness does not say which side is noisier: gain and background count too."""
    excess = _usual_noise(other) ** 2 - _usual_noise(one) ** 2
    quiet, noisy = (one, other) if excess.sum() > 0 else (other, one)
    missing = np.sqrt(np.maximum(excess * np.sign(excess.sum()), 0))
    on_black = np.median([_black(each.field.channels["protein"]).mean() for each, _ in noisy])
    return [(quiet, partial(_noisier, noise=missing, on_black=on_black > _CUT_OUT, rng=rng))]


def _black(image: Image) -> Mask:
    return image == image.min()


def _noisier(
    segmented: Segmented, noise: np.ndarray, on_black: bool, rng: np.random.Generator
) -> Field:
    image = segmented.field.channels["protein"]
    signal, levels = _signal_and_levels(segmented)
    spread = signal * np.interp(levels, range(_LEVELS), noise)
    if on_black:
        spread[_black(image)] = 0
    return with_channels(
        segmented, {"protein": image + spread * rng.standard_normal(image.shape, np.float32)}
    )


def _dimmer_share(sample: Sample) -> float:
    """The dimmer compartment's level over the cell's mean; NaN without compartments."""
    cells = pd.concat(own for _, own in sample).reindex(columns=["intensity", *MEANS])
    return float((cells[MEANS].min(axis=1) / cells["intensity"]).median())


def _hazier(segmented: Segmented, share: float) -> Field:
    """With the unspecific signal that it would show if it were dimmer."""
    haze = segmented.table["intensity"].mean() * share
    return with_channels(
        segmented,
        {"protein": segmented.field.channels["protein"] + haze * (segmented.cells.labels > 0)},
    )


def _edge_widths(sample: Sample, sigma: float = 0) -> pd.Series:
    """The log widths of the nuclei's edges, after a blur."""

    def measure(dna: Image, patch: Patch) -> Columns:
        own = patch.cut(dna)
        return {"width": edge_widths(patch, gaussian(own, sigma) if sigma else own)}

    found = [
        by_patches(each.cells, partial(measure, each.clean.channels["nucleus"]))["width"]
        for each, _ in sample
        if "nucleus" in each.clean.channels
    ]
    widths = np.concatenate([[], *found])
    widths = widths[:: len(widths) // _ENOUGH_EDGES + 1]
    return pd.Series(np.log(widths[widths > 0]))


def _missing_blur(sharp: Sample, wanted: float) -> float:
    enough = bisect_left(_BLURS[:-1].tolist(), wanted, key=lambda s: _edge_widths(sharp, s).mean())
    return float(_BLURS[enough])


def _softer(segmented: Segmented, sigma: float, rng: np.random.Generator) -> Field:
    return with_channels(
        segmented,
        {role: _defocused(image, sigma, rng) for role, image in segmented.field.channels.items()},
    )


def _defocused(image: Image, sigma: float, rng: np.random.Generator) -> Image:
    """Optics blur the light and not the noise, so the noise that a filter takes is put back."""
    impulse = np.pad([[1.0]], 4 * int(sigma) + 4)
    taken = np.sqrt(1 - np.square(_detail(gaussian(impulse, sigma))).sum())
    noise = taken * _detail(image) * rng.choice([-1, 1], image.shape)
    black = _black(image)
    return np.where(black & (black.mean() > _CUT_OUT), image, gaussian(image, sigma) + noise)


def _ceiling(other: Sample, saturated: Sample, factor: float) -> float:
    """Where `other` would saturate, had it the gain that looks `factor` times as bright."""
    top = np.median([each.clean.channels["protein"].max() for each, _ in saturated])
    pixels = np.concatenate(
        [each.clean.channels["protein"][each.cells.labels > 0] for each, _ in other]
    )
    for gain in factor * np.geomspace(1, 8, 16):
        if np.minimum(gain * pixels, top).mean() >= factor * pixels.mean():
            break
    return float(top / gain)


def _clipped(segmented: Segmented, ceiling: float) -> Field:
    excess = np.maximum(segmented.clean.channels["protein"] - ceiling, 0)
    return with_channels(segmented, {"protein": segmented.field.channels["protein"] - excess})
