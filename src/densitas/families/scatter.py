"""Random covariance matrices: what Wishart and InverseWishart have in common."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from densitas._compute.arrays import Data, Floats
from densitas._compute.polygamma import digamma_gap, trigamma, trigamma_gap
from densitas._compute.saddle import deviance
from densitas.families import matrices as mx
from densitas.families.domains import POSITIVE, POSITIVE_DEFINITE
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.gamma_powers import log_peak
from densitas.families.moments import Block, Moments
from densitas.families.naming import by_name
from densitas.families.reduction import SQUARE, reduce_columns
from densitas.families.solvers import find_root

_MOST_PLAIN_DF = 500


class ScatterFamily(ExponentialFamily):
    """T = X^power ~ Wishart(df, scale^power), for a power of ±1. u = (Tᵢⱼ for i ≤ j, ln |X|).

    It is the gamma family with matrices for numbers, and its formulas follow those.
    """

    df: Any
    scale: Any
    _power: ClassVar[int]
    _domains: ClassVar = {"df": POSITIVE, "scale": POSITIVE_DEFINITE}
    _space = POSITIVE_DEFINITE

    def __init__(self, df: Data, scale: Data) -> None:
        super().__init__(df=df, scale=scale)
        require_degrees(self)

    @abstractmethod
    def _raised(self, matrices: Any) -> Floats:
        """matrices^power."""

    @abstractmethod
    def _squares(self) -> Floats:
        """scale^−power. Where T is a precision, this is a sum of squares."""

    @abstractmethod
    def _draw_with_roots(self, rng: np.random.Generator, size: tuple[int, ...]) -> tuple[Any, Any]:
        """Draws, and for each an F with FFᵀ = T⁻¹."""

    def _read_points(self, data: Data, name: str) -> Any:
        return super()._read_points(by_name(data, 2, self.columns, name), name)

    def _sides(self) -> int:
        return self.scale.shape[-1]

    def _centre(self) -> Floats:
        """E T."""
        return mx.lift(self.df, 2) * self._raised(self.scale)

    def _takes_length(self, length: int) -> bool:
        return length > 1 and math.isqrt(8 * length - 7) ** 2 == 8 * length - 7

    def _sufficient(self, x: Any) -> Floats:
        return _append(mx.pack(self._raised(x)), mx.log_determinant(x))

    def _natural(self) -> Floats:
        rates = mx.pack(self._squares(), 2)
        return _append(
            self._over_batch(rates / -2, 1), (self._power * self.df - self._sides() - 1) / 2
        )

    def _from_natural(self, eta: Floats) -> dict[str, Any]:
        scale = self._raised(mx.inverse(mx.unpack(-2 * eta[..., :-1], 2)))
        df = self._power * (2 * eta[..., -1] + scale.shape[-1] + 1)
        return {"df": np.where(df > scale.shape[-1] - 1, df, np.nan), "scale": scale}

    @cached_property
    def _peak(self) -> Any:
        """aD (ln a − 1) − ln Γ_D(a) for a = df/2."""
        half, steps = mx.lift(self.df / 2), np.arange(self._sides()) / 2
        each = (
            log_peak(half - steps)
            + steps * np.log(half / np.pi)
            - deviance(half - steps, half, steps)
        )
        return each.sum(axis=-1)

    def _log_partition(self) -> Any:
        return self.df / 2 * (mx.log_determinant(self._centre()) - self._sides()) - self._peak

    def _gap(self) -> Any:
        return _expected_gap(self.df / 2, self._sides())[0]

    def _mean_log(self) -> Any:
        return self._power * (mx.log_determinant(self._centre()) - self._gap())

    def _expectation(self) -> Floats:
        return _append(mx.pack(self._centre()), self._mean_log())

    def _mean_and_gap(self, expectation: Floats) -> tuple[Any, Any]:
        mean = mx.unpack(expectation[..., :-1])
        return _flat(mean), mx.log_determinant(mean) - self._power * expectation[..., -1]

    def _fisher(self) -> Floats:
        scale = self._over_batch(self._raised(self.scale), 2)
        last = trigamma(mx.lift(self.df / 2) - np.arange(self._sides()) / 2).sum(axis=-1)
        first = mx.lift(self.df, 2) * mx.pair_products(scale, scale)
        return mx.blocks(
            first, 2 * self._power * mx.lift(mx.pack(scale)), mx.lift(self._over_batch(last), 2)
        )

    def _divergence(self, value: Any, centre: Any, difference: Any) -> Any:
        return mx.determinant_gap(_square(value), _square(centre), _square(difference))

    def _moments(self, block: Block, evidence: bool) -> Moments:
        rows = _flat(self._raised(block.x))
        sizes, anchor, shift, gaps = reduce_columns(SQUARE, rows.T, block.masses, *block[3:])
        size = sizes.T[0]
        moments = Moments(size, anchor, shift, 0.0 * size, 0.0 * size)
        centres, step = block.of_rows(anchor), moments.offset_from(anchor)
        gap = block.total(self._divergence(rows, centres, rows - centres))
        gap = gap - size * self._divergence(anchor + step, anchor, step)
        return moments._replace(gap=np.where(gaps.any(axis=-1), gap, 0.0)[()])

    def _solve(self, moments: Moments) -> dict[str, Any]:
        mean, gap = _square(moments.mean), moments.spread
        sides = mean.shape[-1]

        def miss(half: Any) -> tuple[Any, Any]:
            expected, descent = _expected_gap(half, sides)
            return gap / expected - 1, gap * descent / expected**2

        least = (sides - 1) / 2
        half = find_root(miss, least + sides * (sides + 1) / (4 * gap), least, np.inf)
        df = np.where(gap > 0, 2 * half, np.nan)
        return {"df": df, "scale": self._raised(mean / mx.lift(df, 2))}

    def _unit_errors(self) -> dict[str, Any]:
        df_error = 2 / np.sqrt(_expected_gap(self.df / 2, self._sides())[1])
        at_fixed_df = (self.scale**2 + mx.outer(mx.diagonal(self.scale))) / mx.lift(self.df, 2)
        through_df = self.scale * mx.lift(df_error / self.df, 2)
        return {"df": df_error, "scale": np.sqrt(at_fixed_df + through_df**2)}

    def _kl(self, other: Self) -> Any:
        mine, theirs = self._centre(), other._centre()
        apart = other.df * mx.determinant_gap(mine, theirs, mine - theirs)
        return self._peak - other._peak + ((other.df - self.df) * self._gap() + apart) / 2

    def _log_density(self, x: Any) -> Any:
        raised, size = self._raised(x), mx.log_determinant(x)
        if (plain := self._plain_terms) is None:
            gap = mx.determinant_gap(raised, centre := self._centre(), raised - centre)
        else:
            gap = np.vecdot(_flat(raised), plain[0]) + plain[1] - self._power * size
        return self._peak - (self.df * gap + (self._sides() + 1) * size) / 2

    @cached_property
    def _plain_terms(self) -> tuple[Floats, Any] | None:
        """Of tr Q − D − ln |Q| as it is written, unless df would magnify its rounding."""
        if np.max(self.df) > _MOST_PLAIN_DF:
            return None
        return _flat(mx.inverse(self._centre())), mx.log_determinant(self._centre()) - self._sides()

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self._draw_with_roots(rng, size)[0]

    def _draw_root(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        """Bartlett's lower triangular B, for which BBᵀ ~ Wishart(df, I)."""
        sides = self._sides()
        squares = rng.chisquare(mx.lift(self.df) - np.arange(sides), (*size, sides))
        root = np.where(self._below, rng.standard_normal((*size, sides, sides)), 0.0)
        _flat(root)[..., :: sides + 1] = np.sqrt(np.maximum(squares, 1e-150))
        return root

    @cached_property
    def _below(self) -> Any:
        return np.tri(self._sides(), k=-1, dtype=bool)

    @cached_property
    def _factor(self) -> Floats:
        return mx.cholesky(self.scale)

    def _entropy(self) -> Any:
        return (self.df * self._gap() + (self._sides() + 1) * self._mean_log()) / 2 - self._peak

    def _entry_products(self) -> Floats:
        """SᵢₖSⱼₗ + SᵢₗSⱼₖ for the scale S, over every pair of entries (i, j) and (k, l)."""
        products = np.einsum("...ik,...jl->...ijkl", self.scale, self.scale)
        return (products + products.mT).reshape(*products.shape[:-4], self.dimension, -1)

    def _extent(self) -> Floats:
        raise self._unanswerable("fill a grid", "its points are matrices. Call pdf on them")


def require_degrees(density: Any) -> None:
    if not np.all(density.df > (least := density.scale.shape[-1] - 1)):
        raise ValueError(
            f"{density._name()}'s df must be above {least}, one less than the rows of its scale, "
            f"not {np.min(density.df)}."
        )


def _expected_gap(half: Any, sides: int) -> tuple[Any, Any]:
    """ln |E T| − E ln |T| when df = 2 · half, and minus its slope in `half`."""
    half, steps = mx.lift(half), np.arange(sides) / 2
    shapes = half - steps
    gaps = digamma_gap(shapes) + np.log1p(steps / shapes)
    return gaps.sum(axis=-1), ((trigamma_gap(shapes) + steps / half) / shapes).sum(axis=-1)


def _append(vectors: Floats, last: Any) -> Floats:
    return np.concatenate([vectors, np.zeros_like(vectors[..., :1]) + mx.lift(last)], axis=-1)


def _flat(matrices: Floats) -> Floats:
    return matrices.reshape(*matrices.shape[:-2], matrices.shape[-1] ** 2)


def _square(entries: Floats) -> Floats:
    return entries.reshape(*entries.shape[:-1], -1, math.isqrt(entries.shape[-1]))
