"""Volumes."""

import math


def log_ball_volume(dimension: int, p: float = 2.0) -> float:
    """The log volume of the unit ball of the p-norm; p = inf gives the cube of side 2."""
    return dimension * (math.log(2.0) + math.lgamma(1 + 1 / p)) - math.lgamma(1 + dimension / p)
