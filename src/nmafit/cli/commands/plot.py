"""`nmafit plot`: one figure."""

from pathlib import Path
from typing import Any

import click

from nmafit.analyses.registry import Analysis, find_analysis
from nmafit.cli.shared import Command, chosen, data_argument, force_option, options_of
from nmafit.data.describe.caveats import stated_caveats
from nmafit.errors import InputError, listing
from nmafit.files import check_output, replacing
from nmafit.fitting.batch import running
from nmafit.fitting.subject import subject_of
from nmafit.report.text import notes_text
from nmafit.spec import Spec
from nmafit.spec.options import Options, declared
from nmafit.spec.running import Running


class PlotCommand(Command):
    """Learns the plots' names and options only when it is used, so that listing commands loads no Matplotlib."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        from nmafit.report.plots.catalogue import PLOTS

        if not self.epilog:
            self.epilog = f"NAME is one of: {', '.join(PLOTS)}."
            decorators = [
                options_of(analysis.options, own_heading=f"For the plots of `{analysis.command}`")
                for analysis in _plotted_analyses()
            ]
            flags: dict[str | None, click.Parameter] = {}
            for add_options in (*decorators, options_of(Spec, Running)):
                for flag in reversed(add_options(click.Command(None)).params):
                    flags.setdefault(flag.name, flag)  # some analyses share options
            self.params += flags.values()
        return super().get_params(ctx)


@click.command("plot", cls=PlotCommand)
@data_argument
@click.argument("name", metavar="NAME")
@click.option("--out", metavar="FILE", required=True, help="The picture to write: .svg, .png or .pdf.")
@click.option("--caveat", metavar="TEXT", multiple=True, help="A sentence to print at its foot; may be repeated.")
@force_option
def command(data: str, name: str, out: str, caveat: tuple[str, ...], **flags: Any) -> None:
    """Draw one plot. It takes the options of the analysis behind it."""
    from nmafit.report.plots.catalogue import draw_plot, find_plot
    from nmafit.report.plots.page import METADATA, add_notes, font_notes, render

    asked, form = find_plot(name).analysis, Path(out).suffix.lower()[1:]
    analysis = find_analysis(asked) if asked else None
    if form not in METADATA:
        raise InputError(f"Cannot write a plot to {out}: its name must end in one of .{', .'.join(METADATA)}.")
    own_options = analysis.options if analysis else Options
    option_sets = [plotted.options for plotted in _plotted_analyses()]
    given = {key: declared(option_set)[key] for option_set in option_sets for key in chosen(option_set, flags)}
    if idle := [option.flag for key, option in given.items() if key not in declared(own_options)]:
        raise InputError(f"The {name} plot does not use {listing(idle)}.")
    options = own_options.of(**chosen(own_options, flags))
    with running(Running.of(**chosen(Running, flags))):
        subject = subject_of(data, None, chosen(Spec, flags))
        target = check_output(out, [*subject.network.inputs, data, flags["costs"]])
        figure = draw_plot(name, analysis.run(subject, options) if analysis else subject.fit)
    add_notes(figure, [*caveat, *stated_caveats(subject.network)])
    boxes = [] if form == "svg" else font_notes(figure)
    with replacing(target) as partial:
        partial.write_bytes(render(add_notes(figure, boxes), form))
    click.echo("\n\n".join([f"Wrote {target}", *notes_text((*subject.notes, *boxes))]))


def _plotted_analyses() -> list[Analysis]:
    """Every analysis that has a plot."""
    from nmafit.report.plots.catalogue import PLOTS

    return [find_analysis(name) for name in dict.fromkeys(plot.analysis for plot in PLOTS.values()) if name]
