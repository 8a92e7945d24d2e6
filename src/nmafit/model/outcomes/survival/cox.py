"""Each arm's time at risk, weighted by its study's own hazard, for classical estimates."""

import numpy as np

from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.model.outcomes.survival.records import Records

ROUNDS = 50


def cox_exposure(network: Network) -> Floats:
    """By arm: events over this are in the ratios that a Cox model of the study alone gives, with Breslow's ties.

    Plain time at risk would do only for a constant hazard. An event within an interval is put at its middle.
    """
    assert network.patients is not None
    records, exposure = Records.of(network.patients), network.column("exposure").copy()
    for study in np.unique(network.study[records.arm]):
        arms = network.arms_of(study)
        times, ties = np.unique(records.of_arms(arms).event_times, return_counts=True)
        at_risk = np.array([_at_risk(records.take(records.arm == arm), times) for arm in arms])
        if not at_risk.any(1).all():  # such an arm is compared with nothing at any event
            continue
        events, rates = network.column("events")[arms], np.ones(len(arms))
        events = events + 0.5 * (not events.all())
        for _ in range(ROUNDS):
            expected = at_risk @ (ties / np.maximum(rates @ at_risk, 1e-300))
            rates = events / expected
        exposure[arms] = expected * exposure[arms].sum() / expected.sum()
    return exposure


def _at_risk(records: Records, times: Floats) -> Floats:
    last = np.where(np.isfinite(records.end), (records.time + records.end) / 2, records.time)
    return 1.0 * (np.searchsorted(np.sort(records.entry), times) - np.searchsorted(np.sort(last), times))
