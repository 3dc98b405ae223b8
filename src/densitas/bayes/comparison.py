"""P(A > B) for two independent densities."""

from typing import Any

import numpy as np

from densitas._compute.arrays import Floats
from densitas._compute.incomplete import beta_tail
from densitas._compute.polygamma import trigamma
from densitas.bayes.predictives.student import StudentT
from densitas.families.beta import Beta
from densitas.families.categorical import Categorical
from densitas.families.distribution import quietly
from densitas.families.gamma import Gamma
from densitas.families.matrices import lift
from densitas.families.normal import Normal
from densitas.families.solvers import integrate
from densitas.families.univariate import Univariate, either

# Past this logit a share underflows, and a beta density is a pure power of it.
_FAR_LOGIT = 600.0


@quietly
def prob_greater(a: Any, b: Any) -> Any:
    """P(A > B), for independent A and B with densities of one number. Batches broadcast.

    It is computed by quadrature or in closed form, never by sampling, and keeps its relative
    precision when it is tiny. For counts, a tie is not greater.

    Examples
    --------
    >>> import densitas as ds
    >>> print(round(ds.prob_greater(ds.Beta(2, 1), ds.Beta(1, 1)), 9))
    0.666666667
    """
    for name, density in ("a", a), ("b", b):
        if not isinstance(density, Univariate) or isinstance(density, Categorical):
            raise TypeError(
                f"prob_greater takes two parametric densities of one number, but {name} is "
                f"{density!r}. Pass a model's .posterior, or one parameter of it, such as "
                ".posterior.marginal('mu')."
            )
    if a.groups is not None and b.groups is not None and not np.array_equal(a.groups, b.groups):
        raise ValueError("a and b have different groups, so they cannot be compared one by one.")
    shape = np.broadcast_shapes(a.batch_shape, b.batch_shape)
    return np.clip(_exceeds(a, b, len(shape)) + np.zeros(shape), 0.0, 1.0)


def _exceeds(a: Any, b: Any, axes: int) -> Any:
    if isinstance(a, Beta) and isinstance(b, Beta):
        return beta_exceeds(a, b)
    if isinstance(a, Gamma) and isinstance(b, Gamma):
        total = a.rate + b.rate
        return beta_tail(a.shape, b.shape, a.rate / total, b.rate / total, upper=True)
    if isinstance(a, Normal | StudentT) and isinstance(b, Normal | StudentT):
        a, b = a._labelled(mu=a.mu - b.mu), b._labelled(mu=0.0 * b.mu)  # Offsets would cost digits.
    # Averaging over the narrower density leaves the other's tail as a smooth function.
    if a.discrete or b.discrete:
        over_b = np.bool_(b.discrete)
    else:
        over_b = np.subtract(*b.interval(0.5)) >= np.subtract(*a.interval(0.5))

    def average(is_b: bool, far: bool) -> Any:
        inner, other = (b, a) if is_b else (a, b)
        return inner._expect(lambda x: other._tail_anywhere(x, upper=is_b), axes, far)

    chance = either(over_b, lambda is_b: average(is_b, far=False))
    return either(over_b, lambda is_b: average(is_b, far=True)) if np.any(chance < 1e-6) else chance


def beta_exceeds(first: Beta, second: Beta) -> Any:
    """P(first > second), as an integral over the narrower one's logit, which is bell-shaped."""
    spreads = [np.sqrt(trigamma(each.a) + trigamma(each.b)) for each in (first, second)]
    # first > second says the same as 1 − second > 1 − first.
    swap, spread = spreads[0] < spreads[1], np.minimum(*spreads)
    inner = Beta._unchecked(
        a=np.where(swap, first.b, second.a), b=np.where(swap, first.a, second.b)
    )
    outer = Beta._unchecked(
        a=np.where(swap, second.b, first.a), b=np.where(swap, second.a, first.b)
    )
    unit = np.minimum(spread, 1.0)
    # Far out, a tail falls as its density does, so the integrand peaks where their product does.
    pooled = np.log(inner.a + outer.a) - np.log(inner.b + outer.b)
    centre = np.minimum(np.log(inner.a / inner.b), pooled + spread)

    def integrand(z: Floats) -> Any:
        z = lift(z, np.ndim(spread))
        logit = centre + 4 * unit * np.sinh(z / 4)
        near = np.clip(logit, -_FAR_LOGIT, _FAR_LOGIT)
        share, rest = 1 / (1 + np.exp(-near)), 1 / (1 + np.exp(near))
        below, above = np.maximum(near - logit, 0), np.maximum(logit - near, 0)
        log_density = inner._log_density_of_logit(share, rest) - inner.a * below - inner.b * above
        tail = beta_tail(outer.a, outer.b, share, rest, upper=True) * np.exp(-outer.b * above)
        tail = tail - (1 - tail) * np.expm1(-outer.a * below)
        return unit * np.cosh(z / 4) * np.exp(log_density) * tail

    reach = 4 * np.arcsinh(12 * np.max(spread / unit, initial=1.0))
    return np.minimum(integrate(integrand, reach), 1.0)
