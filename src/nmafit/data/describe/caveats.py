"""What the data say of themselves in a `caveat` column, such as that some rows are simulated."""

from nmafit.data.columns.cells import heading_key
from nmafit.data.network import Network

CAVEAT = "caveat"


def stated_caveats(network: Network) -> tuple[str, ...]:
    """Each text once, from the arms and the patient rows that are in the analysis."""
    tables = (network.texts, network.patients.texts if network.patients else {})
    columns = [column for texts in tables for name, column in texts.items() if heading_key(name) == CAVEAT]
    return tuple(filter(None, dict.fromkeys(text for column in columns for text in column)))
