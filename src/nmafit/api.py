"""The Python interface: read, fit, and ask."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nmafit.analyses.answer import Answer
from nmafit.analyses.registry import find_analysis
from nmafit.arrays import Floats
from nmafit.data.network import Network
from nmafit.data.read import read as read_network
from nmafit.files import PathLike
from nmafit.fitting.batch import running
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import subject_of, take_patient_frame
from nmafit.report.document import fit_document
from nmafit.report.text import fit_text
from nmafit.results.draws import named_draws
from nmafit.results.effects import pairwise, relative_effects
from nmafit.results.parameters import model_fit, parameters, priors
from nmafit.spec import Spec
from nmafit.spec.options import declared
from nmafit.spec.reading import Reading
from nmafit.spec.running import Running
from nmafit.table import Table

if TYPE_CHECKING:
    from nmafit.report.plots import Plots


def read(data: Any, **options: Any) -> Network:
    """A network from a file, or from a pandas or polars frame. `ipd` may be either too."""
    patients = take_patient_frame(options)
    return read_network(data, Reading.of(**options), patients=patients)


def fit(data: Any, spec: Spec | None = None, **options: Any) -> "Fit":
    """Fits one model to a network, a file or a frame. Options are those of the command line."""
    return Fit.of(subject_of(data, spec, options).fit)


def ask(question: str, data: Any, spec: Spec | None = None, **options: Any) -> Answer:
    """Answers a question, such as "select" or "nodesplit", about a fit, a network, a file or a frame."""
    asked = find_analysis(question)
    own = asked.options.of(**_take(options, asked.options))
    with running(Running.of(**_take(options, Running))):
        return asked.run(subject_of(data, spec, options), own)


def compare(*fits: Fitted, names: Sequence[str] | None = None, **options: Any) -> Answer:
    """Residual deviance, DIC and cross-validation for several fits to the same data."""
    from nmafit.analyses.checks.compare.analysis import compare_fits

    with running(Running.of(**options)):
        return compare_fits(fits, names)


def load(path: PathLike) -> "Fit":
    """Reopens a saved fit."""
    from nmafit.fitting.saved import load_fit

    return Fit.of(load_fit(path))


class Fit(Fitted):
    """A converged fit. Printing it shows the model, its priors, the estimates and the caveats."""

    @classmethod
    def of(cls, fitted: Fitted) -> "Fit":
        return cls(fitted.network, fitted.spec, fitted.model, fitted.posterior)

    def __repr__(self) -> str:
        return fit_text(self)

    def to_dict(self) -> dict[str, Any]:
        """What `nmafit fit --json` prints."""
        return fit_document(self)

    def relative_effects(self, reference: str | None = None) -> Table:
        return relative_effects(self, reference)

    def pairwise(self) -> Table:
        return pairwise(self)

    def parameters(self) -> dict[str, Table]:
        """Heterogeneity, and whatever else the model estimates, by group."""
        return parameters(self)

    def priors(self) -> Table:
        return priors(self)

    def model_fit(self) -> Table:
        """Residual deviance, pD and DIC."""
        return model_fit(self)

    def draws(self) -> dict[str, Floats]:
        """(chains, draws) of each estimable effect and reported parameter, by name."""
        return named_draws(self)

    def ask(self, question: str, **options: Any) -> Answer:
        return ask(question, self, **options)

    def contrast(self, *contrasts: str) -> Table | None:
        """Such as "b8-b6", or "imatinib vs Pr on ERA+PDE5i"."""
        from nmafit.results.families.contrasts import requested_table

        return requested_table(self, *contrasts)

    @property
    def plot(self) -> "Plots":
        """Matplotlib figures, as in `fit.plot.forest()`."""
        from nmafit.report.plots import Plots

        return Plots(self)

    def ranks(self, **options: Any) -> Table:
        return self.ask("ranks", **options)["ranks"]

    def league(self, **options: Any) -> Table:
        return self.ask("league", **options)["league"]

    def nodesplit(self, **options: Any) -> Table:
        return self.ask("nodesplit", **options)["splits"]

    def curves(self, **options: Any) -> Answer:
        """Survival and hazard curves, medians and restricted means."""
        return self.ask("curves", **options)

    def absolute(self, **options: Any) -> Answer:
        """The outcome under each treatment, from a baseline."""
        return self.ask("absolute", **options)

    def economics(self, model: Any = None, parameters: Any = None, **options: Any) -> Answer:
        """Cost-effectiveness, by the built-in model or by your own function of the draws."""
        if model is None and parameters is None:
            return self.ask("economics", **options)
        from nmafit.analyses.economics.analysis import answer_own_model

        return answer_own_model(self, model, parameters, **options)

    def report(self, path: PathLike) -> None:
        """Writes a .html, .docx or .xlsx report."""
        from nmafit.report.write import write_report

        write_report(self, path)

    def write_draws(self, path: PathLike) -> None:
        """The joint draws, in the format that the file's ending names."""
        from nmafit.report.exports import write_draws

        write_draws(self, path)

    def save(self, path: PathLike) -> None:
        """To a file ending in .nmafit, which `nmafit.load` reopens."""
        from nmafit.fitting.saved import save_fit

        save_fit(self, path)


def _take(options: dict[str, Any], held: Any) -> dict[str, Any]:
    return {name: options.pop(name) for name in declared(held) if name in options}
