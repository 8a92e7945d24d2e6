"""What a fit of a broken network or an add-on design shows beside its effects."""

from nmafit.fitting.fitted import Fitted
from nmafit.results.families.bridge.contrasts import add_on_table, design_table, requested_table
from nmafit.table import Table


def bridge_tables(fit: Fitted) -> dict[str, Table]:
    tables = {"contrasts": requested_table(fit), "add_on": add_on_table(fit), "by_design": design_table(fit)}
    if fit.spec.bridge.is_used:
        from nmafit.results.families.bridge.predictions import single_arm_check
        from nmafit.results.families.bridge.sensitivity import tipping_points, with_and_without

        tables |= {
            "without_bridge": with_and_without(fit),
            "tipping_points": tipping_points(fit),
            "single_arm_check": single_arm_check(fit),
        }
    return {key: table for key, table in tables.items() if table is not None}
