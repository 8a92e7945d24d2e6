"""The plots of one fit, by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from nmafit.data.describe.caveats import stated_caveats
from nmafit.errors import InputError, listing
from nmafit.report.plots.catalogue import FIT, PLOTS, draw_plot, find_plot
from nmafit.report.plots.effects import estimates_plot
from nmafit.report.plots.page import add_notes
from nmafit.results.effects import relative_effects


class Plots:
    """Each plot is a method that gives a Matplotlib figure, as in `fit.plot.rankogram(better="lower")`.

    Keywords are the options of the analysis behind the plot, and `caveat`, a sentence to print at its foot.
    """

    def __init__(self, fit: Any) -> None:
        """`fit` is a `nmafit.Fit`."""
        self._fit = fit

    def __call__(self, name: str, caveat: str = "", **options: Any) -> Figure:
        question = find_plot(name).question
        if question == FIT and options:
            raise InputError(f"The {name} plot shows the fit as it is, and takes no {listing(options)}.")
        source = self._fit if question == FIT else self._fit.ask(question, **options)
        return self._noted(draw_plot(name, source), caveat)

    def forest(self, reference: str | None = None, caveat: str = "") -> Figure:
        """Against any treatment, with no refit."""
        return self._noted(estimates_plot(relative_effects(self._fit, reference)).figure(), caveat)

    def __getattr__(self, name: str) -> Callable[..., Figure]:
        try:
            find_plot(name)
        except InputError as error:
            raise AttributeError(str(error)) from None
        return partial(self, name)

    def __dir__(self) -> list[str]:
        return list(PLOTS)

    def __repr__(self) -> str:
        return f"Plots: {', '.join(PLOTS)}"

    def _noted(self, figure: Figure, caveat: str) -> Figure:
        return add_notes(figure, [caveat, *stated_caveats(self._fit.network)])
