"""Conjugate models, and the priors and predictives that have no named parameters."""

from typing import Any

import numpy as np

from densitas.bayes.conjugate import Conjugate
from densitas.bayes.natural_prior import NaturalPrior
from densitas.bayes.predictives.mixture import Mixture
from densitas.families.distribution import Distribution
from densitas.families.exponential_family import ExponentialFamily
from densitas.families.family import Family
from densitas.families.statistics import Statistics
from densitas.storage.codecs.families import read_names, read_sums, write_sums
from densitas.storage.record import Codec, Record, exactly, listed


def _write_model(model: Conjugate) -> dict[str, Any]:
    return {
        "family": model.family,
        "prior": model.prior,
        "statistics": model.statistics,
        "forgotten_log_evidence": np.asarray(model._forgotten, np.float64),
    }


def _read_model(record: Record) -> Conjugate:
    prior = record.value("prior", Distribution, optional=True)
    model = Conjugate(record.value("family", Family), prior)
    if (statistics := record.value("statistics", Statistics, optional=True)) is not None:
        model = model.update(statistics)
    forgotten = record.floats("forgotten_log_evidence", None)
    fits = forgotten.shape in ((), getattr(model.groups, "shape", ()))
    record.require(fits, "forgotten_log_evidence", "be a number, or one for each group")
    return model._with(model.statistics, forgotten[()])


def _write_prior(prior: NaturalPrior) -> dict[str, Any]:
    names = {"columns": listed(prior.columns), "groups": prior.groups}
    return {"family": prior.family, **write_sums(prior.moments), **names}


def _read_prior(record: Record) -> NaturalPrior:
    family = record.value("family", Family)
    prior = NaturalPrior._unchecked(family=family, moments=read_sums(record, family))
    record.require(prior.peak is not None, "size", "make a proper density with the other sums")
    return prior._labelled(**read_names(record, prior))


def _write_mixture(mixture: Mixture) -> dict[str, Any]:
    return {
        "members": mixture.members,
        "weights": mixture.weights,
        "mode_member": mixture.typical,
        "method": mixture.method,
        "columns": listed(mixture.columns),
    }


def _read_mixture(record: Record) -> Mixture:
    members, mode = (record.value(name, ExponentialFamily) for name in ("members", "mode_member"))
    is_alike = type(members) is type(mode) and members._event_shape == mode._event_shape
    record.require(is_alike and not mode.batch_shape, "mode_member", "be one like the members")
    record.require(len(members.batch_shape) == 1, "members", "be a flat batch")
    weights = record.floats("weights", members.batch_shape, 0)
    record.require(np.isclose(weights.sum(), 1), "weights", "add up to 1")
    mixture = Mixture.of(members, weights, mode, record.value("method", str))
    return mixture._labelled(columns=record.columns(None))


CODECS = [
    Codec("conjugate", exactly(Conjugate), _write_model, _read_model),
    Codec("natural-prior", exactly(NaturalPrior), _write_prior, _read_prior),
    Codec(
        "predictive-mixture",
        lambda value: isinstance(value, Mixture),
        _write_mixture,
        _read_mixture,
    ),
]
