"""What every result should mention about the arms themselves."""

import numpy as np

from nmafit.data.columns.cells import heading_key
from nmafit.data.columns.sheet import members
from nmafit.data.columns.synonyms import FALLBACKS
from nmafit.data.describe.caveats import stated_caveats
from nmafit.data.describe.suspicious import slips
from nmafit.data.network import Network
from nmafit.errors import listing


def remarks(network: Network) -> list[str]:
    return [*stated_caveats(network), *_repeated_treatments(network), *_unused_person_time(network), *slips(network)]


def _unused_person_time(network: Network) -> list[str]:
    names = [name for name in network.numbers if heading_key(name) in FALLBACKS["exposure"].split()]
    if network.kind != "binary" or not names:
        return []
    return [f"Events are counted among n. If '{names[0]}' is person-time, --columns 'exposure={names[0]}' fits rates."]


def _repeated_treatments(network: Network) -> list[str]:
    pair = network.study * len(network.treatments) + network.treatment
    if len(set(pair.tolist())) == len(pair):
        return []
    repeated = [arms for arms in members(np.unique(pair, return_inverse=True)[1]) if len(arms) > 1]
    everywhere = np.concatenate(repeated)
    names = dict.fromkeys(network.treatments[index] for index in network.treatment[everywhere])
    notes = [f"{network.where(everywhere)}: a study has more than one arm on {listing(names)}; each counts as an arm."]
    values = np.nan_to_num(np.column_stack(list(network.numbers.values())), nan=np.inf)
    if copies := [arms for arms in repeated if (values[arms] == values[arms[0]]).all()]:
        notes.append(f"{network.where(np.concatenate(copies))}: the same numbers twice. If by mistake, delete one.")
    return notes
