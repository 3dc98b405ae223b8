"""A large sample, drawn in parts on all threads."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from densitas._compute.pool import parallel_map

_VALUES_PER_TASK = 2**14


def draw_in_parts(
    draw: Callable[[np.random.Generator, tuple[int, ...]], Any],
    rng: np.random.Generator,
    size: tuple[int, ...],
    values_each: int,
) -> Any:
    """`draw(rng, size)`. Each part has its own stream, seeded from `rng`, whatever its thread."""
    if size[0] == 1:
        return draw(rng, size)
    step = max(_VALUES_PER_TASK // max(math.prod(size[1:]) * values_each, 1), 1)
    if size[0] <= 2 * step:
        return draw(rng, size)
    step, entropy = max(step, min(size[0] // 8, 8 * step)), rng.integers(2**32, size=4)

    def draw_from(start: int) -> Any:
        stream = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=[start]))
        return draw(stream, (min(step, size[0] - start), *size[1:]))

    return np.concatenate(parallel_map(draw_from, range(0, size[0], step)))
