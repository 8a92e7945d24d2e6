"""Joining a broken network: baselines, add-on designs and the weight of evidence."""

from typing import Annotated, Literal

from msgspec import Meta

from nmafit.spec.options import Options, about

Share = Annotated[float, Meta(ge=0, le=1)]


class Bridge(Options, frozen=True):
    """Which evidence counts, how much, and what joins it."""

    baseline: Annotated[
        Literal["unrelated", "exchangeable", "exchangeable-trials", "predicted", "shared", "matched"] | None,
        about(
            "How study baselines relate (default: unrelated). Any other brings in single arms; try predicted. "
            "With --baseline-risk, control outcomes are exchangeable unless this is unrelated."
        ),
    ] = None
    prior_baseline_sd: Annotated[str | None, about("For the SD of study baselines, such as uniform(0,50).")] = None
    prior_bridge_sd: Annotated[
        str | None, about("For the extra SD of bridged studies' baselines, such as halfcauchy(0.5); or none.")
    ] = None
    control: Annotated[
        str | None,
        about(
            "The treatment that baselines and interactions are measured from (default: the one named like a control; "
            "else nmafit asks)."
        ),
    ] = None
    match_on: Annotated[
        tuple[str, ...], about("The covariates by which --baseline matched finds a control arm.", commas=True)
    ] = ()
    constructed_control: Annotated[
        str | None, about("Give each single arm a control arm with this mean, risk or rate, or this column's.")
    ] = None
    contrast: Annotated[
        tuple[str, ...],
        about("Also report 'b8-b6', or 'imatinib vs Pr on ERA+PDE5i'; may be repeated.", after_fit=True),
    ] = ()
    include_unrandomised: Annotated[
        bool, about("Pool the trials with comparative studies whose `design` says that they were not randomised.")
    ] = False
    quality: Annotated[
        dict[str, Share], about("NAME=DELTA divides the standard errors of a study or design by DELTA.")
    ] = {}  # noqa: RUF012 (msgspec copies it)
    power_prior: Annotated[
        dict[str, Share], about("NAME=POWER raises the likelihood of a study or design to POWER.")
    ] = {}  # noqa: RUF012
    design_effects: Annotated[bool, about("Three levels: effects vary by design, and by study within it.")] = False
    prior_design_sd: Annotated[str | None, about("For the SD of effects between designs.")] = None
    tau_by: Annotated[str | None, about("A column, such as design: each of its values gets its own tau.")] = None
    tau_per_addition: Annotated[bool, about("An arm that adds k treatments (A+B) has k times the variance.")] = False

    @property
    def baseline_model(self) -> str:
        """--baseline, or its default."""
        return self.baseline or "unrelated"

    @property
    def is_given(self) -> bool:
        """Whether any of these options asks for more than unrelated baselines."""
        choices_of_any_model = {"baseline", "control", "include_unrandomised", "prior_bridge_sd"}
        return self.is_used or bool(self.given().keys() - choices_of_any_model)

    @property
    def is_joint(self) -> bool:
        """Whether one model holds every study, with related baselines."""
        return self.baseline in ("exchangeable", "exchangeable-trials", "shared")

    @property
    def predicts(self) -> bool:
        """Whether trials are fitted as they would be alone, and missing control arms are filled in afterwards."""
        return self.baseline in ("predicted", "matched")

    @property
    def is_cut(self) -> bool:
        """Whether only trials inform the baselines, so that the model is fitted in stages."""
        return self.predicts or self.baseline == "exchangeable-trials"

    @property
    def has_extra_sd(self) -> bool:
        """Whether bridged studies that disagree get an extra SD: by default, where they cannot widen the baselines'."""
        if self.prior_bridge_sd is None:
            return self.is_cut
        return self.prior_bridge_sd.strip().lower() != "none"

    @property
    def is_used(self) -> bool:
        """Whether anything but randomised comparisons joins treatments."""
        return self.baseline_model != "unrelated" or self.constructed_control is not None
