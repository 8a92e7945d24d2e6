"""Population adjustment."""

from typing import Annotated

from msgspec import Meta

from nmafit.spec.options import Options, about

MAX_POINTS = 16_384


class Population(Options, frozen=True):
    """Multilevel network meta-regression (Phillippo et al. 2020), and the population that it is asked about."""

    adjust: Annotated[
        tuple[str, ...], about("Covariates for multilevel network meta-regression, MAIC or STC.", commas=True)
    ] = ()
    prognostic: Annotated[
        tuple[str, ...], about("Those of --adjust that change the outcome but no treatment effect.", commas=True)
    ] = ()
    own_interactions: Annotated[
        tuple[str, ...], about("Those of --adjust with an interaction for each treatment, not each class.", commas=True)
    ] = ()
    margins: Annotated[
        dict[str, str],
        about("Covariates' distributions, such as age=gamma; by default they follow the patient rows.", commas=True),
    ] = {}  # noqa: RUF012 (msgspec copies it)
    correlations: Annotated[
        dict[str, float | str],
        about("Between covariates, such as age:weight=0.2; by default those of the patient rows.", commas=True),
    ] = {}  # noqa: RUF012
    integration_points: Annotated[
        Annotated[int, Meta(ge=8, le=MAX_POINTS)] | None,
        about("For each aggregate arm, a power of two; by default as many as accuracy needs."),
    ] = None
    target: Annotated[
        dict[str, float | str], about("A target population, such as age_mean=60,age_sd=9,male=0.4.", commas=True)
    ] = {}  # noqa: RUF012
    target_study: Annotated[str | None, about("A study whose population is the target.")] = None
    target_baseline: Annotated[
        str | None,
        about("The target's outcome: a study to borrow it from, beta(a,b) for a risk, or normal(m,s) on the link."),
    ] = None
    target_treatment: Annotated[
        str | None, about("The treatment that --target-baseline describes (default: the reference).")
    ] = None


class Pairing(Options, frozen=True):
    """The options of MAIC and STC, beside `adjust`, `prognostic` and `target_study`."""

    index_study: Annotated[str | None, about("The study whose patient rows are adjusted (default: each).")] = None
    anchor: Annotated[
        str | None, about("The common comparator (default: the only one, or the only control among them).")
    ] = None
    unanchored: Annotated[bool, about("Compare single arms, with no common comparator.")] = False
