"""What a fit of a broken network shows beside its effects."""

from nmafit.fitting.fitted import Fitted
from nmafit.results.families import PartResults
from nmafit.results.families.bridge.agreement import agreement_results
from nmafit.results.families.bridge.predictions import single_arm_results
from nmafit.results.families.bridge.sensitivity import tipping_points, with_and_without


def bridge_results(fit: Fitted) -> PartResults:
    sensitivity = {"without_bridge": with_and_without(fit), "tipping_points": tipping_points(fit)}
    tables = {key: table for key, table in sensitivity.items() if table is not None}
    agreement, single_arms = agreement_results(fit), single_arm_results(fit)
    return PartResults({**tables, **agreement.tables, **single_arms.tables}, agreement.findings + single_arms.findings)
