"""Makes a command of a question."""

from typing import Any

import click

from nmafit.analyses.registry import find_analysis
from nmafit.cli.shared import Command, chosen, data_argument, emit, json_option, options_of
from nmafit.fitting.batch import running
from nmafit.fitting.subject import subject_of
from nmafit.report.outputs import check_files, files_of, write_file
from nmafit.report.text import notes_text
from nmafit.spec import Spec
from nmafit.spec.outputs import Outputs
from nmafit.spec.running import Running


def question_command(name: str) -> click.Command:
    question = find_analysis(name)
    outputs = [Outputs] if question.writes_files else []

    @click.command(name, cls=Command, help=question.help)
    @data_argument
    @options_of(question.options, *outputs, Spec, Running)
    @json_option
    def command(data: str, as_json: bool, **flags: Any) -> None:
        options = question.options.of(**chosen(question.options, flags))
        files = files_of(Outputs.of(**chosen(Outputs, flags))) if question.writes_files else []
        with running(Running.of(**chosen(Running, flags))):
            subject = subject_of(data, None, chosen(Spec, flags))
            named = [value for value in options.given().values() if isinstance(value, str)]  # such as --costs
            check_files(files, subject, [data, *named])
            answer = question.run(subject, options)
            for option, path in files:
                from nmafit.report.review import AnalysisResult

                write_file(option, subject.fit, path, [AnalysisResult(name, options.given(), answer)])
        emit(
            as_json,
            lambda: answer.to_dict() | {"notes": list(subject.notes)},
            lambda: "\n\n".join([str(answer), *notes_text(subject.notes)]),
        )

    return command
