"""What a fit of a broken network shows beside its effects."""

from nmafit.fitting.fitted import Fitted
from nmafit.results.families import PartResults
from nmafit.results.families.bridge.predictions import single_arm_check
from nmafit.results.families.bridge.sensitivity import tipping_points, with_and_without


def bridge_results(fit: Fitted) -> PartResults:
    tables = {
        "without_bridge": with_and_without(fit),
        "tipping_points": tipping_points(fit),
        "single_arm_check": single_arm_check(fit),
    }
    return PartResults({key: table for key, table in tables.items() if table is not None})
