"""Treatments that share a class or components."""

from typing import Annotated, Literal

from nmafit.spec.options import Options, about


class Structure(Options, frozen=True):
    classes: Annotated[
        Literal["common", "exchangeable"] | None,
        about("Treatments of one `class` have the same effect, or effects that vary about the class's mean."),
    ] = None
    class_sd: Annotated[
        Literal["by-class", "common"], about("Exchangeable classes have an SD each (default), or one for all.")
    ] = "by-class"
    share_class_sd: Annotated[
        tuple[str, ...], about("Classes that have one SD between them, such as 'SSRI|SNRI'; may be repeated.")
    ] = ()
    prior_class_sd: Annotated[str | None, about("For the SD within a class, such as halfnormal(0.5).")] = None
    components: Annotated[bool, about("The effect of 'A + B' is that of A plus that of B.")] = False
    component_separator: Annotated[str, about("What joins components in a treatment's name (default +).")] = "+"
    inactive: Annotated[
        tuple[str, ...], about("A component with no effect (default: one named placebo); may be repeated.")
    ] = ()
    component_interaction: Annotated[
        tuple[str, ...], about("Components that do not simply add up, such as 'A + B'; may be repeated.")
    ] = ()

    @property
    def is_used(self) -> bool:
        """Whether effects are built from classes or components."""
        return self.classes is not None or self.components
