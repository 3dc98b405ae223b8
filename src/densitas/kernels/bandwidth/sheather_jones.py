"""Plug-in rules that solve an equation for one column's bandwidth."""

import math

from densitas.core.sample import Sample
from densitas.kernels.bandwidth.choice import Choice
from densitas.kernels.bandwidth.cutoff import spectral_cutoff
from densitas.kernels.bandwidth.roots import rising_root
from densitas.kernels.bandwidth.spectrum import Column

_KERNEL_ROUGHNESS = 1 / (2 * math.sqrt(math.pi))
_STAGES = 7


def sheather_jones(sample: Sample) -> Choice:
    """Sheather and Jones (1991), with the pilot constants of R's bw.SJ."""
    column = Column(sample, as_given=True)
    size = column.size
    deviation = column.tally.deviation() * math.sqrt(size / (size - 1))
    scale = (min(deviation, column.tally.quartile_range(size) / 1.349) or deviation) / column.extent
    second, third = 1.24 * scale * size ** (-1 / 7), 1.23 * scale * size ** (-1 / 9)
    ratio = column.roughness(2, second) / column.roughness(3, third)
    pilot_factor = 1.357 * ratio ** (1 / 7) * third / second ** (5 / 7)

    def excess(width: float) -> float:
        pilot = pilot_factor * width ** (5 / 7)
        # R divides its sum over pairs by n(n − 1).
        roughness = column.roughness(2, pilot) * size / (size - 1)
        return math.log(width / pilot) - 0.2 * math.log(_KERNEL_ROUGHNESS / (size * roughness))

    oversmoothed = 1.144 * scale * size**-0.2
    width = rising_root(excess, oversmoothed, column.least_width, 100 * oversmoothed)
    return column.choice(width or oversmoothed, "Sheather–Jones")


def improved_sheather_jones(sample: Sample) -> Choice:
    """Botev, Grotowski and Kroese (2010): the least fixed point of seven plug-in stages.

    A small or coarsely rounded sample may have none of a sensible size, and gets the default rule.
    """
    column = Column(sample, as_given=False)
    spectrum = column.spectrum(0)
    noise = column.noise(spectrum)
    widest = 1.5 * column.oversmoothed(noise)

    def excess(width: float) -> float:
        pilot = math.sqrt(2) * width
        for order in range(_STAGES - 1, 1, -1):
            roughness = column.roughness(order + 1, pilot)
            if roughness <= 0 or pilot > 100 * widest:
                return -1.0
            moment = math.prod(range(1, 2 * order, 2)) / math.sqrt(math.pi / 2)
            constant = (1 + 0.5 ** (order + 0.5)) / 3 * moment
            pilot *= math.sqrt(2) * (constant * noise / roughness) ** (1 / (2 * order + 3))
        roughness = column.roughness(2, pilot)
        if roughness <= 0:
            return -1.0
        return math.log(width / pilot) - 0.2 * math.log(_KERNEL_ROUGHNESS * noise / roughness)

    width = rising_root(excess, spectrum.finest, column.least_width, widest)
    return column.choice(width, "improved Sheather–Jones") if width else spectral_cutoff(sample)
