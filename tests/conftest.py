import os

from hypothesis import HealthCheck, Phase, settings

os.environ.setdefault("MPLBACKEND", "Agg")

# Seeded, and without deadlines: the first example pays for compilation.
settings.register_profile(
    "densitas",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    # A failure is reported as found: shrinking would compile and sum for minutes.
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("densitas")
