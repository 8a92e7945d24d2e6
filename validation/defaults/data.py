"""The reader's doubts about rows that it can analyse. All of the data are simulated."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from nmafit.data.describe.suspicious import slips
from nmafit.data.read import read
from validation.defaults.study import Alarm, Scenario

TREATMENTS = ("Placebo", "Velotan", "Brimezol", "Kestrafen")


def _arms(rng: np.random.Generator, studies: int) -> dict[str, np.ndarray]:
    """Two-arm trials of 15 to 300 an arm, whose arms differ a little in size."""
    size = np.exp(rng.uniform(np.log(15), np.log(300), studies)).round().astype(int)
    return {
        "study": np.repeat(np.arange(studies), 2),
        "treatment": np.concatenate([rng.choice(TREATMENTS, 2, replace=False) for _ in range(studies)]),
        "n": rng.binomial(2 * np.repeat(size, 2), 0.5) + 2,
    }


def _means(rng: np.random.Generator, studies: int, has_slip: bool) -> Iterator[Alarm]:
    """Patients' SDs are log-normal between studies, with an SD of 0.25. The slip is one SE typed as an SD."""
    arms = _arms(rng, studies)
    n, sigma = arms["n"], np.repeat(5 * np.exp(rng.normal(0, 0.25, studies)), 2)
    sd = sigma * np.sqrt(rng.chisquare(n - 1) / (n - 1))
    if has_slip:
        sd[0] /= np.sqrt(n[0])
    network = read(arms | {"mean": rng.normal(0, sigma / np.sqrt(n)).round(2), "sd": sd.round(2)})
    yield Alarm("suspicious row", bool(slips(network)), has_slip)


def _counts(rng: np.random.Generator, studies: int, has_slip: bool) -> Iterator[Alarm]:
    """Risks near 3%, at which chance makes two trials' counts alike most often. The slip is a trial entered twice."""
    arms = _arms(rng, studies)
    arms["events"] = rng.binomial(arms["n"], 0.03)
    if has_slip:
        for name in ("treatment", "n", "events"):
            arms[name][-2:] = arms[name][:2]
    yield Alarm("suspicious row", bool(slips(read(arms))), has_slip)


SCENARIOS = tuple(
    Scenario(
        f"{name}, {studies} studies{', one slip' if has_slip else ''}",
        partial(draw, studies=studies, has_slip=has_slip),
    )
    for name, draw in (("Sheet of means", _means), ("Sheet of rare events", _counts))
    for studies in (5, 20, 100)
    for has_slip in (False, True)
)
