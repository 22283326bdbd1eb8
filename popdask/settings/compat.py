"""The options that bring STRUCTURE's parameter files and result files along."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from popdask.settings.fields import About, Options

_project = partial(About, section="A STRUCTURE project", metavar="FILE")

TABLE_OPTIONS = ("samples", "id_column", "join_by_order", "encoding")
"""The fields of `ReadOptions` that an import takes."""


@dataclass(frozen=True, kw_only=True)
class ProjectOptions(Options):
    mainparams: Annotated[
        str | None,
        _project("Take the data, layout, K and settings from this file. Flags override it."),
    ] = None
    extraparams: Annotated[
        str | None,
        _project("The project's second file. Default: the extraparams beside --mainparams."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ImportOptions(Options):
    different_loci: Annotated[
        bool,
        About("The runs used different loci of the same individuals, on purpose. Import only Q, "
              "since their likelihoods cannot be compared."),
    ] = False  # fmt: skip
    overwrite: Annotated[bool, About("Replace a store that exists.")] = False
