import numpy as np

from densitas.core.ties import starts_a_value


def test_continuous_values_that_fall_close_by_chance_stay_distinct():
    assert starts_a_value(np.sort(np.random.default_rng(0).standard_t(5, 20_000))).all()


def test_single_and_double_precision_copies_are_one_value():
    tenths = np.arange(1, 50) / 10
    assert starts_a_value(np.sort(np.r_[tenths, tenths.astype(np.float32)])).sum() == len(tenths)
