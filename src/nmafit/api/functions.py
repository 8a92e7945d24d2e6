"""The functions that a program starts from."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

from nmafit.analyses.answer import Answer
from nmafit.api.asking import run_analysis
from nmafit.api.fit import Fit
from nmafit.api.keywords import FitOptions, ReadOptions, RunOptions
from nmafit.api.network import Network
from nmafit.api.signatures import DEFAULT, given, takes_options
from nmafit.data.read import read as read_network
from nmafit.files import PathLike
from nmafit.fitting.batch import running
from nmafit.fitting.progress import OnProgress, reporting_to
from nmafit.fitting.subject import subject_of, take_patient_frame
from nmafit.spec import Better, Link, Spec
from nmafit.spec.reading import Reading
from nmafit.spec.running import Running


@takes_options(Reading)
def read(data: Any, **options: Unpack[ReadOptions]) -> Network:
    """Read and check a table of trials.

    Parameters
    ----------
    data : path, pandas or polars frame, or dict of lists
        One row for each arm, or any other layout that the manual's page on data lists. `ipd` may be a frame too.
    {options}

    Returns
    -------
    Network
        Print it to see what was understood.

    Raises
    ------
    InputError
        With the file, the rows, the cause and a way on.

    Examples
    --------
    >>> network = nmafit.read("trials.csv", exclude_treatment="Brimezol")
    >>> "Brimezol" in network.treatments
    False
    """
    keywords: dict[str, Any] = dict(options)
    patients = take_patient_frame(keywords)
    return Network.of(read_network(data, Reading.of(**keywords), patients=patients))


@takes_options(Spec)
def fit(
    data: Any,
    spec: Spec | None = None,
    *,
    effects: Literal["random", "common", "fixed"] = DEFAULT,
    link: Link | None = DEFAULT,
    reference: str | None = DEFAULT,
    better: Better | None = DEFAULT,
    heterogeneity: Literal["correlated", "uncorrelated", "active-arms"] = DEFAULT,
    prior_effect: str | None = DEFAULT,
    prior_baseline: str | None = DEFAULT,
    prior_tau: str | None = DEFAULT,
    ess: int | None = DEFAULT,
    seed: int = DEFAULT,
    on_progress: OnProgress | None = None,
    **options: Unpack[FitOptions],
) -> Fit:
    """Fit one Bayesian network meta-analysis.

    No option is needed: the likelihood follows the columns. Each keyword is the command line's option of that name.

    Parameters
    ----------
    data : Network, path, pandas or polars frame, dict of lists, or Fit
        Anything that `read` takes or gives, or a fit, whose draws are kept unless an option changes the model.
    spec : Spec, optional
        Options to start from, such as another fit's `spec`. Keywords take their place.
    on_progress : callable, optional
        Called as ``on_progress(label, done, total)`` during long work. It may raise, which cancels the work.
    {options}

    Returns
    -------
    Fit
        Its methods give tables, checks, plots and reports.

    Raises
    ------
    InputError
        For data or options that cannot be used.
    ConvergenceError
        If the sampler does not reach its targets. No estimates are then given.

    Examples
    --------
    >>> fit = nmafit.fit("trials.csv", reference="Placebo", better="higher")
    >>> fit.relative_effects().row(treatment="Velotan")["ratio"] > 1
    True
    >>> common = nmafit.fit(fit.network, fit.spec, effects="common")
    """
    keywords = given(
        effects=effects,
        link=link,
        reference=reference,
        better=better,
        heterogeneity=heterogeneity,
        prior_effect=prior_effect,
        prior_baseline=prior_baseline,
        prior_tau=prior_tau,
        ess=ess,
        seed=seed,
        **options,
    )
    with reporting_to(on_progress):
        return Fit.of(subject_of(data, spec, keywords).fit)


def ask(question: str, data: Any, spec: Spec | None = None, **options: Any) -> Answer:
    """Run one analysis by its command's name. Those that need no fit, such as "maic", make none.

    Parameters
    ----------
    question : str
        Such as "nodesplit", "select" or "leave-one-out". Each is also a method of `Fit`, which lists its options.
    data : Fit, Network, path, frame or dict of lists
    spec : Spec, optional
        Options to start from.
    **options
        The analysis's own, any of `fit`'s, `workers`, `scheduler`, `resume` and `on_progress`.

    Returns
    -------
    Answer
        Tables by name, and findings.

    Examples
    --------
    >>> answer = nmafit.ask("frequentist", "trials.csv")
    >>> "effects" in answer.tables
    True
    """
    return run_analysis(question, data, spec, options)


@takes_options(Running)
def compare(
    *fits: Fit, names: Sequence[str] | None = None, on_progress: OnProgress | None = None, **options: Unpack[RunOptions]
) -> Answer:
    """Compare fits to the same data by residual deviance, DIC and leave-one-out cross-validation.

    Parameters
    ----------
    *fits : Fit
        Two or more.
    names : sequence of str, optional
        One for each fit. By default they are named by the options in which they differ.
    on_progress : callable, optional
        As in `fit`. Cross-validation refits without any study that importance sampling cannot leave out.
    {options}

    Returns
    -------
    Answer
        Its table "models" has a row for each fit.

    Examples
    --------
    >>> fit = nmafit.fit("trials.csv")
    >>> common = nmafit.fit("trials.csv", effects="common")
    >>> nmafit.compare(fit, common, names=["random", "common"])["models"]["model"]
    ['random', 'common']
    """
    from nmafit.analyses.checks.compare.analysis import compare_fits

    with reporting_to(on_progress), running(Running.of(**options)):
        return compare_fits(fits, names)


def load(path: PathLike) -> Fit:
    """Reopen a fit that `Fit.save` or ``--save`` wrote, in this release or an earlier one. It runs no code.

    Parameters
    ----------
    path : path
        A file ending in .nmafit.

    Returns
    -------
    Fit
        With the draws that were saved.

    Examples
    --------
    >>> nmafit.fit("trials.csv").save("trials.nmafit")
    >>> fit = nmafit.load("trials.nmafit")
    """
    from nmafit.fitting.saved import load_fit

    return Fit.of(load_fit(path))
