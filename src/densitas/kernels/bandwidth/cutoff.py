"""The default for one column: least squared error, with the noise cut out of the spectrum.

Least-squares cross-validation trusts the power at every frequency, and most of that is noise,
which is why it varies so much. Plug-in rules damp high frequencies, and miss fine structure.
Cutting the spectrum where the signal ends (Chiu 1991) avoids both. Here the cutoff is not picked
but averaged over, each frequency weighted by the evidence that the signal reaches it.
"""

import math

import numpy as np

from densitas._compute.arrays import Floats
from densitas.core.sample import Sample
from densitas.kernels.bandwidth.choice import Choice
from densitas.kernels.bandwidth.spectrum import DEEPEST_LEVEL, Column, Spectrum

# Power counts for a later cutoff above this multiple of the noise, and against it below.
_THRESHOLD = 2.5
# How sharply the evidence is taken. Both were fitted on simulated densities, and the error is
# flat around them; docs/bandwidth.md has it on other seeds.
_SHARPNESS = 0.3
_COARSE_WIDTHS = 24
_WIDEST = 2.0


def spectral_cutoff(sample: Sample) -> Choice:
    """The width with the least estimated integrated squared error."""
    column = Column(sample, as_given=False)
    for level in range(DEEPEST_LEVEL + 1):
        spectrum = column.spectrum(level)
        noise = column.noise(spectrum)
        width = _least_error(spectrum, _signal(spectrum, noise), noise)
        # A width at the end of the scan means finer structure, so look closer.
        if width > 1.01 * spectrum.finest or column.narrowest >= spectrum.finest:
            break
    return column.choice(min(width, column.oversmoothed(noise)), "spectral cutoff")


def _signal(spectrum: Spectrum, noise: float) -> Floats:
    """The power at each frequency, times the chance that the cutoff lies beyond it."""
    frequencies, widths, power, _ = spectrum
    evidence = _SHARPNESS * np.cumsum((power / noise - _THRESHOLD) * widths)
    # The prior is even in the logarithm of the cutoff.
    chances = np.exp(np.maximum(evidence - evidence.max(), -100.0)) * widths / frequencies
    beyond = np.cumsum(chances[::-1])[::-1]
    return power * (beyond / beyond[0])


def _least_error(spectrum: Spectrum, signal: Floats, noise: float) -> float:
    """Minimise ∫ signal (1 − K)² + noise K² over the kernel K: a scan, then Newton's method."""
    squares = spectrum.frequencies**2
    signal, noises = signal * spectrum.widths, noise * spectrum.widths
    stride = math.log(_WIDEST / spectrum.finest) / (_COARSE_WIDTHS - 1)
    logs = math.log(spectrum.finest) + stride * np.arange(_COARSE_WIDTHS)
    kernels = np.exp(np.maximum(np.outer(-0.5 * np.exp(2 * logs), squares), -100.0))
    best = float(logs[np.argmin((1 - kernels) ** 2 @ signal + kernels**2 @ noises)])
    low, high = best - stride, best + stride
    for _ in range(4):
        scaled = np.minimum(squares * math.exp(2 * best), 200.0)
        kernel = np.exp(-0.5 * scaled)
        pull = scaled * kernel * (signal * (1 - kernel) - noises * kernel)
        curvature = pull @ (2 - scaled) + (scaled * kernel) ** 2 @ (signal + noises)
        if curvature <= 0:
            break
        best = min(max(best - pull.sum() / curvature, low), high)
    return math.exp(best)
