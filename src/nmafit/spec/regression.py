"""Covariates and patient rows."""

from typing import Annotated, Literal

from msgspec import Meta

from nmafit.spec.options import Options, about

Sharing = Literal["shared", "class", "exchangeable", "independent"]


class Regression(Options, frozen=True):
    """Meta-regression (NICE TSD 3), and slopes for patient rows (Thom et al. 2015)."""

    sigma: Annotated[
        Literal["by-study", "common"], about("Normal patient rows have an SD in each study (default), or one for all.")
    ] = "by-study"
    prior_sigma: Annotated[str | None, about("For the patients' SD, such as uniform(0,400).")] = None
    across: Annotated[tuple[str, ...], about("Covariates whose arm means shift the baseline.", commas=True)] = ()
    within: Annotated[
        tuple[str, ...], about("Covariates that shift a patient's outcome within an arm.", commas=True)
    ] = ()
    interact: Annotated[
        tuple[str, ...],
        about(
            "Covariates that change treatment effects: within arms, or without patient rows as --regress.", commas=True
        ),
    ] = ()
    regress: Annotated[
        tuple[str, ...], about("Meta-regression: covariates whose study means change treatment effects.", commas=True)
    ] = ()
    baseline_risk: Annotated[
        bool, about("Regress effects on each study's true control outcome; these are exchangeable by default.")
    ] = False
    interactions: Annotated[
        Sharing | None,
        about(
            "How treatments share interactions (default: by class if there is such a column; else shared, or with "
            "--adjust independent).",
            aliases={"common": "shared", "unrelated": "independent"},
        ),
    ] = None
    pool_slopes: Annotated[
        bool, about("A covariate has one slope within and across studies, which assumes no ecological bias.")
    ] = False
    categorical: Annotated[tuple[str, ...], about("Covariates whose numbers are codes of groups.", commas=True)] = ()
    group_order: Annotated[
        dict[str, str],
        about(
            "COVARIATE=GROUP, or 'rob=low|some': its base group, and those next (default: a natural order, else the "
            "commonest first).",
            commas=True,
        ),
    ] = {}  # noqa: RUF012 (msgspec copies it)
    centre: Annotated[
        dict[str, str],
        about("COVARIATE=VALUE: where priors apply (default: the mean, or the base group).", commas=True),
    ] = {}  # noqa: RUF012
    at: Annotated[
        dict[str, str],
        about("COVARIATE=VALUE, or 'age=40|60': where effects are given (default: the centre).", commas=True),
    ] = {}  # noqa: RUF012
    impute_covariates: Annotated[
        bool, about("Fill an arm's missing covariate with the mean of the patient rows, and list each.")
    ] = False
    prior_slope: Annotated[str | None, about("For regression coefficients, per unit of the covariate.")] = None
    slope_scale: Annotated[
        Annotated[float, Meta(ge=1e-30, le=1e30)] | None,
        about("In place of --prior-slope: the prior SD of each coefficient, for one SD of its covariate."),
    ] = None
    prior_slope_sd: Annotated[str | None, about("For the SD of exchangeable interactions, in the same units.")] = None

    @property
    def has_covariates(self) -> bool:
        return bool(self.across or self.within or self.interact or self.regress)

    @property
    def is_used(self) -> bool:
        """Whether there is a slope on any covariate, the baseline risk included."""
        return self.has_covariates or self.baseline_risk
