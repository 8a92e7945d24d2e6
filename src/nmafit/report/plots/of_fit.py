"""The plots of one fit, each as a method."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from matplotlib.figure import Figure

from nmafit.data.describe.caveats import stated_caveats
from nmafit.errors import InputError, listing
from nmafit.files import PathLike
from nmafit.report.plots.catalogue import FIT, PLOTS, draw_plot, find_plot
from nmafit.report.plots.effects import estimates_plot
from nmafit.report.plots.page import add_notes
from nmafit.results.effects import relative_effects
from nmafit.spec import Better


class Plots:
    """What `fit.plot` gives. Each plot is a method that returns a Matplotlib figure, made without pyplot.

    Every method takes `caveat`, a sentence to print at the figure's foot. One that shows a further analysis names
    its usual options, and takes any other that `Fit.ask` does.

    Examples
    --------
    >>> fit.plot.forest(reference="Self-help").savefig("forest.pdf")  # doctest: +SKIP
    >>> fit.plot.rankogram(better="lower", caveat="Interim data.")  # doctest: +SKIP
    """

    def __init__(self, fit: Any) -> None:
        """`fit` is a `nmafit.Fit`."""
        self._fit = fit

    def __call__(self, name: str, caveat: str = "", **options: Any) -> Figure:
        """The plot of this name, as in `fit.plot("rankogram", better="lower")`. An option of None is not given."""
        analysis = find_plot(name).analysis
        options = {option: value for option, value in options.items() if value is not None}
        if name == "forest" and set(options) == {"reference"}:
            return self.forest(options["reference"], caveat)
        if analysis == FIT and options:
            raise InputError(f"The {name} plot shows the fit as it is, and takes no {listing(options)}.")
        source = self._fit if analysis == FIT else self._fit.ask(analysis, **options)
        return self._with_caveats(draw_plot(name, source), caveat)

    def __repr__(self) -> str:
        return f"Plots: {', '.join(PLOTS)}"

    def _with_caveats(self, figure: Figure, caveat: str) -> Figure:
        return add_notes(figure, [caveat, *stated_caveats(self._fit.network)])

    def forest(self, reference: str | None = None, caveat: str = "") -> Figure:
        """Each treatment's effect, with its 95% credible interval.

        Parameters
        ----------
        reference
            The treatment to compare the others with, in place of the fit's own. It needs no refit.
        """
        return self._with_caveats(estimates_plot(relative_effects(self._fit, reference)).figure(), caveat)

    def network(self, *, caveat: str = "") -> Figure:
        """Treatments by their evidence, joined by the studies that compare them and by any bridge."""
        return self("network", caveat)

    def league(self, *, caveat: str = "") -> Figure:
        """Every comparison, row against column, as a heat map."""
        return self("league", caveat)

    def contrasts(self, *, caveat: str = "") -> Figure:
        """The contrasts that the fit's `contrast` option asks for."""
        return self("contrasts", caveat)

    def add_on(self, *, caveat: str = "") -> Figure:
        """Each added treatment's effect on each background therapy."""
        return self("add_on", caveat)

    def designs(self, *, caveat: str = "") -> Figure:
        """The effects in each study design, for a fit with `design_effects`."""
        return self("designs", caveat)

    def bridge(self, *, caveat: str = "") -> Figure:
        """Randomised contrasts with and without the bridge."""
        return self("bridge", caveat)

    def tipping(self, *, caveat: str = "") -> Figure:
        """What each unanchored interval would show, were the unobserved control outcomes shifted."""
        return self("tipping", caveat)

    def single_arms(self, *, caveat: str = "") -> Figure:
        """Single arms against their prediction, under a predicted baseline."""
        return self("single_arms", caveat)

    def regression(self, *, caveat: str = "") -> Figure:
        """Each effect along a covariate, with the studies as bubbles."""
        return self("regression", caveat)

    def subgroups(self, *, caveat: str = "") -> Figure:
        """The effects in each subgroup, or at each value of `at`."""
        return self("subgroups", caveat)

    def traces(self, *, caveat: str = "") -> Figure:
        """The draws of the first chains."""
        return self("traces", caveat)

    def prior(self, *, caveat: str = "") -> Figure:
        """The prior of the heterogeneity against its posterior."""
        return self("prior", caveat)

    def rankogram(self, *, better: Better | None = None, caveat: str = "", **options: Any) -> Figure:
        """The probability of each rank, with SUCRA and the mean rank.

        Parameters
        ----------
        better
            The good direction of the outcome, unless the fit has one.
        """
        return self("rankogram", caveat, better=better, **options)

    def cumulative_ranks(self, *, better: Better | None = None, caveat: str = "", **options: Any) -> Figure:
        """The probability of each rank or a better one.

        Parameters
        ----------
        better
            The good direction of the outcome, unless the fit has one.
        """
        return self("cumulative_ranks", caveat, better=better, **options)

    def new_study(self, *, caveat: str = "", **options: Any) -> Figure:
        """Each mean effect beside its prediction for a new study."""
        return self("new_study", caveat, **options)

    def direct(self, *, caveat: str = "", **options: Any) -> Figure:
        """Classical pairwise estimates against the network's."""
        return self("direct", caveat, **options)

    def studies(self, *, caveat: str = "", **options: Any) -> Figure:
        """Each study's observed and shrunken effect, by comparison."""
        return self("studies", caveat, **options)

    def deviance(self, *, caveat: str = "", **options: Any) -> Figure:
        """Each study's residual deviance against its data points."""
        return self("deviance", caveat, **options)

    def leverage(self, *, caveat: str = "", **options: Any) -> Figure:
        """Each arm's leverage against its residual, with outliers named."""
        return self("leverage", caveat, **options)

    def nodesplit(self, *, caveat: str = "", **options: Any) -> Figure:
        """Direct, indirect and network estimates. It refits the model for each split."""
        return self("nodesplit", caveat, **options)

    def dev_dev(self, *, caveat: str = "", **options: Any) -> Figure:
        """Each arm's deviance with and without consistency. It refits the model."""
        return self("dev_dev", caveat, **options)

    def unrelated(self, *, caveat: str = "", **options: Any) -> Figure:
        """Unrelated mean effects against the network's. It refits the model."""
        return self("unrelated", caveat, **options)

    def funnel(self, *, order: Sequence[str] | None = None, caveat: str = "", **options: Any) -> Figure:
        """The comparison-adjusted funnel, with its test of asymmetry.

        Parameters
        ----------
        order
            Every treatment, from the oldest to the newest.
        """
        return self("funnel", caveat, order=order, **options)

    def contributions(self, *, all_pairs: bool | None = None, caveat: str = "", **options: Any) -> Figure:
        """What each comparison, or else each study, gives to each estimate.

        Parameters
        ----------
        all_pairs
            Show every comparison, and not only those against the reference.
        """
        return self("contributions", caveat, all_pairs=all_pairs, **options)

    def threshold(self, *, better: Better | None = None, caveat: str = "", **options: Any) -> Figure:
        """How far each comparison may move before the best treatment changes.

        Parameters
        ----------
        better
            The good direction of the outcome, unless the fit has one.
        """
        return self("threshold", caveat, better=better, **options)

    def study_thresholds(self, *, better: Better | None = None, caveat: str = "", **options: Any) -> Figure:
        """How far each study may move before the best treatment changes.

        Parameters
        ----------
        better
            The good direction of the outcome, unless the fit has one.
        """
        return self("study_thresholds", caveat, better=better, **options)

    def leave_one_out(self, *, caveat: str = "", **options: Any) -> Figure:
        """The effects without each study. It refits the model for each."""
        return self("leave_one_out", caveat, **options)

    def priors(
        self,
        *,
        try_tau: Sequence[str] | None = None,
        try_effect: Sequence[str] | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """The effects under other priors. It refits the model for each.

        Parameters
        ----------
        try_tau
            Priors for the heterogeneity.
        try_effect
            Priors for the effects.
        """
        return self("priors", caveat, try_tau=try_tau, try_effect=try_effect, **options)

    def frequentist(self, *, caveat: str = "", **options: Any) -> Figure:
        """The frequentist estimates."""
        return self("frequentist", caveat, **options)

    def holdout(self, *, caveat: str = "", **options: Any) -> Figure:
        """Each trial's control arm against its prediction from the other trials."""
        return self("holdout", caveat, **options)

    def select(
        self,
        *,
        candidates: Sequence[str] | None = None,
        search: Literal["forward", "all"] | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """The effects under the covariates that DIC chooses.

        Parameters
        ----------
        candidates
            The covariates to choose among.
        search
            Add one at a time, or try every subset.
        """
        return self("select", caveat, candidates=candidates, search=search, **options)

    def populations(self, *, caveat: str = "", **options: Any) -> Figure:
        """The conditional effects in each population, for a fit with `adjust`."""
        return self("populations", caveat, **options)

    def marginal(self, *, caveat: str = "", **options: Any) -> Figure:
        """The marginal effects in each population, for a fit with `adjust`."""
        return self("marginal", caveat, **options)

    def maic(
        self,
        *,
        index_study: str | None = None,
        target_study: str | None = None,
        unanchored: bool | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """Matching-adjusted indirect comparisons, beside the unadjusted ones.

        Parameters
        ----------
        index_study
            The study whose patient rows are used.
        target_study
            The aggregate study whose population is the target.
        unanchored
            Compare arms that share no comparator.
        """
        return self(
            "maic", caveat, index_study=index_study, target_study=target_study, unanchored=unanchored, **options
        )

    def stc(
        self,
        *,
        index_study: str | None = None,
        target_study: str | None = None,
        unanchored: bool | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """Simulated treatment comparisons, beside the unadjusted ones.

        Parameters
        ----------
        index_study
            The study whose patient rows are used.
        target_study
            The aggregate study whose population is the target.
        unanchored
            Compare arms that share no comparator.
        """
        return self("stc", caveat, index_study=index_study, target_study=target_study, unanchored=unanchored, **options)

    def kaplan_meier(self, *, times: str | Sequence[float] | None = None, caveat: str = "", **options: Any) -> Figure:
        """Each arm's fitted survival over its Kaplan-Meier estimate.

        Parameters
        ----------
        times
            The times at which the curves are worked out.
        """
        return self("kaplan_meier", caveat, times=times, **options)

    def survival(self, *, times: str | Sequence[float] | None = None, caveat: str = "", **options: Any) -> Figure:
        """Survival in each population.

        Parameters
        ----------
        times
            The times at which the curves are worked out.
        """
        return self("survival", caveat, times=times, **options)

    def hazard(self, *, times: str | Sequence[float] | None = None, caveat: str = "", **options: Any) -> Figure:
        """The hazard in each population.

        Parameters
        ----------
        times
            The times at which the curves are worked out.
        """
        return self("hazard", caveat, times=times, **options)

    def hazard_ratio(self, *, times: str | Sequence[float] | None = None, caveat: str = "", **options: Any) -> Figure:
        """Hazard ratios over time.

        Parameters
        ----------
        times
            The times at which the curves are worked out.
        """
        return self("hazard_ratio", caveat, times=times, **options)

    def absolute(
        self,
        *,
        baseline_outcome: str | float | None = None,
        followup: float | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """The outcome under each treatment.

        Parameters
        ----------
        baseline_outcome
            The reference's outcome, such as ``"normal(-2.6,0.4)"`` on the link scale.
        followup
            For hazards and rates, the time over which events count.
        """
        return self("absolute", caveat, baseline_outcome=baseline_outcome, followup=followup, **options)

    def plane(
        self,
        *,
        baseline_outcome: str | float | None = None,
        value: str | float | None = None,
        costs: PathLike | Mapping[str, float | str] | None = None,
        wtp: float | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """The cost-effectiveness plane: draws of extra cost and benefit.

        Parameters
        ----------
        baseline_outcome
            The reference's outcome, such as ``"normal(-2.6,0.4)"`` on the link scale.
        value
            The benefit of one event or unit of outcome.
        costs
            A file of treatment,cost, or each treatment's cost.
        wtp
            The willingness to pay for one unit of benefit.
        """
        return self("plane", caveat, baseline_outcome=baseline_outcome, value=value, costs=costs, wtp=wtp, **options)

    def frontier(
        self,
        *,
        baseline_outcome: str | float | None = None,
        value: str | float | None = None,
        costs: PathLike | Mapping[str, float | str] | None = None,
        wtp: float | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """Expected costs and benefits, with dominance and ICERs.

        Parameters
        ----------
        baseline_outcome
            The reference's outcome, such as ``"normal(-2.6,0.4)"`` on the link scale.
        value
            The benefit of one event or unit of outcome.
        costs
            A file of treatment,cost, or each treatment's cost.
        wtp
            The willingness to pay for one unit of benefit.
        """
        return self("frontier", caveat, baseline_outcome=baseline_outcome, value=value, costs=costs, wtp=wtp, **options)

    def acceptability(
        self,
        *,
        baseline_outcome: str | float | None = None,
        value: str | float | None = None,
        costs: PathLike | Mapping[str, float | str] | None = None,
        wtp: float | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """Cost-effectiveness acceptability curves, and their frontier.

        Parameters
        ----------
        baseline_outcome
            The reference's outcome, such as ``"normal(-2.6,0.4)"`` on the link scale.
        value
            The benefit of one event or unit of outcome.
        costs
            A file of treatment,cost, or each treatment's cost.
        wtp
            The willingness to pay for one unit of benefit.
        """
        return self(
            "acceptability", caveat, baseline_outcome=baseline_outcome, value=value, costs=costs, wtp=wtp, **options
        )

    def evpi(
        self,
        *,
        baseline_outcome: str | float | None = None,
        value: str | float | None = None,
        costs: PathLike | Mapping[str, float | str] | None = None,
        wtp: float | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """The expected value of perfect information, by willingness to pay.

        Parameters
        ----------
        baseline_outcome
            The reference's outcome, such as ``"normal(-2.6,0.4)"`` on the link scale.
        value
            The benefit of one event or unit of outcome.
        costs
            A file of treatment,cost, or each treatment's cost.
        wtp
            The willingness to pay for one unit of benefit.
        """
        return self("evpi", caveat, baseline_outcome=baseline_outcome, value=value, costs=costs, wtp=wtp, **options)

    def evppi(
        self,
        *,
        baseline_outcome: str | float | None = None,
        value: str | float | None = None,
        costs: PathLike | Mapping[str, float | str] | None = None,
        wtp: float | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """The value of perfect information about each group of parameters.

        Parameters
        ----------
        baseline_outcome
            The reference's outcome, such as ``"normal(-2.6,0.4)"`` on the link scale.
        value
            The benefit of one event or unit of outcome.
        costs
            A file of treatment,cost, or each treatment's cost.
        wtp
            The willingness to pay for one unit of benefit.
        """
        return self("evppi", caveat, baseline_outcome=baseline_outcome, value=value, costs=costs, wtp=wtp, **options)

    def net_benefit(
        self,
        *,
        baseline_outcome: str | float | None = None,
        value: str | float | None = None,
        costs: PathLike | Mapping[str, float | str] | None = None,
        wtp: float | None = None,
        caveat: str = "",
        **options: Any,
    ) -> Figure:
        """Each treatment's incremental net benefit.

        Parameters
        ----------
        baseline_outcome
            The reference's outcome, such as ``"normal(-2.6,0.4)"`` on the link scale.
        value
            The benefit of one event or unit of outcome.
        costs
            A file of treatment,cost, or each treatment's cost.
        wtp
            The willingness to pay for one unit of benefit.
        """
        return self(
            "net_benefit", caveat, baseline_outcome=baseline_outcome, value=value, costs=costs, wtp=wtp, **options
        )
