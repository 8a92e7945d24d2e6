"""The files that are written of a fit. They never change a number, so they are no part of the specification."""

from typing import Annotated

from nmafit.spec.options import Options, about


class Outputs(Options, frozen=True):
    report: Annotated[tuple[str, ...], about("Write a report: a .html, .docx or .xlsx file; may be repeated.")] = ()
    draws: Annotated[str | None, about("Write the joint draws; the file's ending names the format.")] = None
    covariance: Annotated[str | None, about("Write the effects' means and covariance to a .csv file.")] = None
    jags: Annotated[str | None, about("Write the same model for JAGS, with its data, to this folder.")] = None
    save: Annotated[str | None, about("Save the fit, with the data that it uses, as a .nmafit file.")] = None
