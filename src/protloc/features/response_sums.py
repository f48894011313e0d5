"""The per-pixel work of `filter_responses`, compiled.

As NumPy steps it takes some fifty passes over each octave, too large to stay in the cache.
"""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64  # An unsigned index spares the check for negative ones.

from protloc.core.field import Image
from protloc.core.kernels import kernel

#: Added to intensities, in units of the cell's mean, so that empty regions show no texture.
FLOOR = 0.1
#: The responses before the products of details; and the regions that the protein draws itself.
N_RESPONSES, N_DRAWN = 11, 2
#: Pixels are summed in batches of at least `BATCH`. Each response has `STRIDE` places in a buffer:
#: a loop with many outputs vectorises only if the distance between them is a constant.
BATCH, STRIDE = 256, 1424


def response_sums(
    framed: Image, near: Image, far: Image, steepness: Image, tensor: Image, regions: Image
) -> np.ndarray:
    """Each response (rows) summed with each weight (columns).

    `near` and `far` are the channels' roots at two blurs, and `framed` is the protein's `near`
    with a border of one pixel. `tensor` holds the blurred `gradient_products`, and `steepness` the
    first of them unblurred. The responses are 1, the ten that `filter_responses.textures` names,
    and the products of each two channels' detail. The weights are `peaks`, `haze` and the regions.
    """
    count, _, width = near.shape
    assert BATCH + width <= STRIDE, "`tiles` bounds a view's width"
    sums = np.zeros((N_RESPONSES + count * (count + 1) // 2, N_DRAWN + len(regions)))
    assert sums.shape[1] % 4 == 0
    buffer = np.empty((sum(sums.shape) + count) * STRIDE, np.float32)
    buffer[:STRIDE] = 1
    _add_responses(framed, near, far, steepness, tensor, regions, buffer, sums)
    return sums


@kernel(fastmath=True, error_model="numpy")
def take_roots(blurred: Image) -> None:
    """In place: the root of each row over the first, which is the equally blurred cover."""
    cover = blurred[0]
    for channel in range(1, len(blurred)):
        for i in range(len(cover)):
            smooth = max(blurred[channel, i], f32(0)) / (cover[i] + f32(1e-6))
            blurred[channel, i] = np.sqrt(smooth + f32(FLOOR))


@kernel(fastmath=True)
def gradient_products(framed: Image, cover: Image, out: Image) -> None:
    """Of Sobel's gradient times the cover: xx + yy, xx - yy and 2xy."""
    for y in range(cover.shape[0]):
        for x in range(cover.shape[1]):
            falling = framed[y + 2, x + 2] - framed[y, x]
            rising = framed[y, x + 2] - framed[y + 2, x]
            share = cover[y, x] * f32(1 / 8)
            dx = share * (falling + rising + f32(2) * (framed[y + 1, x + 2] - framed[y + 1, x]))
            dy = share * (falling - rising + f32(2) * (framed[y + 2, x + 1] - framed[y, x + 1]))
            out[0, y, x] = dx * dx + dy * dy
            out[1, y, x] = dx * dx - dy * dy
            out[2, y, x] = f32(2) * dx * dy


@kernel(fastmath=True)
def _add_responses(
    framed: Image,
    near: Image,
    far: Image,
    steepness: Image,
    tensor: Image,
    regions: Image,
    buffer: Image,
    sums: np.ndarray,
) -> None:
    """The buffer holds the responses, then the weights, then each channel's detail.

    It is one function because each further one would be compiled twice.
    """
    count, (_, height, width) = len(near), regions.shape
    n_responses, n_weights = sums.shape
    weights, details = n_responses * STRIDE, (n_responses + n_weights) * STRIDE
    filled = 0
    for y in range(height):
        # The cell's part of the row, in whole vectors of eight. Pixels outside weigh nothing.
        start, end = 0, width
        while start < end and regions[0, y, start] == 0:
            start += 1
        while start < end and regions[0, y, end - 1] == 0:
            end -= 1
        length = min((end - start + 7) // 8 * 8, width)
        first, n, at = u64(min(start, width - length)), u64(length), u64(filled)

        for i in range(n):
            left, x, right = first + i, first + i + u64(1), first + i + u64(2)
            level = framed[y + 1, x]
            detail = level - far[0, y, left]
            # The eigenvalues of Sobel's Hessian.
            falling = framed[y, left] + framed[y + 2, right]
            rising = framed[y, right] + framed[y + 2, left]
            across = framed[y + 1, left] + framed[y + 1, right] - framed[y, x] - framed[y + 2, x]
            mean, twist = (falling + rising) * f32(0.25) - level, (falling - rising) * f32(0.5)
            anisotropy = f32(0.5) * np.sqrt(across * across + twist * twist)
            low, high = mean - anisotropy, mean + anisotropy
            blob, ridge, hole = min(high, f32(0)), min(low + abs(high), f32(0)), max(low, f32(0))
            straight, diagonal = tensor[1, y, left], tensor[2, y, left]
            j = at + i
            buffer[j + u64(1 * STRIDE)] = level
            buffer[j + u64(2 * STRIDE)] = detail * detail * detail
            buffer[j + u64(3 * STRIDE)] = abs(detail)
            buffer[j + u64(4 * STRIDE)] = blob * blob
            buffer[j + u64(5 * STRIDE)] = ridge * ridge
            buffer[j + u64(6 * STRIDE)] = hole * hole
            buffer[j + u64(7 * STRIDE)] = low * low + high * high
            buffer[j + u64(8 * STRIDE)] = steepness[y, left]
            buffer[j + u64(9 * STRIDE)] = np.sqrt(straight * straight + diagonal * diagonal)
            buffer[j + u64(10 * STRIDE)] = tensor[0, y, left]

        for i in range(n):
            x, j = first + i, at + u64(weights) + i
            sharp = near[0, y, x] * near[0, y, x] - f32(FLOOR)
            soft = far[0, y, x] * far[0, y, x] - f32(FLOOR)
            # It rises from 0.15 to 0.4 of the cell's mean, and falls from 0.6 to 1.
            haze = min((soft - f32(0.15)) * f32(4), (f32(1) - soft) * f32(2.5))
            buffer[j] = regions[0, y, x] * sharp * sharp
            buffer[j + u64(STRIDE)] = regions[0, y, x] * max(min(haze, f32(1)), f32(0))
        for region in range(n_weights - N_DRAWN):
            j = at + u64(weights + (N_DRAWN + region) * STRIDE)
            for i in range(n):
                buffer[j + i] = regions[region, y, first + i]
        for channel in range(count):
            j = at + u64(details + channel * STRIDE)
            for i in range(n):
                buffer[j + i] = near[channel, y, first + i] - far[channel, y, first + i]

        filled += length
        if filled < BATCH and y < height - 1:
            continue
        n, j, filled = u64(filled), u64(N_RESPONSES * STRIDE), 0
        for channel in range(count):
            for other in range(channel + 1):
                a, b = u64(details + channel * STRIDE), u64(details + other * STRIDE)
                for i in range(n):
                    buffer[j + i] = buffer[a + i] * buffer[b + i]
                j += u64(STRIDE)
        for response in range(n_responses):
            # Four weights at a time, so that a response is loaded less often.
            for k in range(0, n_weights, 4):
                a, b = u64(response * STRIDE), u64(weights + k * STRIDE)
                s0 = s1 = s2 = s3 = f32(0)
                for i in range(n):
                    s0 += buffer[a + i] * buffer[b + i]
                    s1 += buffer[a + i] * buffer[b + i + u64(STRIDE)]
                    s2 += buffer[a + i] * buffer[b + i + u64(2 * STRIDE)]
                    s3 += buffer[a + i] * buffer[b + i + u64(3 * STRIDE)]
                sums[response, k] += s0
                sums[response, k + 1] += s1
                sums[response, k + 2] += s2
                sums[response, k + 3] += s3
