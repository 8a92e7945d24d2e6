"""One analysis of a fit, a network, a file or a frame."""

from typing import Any

from nmafit.analyses.answer import Answer
from nmafit.analyses.registry import find_analysis
from nmafit.fitting.batch import running
from nmafit.fitting.progress import reporting_to
from nmafit.fitting.subject import subject_of
from nmafit.spec import Spec
from nmafit.spec.options import Options, declared
from nmafit.spec.running import Running


def run_analysis(name: str, data: Any, spec: Spec | None, options: dict[str, Any]) -> Answer:
    """`options` mixes the analysis's own, the model's, those of `Running`, and `on_progress`."""
    analysis = find_analysis(name)
    own_options = analysis.options.of(**_take(options, analysis.options))
    with reporting_to(options.pop("on_progress", None)), running(Running.of(**_take(options, Running))):
        return analysis.run(subject_of(data, spec, options), own_options)


def _take(options: dict[str, Any], kind: type[Options]) -> dict[str, Any]:
    """Removes this set's options, and returns them."""
    return {name: options.pop(name) for name in declared(kind) if name in options}
