"""The options that say how genotypes are read, joined to a sample table, and filtered."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from popdask.errors import SettingError
from popdask.settings.fields import About, Options
from popdask.settings.run import parse_names

FORMATS = (
    "structure", "genepop", "fstat", "genalex", "genetix", "arlequin", "table", "dart", "vcf",
    "beagle", "plink", "geno",
)  # fmt: skip

_samples = partial(About, section="Sample table")
_markers = partial(About, section="Kind of marker")
_filters = partial(About, section="Filters")
_layout = partial(About, section="File layout (found from the file unless given)")


def listed_tables(value: Any) -> list[Any]:
    """None, one table or several, as a list."""
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def tables_in(options: Mapping[str, Any]) -> list[Any]:
    """The tables that these keywords give, in the order of their joining."""
    return [*listed_tables(options.get("samples")), *listed_tables(options.get("sites"))]


def _table_names(value: Any) -> list[Any]:
    """A setting holds plain values, so a dash stands for a data frame."""
    return ["-" if hasattr(table, "columns") else table for table in listed_tables(value)]


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Options):
    """None is needed for an ordinary file. A layout option left as None is found from the file."""

    samples: Annotated[
        tuple[str, ...],
        _samples("A table of sites, coordinates, covariates or flags, by individual or by site. "
                 "Several are joined in turn.",
                 parse=_table_names, repeatable=True, metavar="TABLE"),
    ] = ()  # fmt: skip
    sites: Annotated[
        tuple[str, ...],
        _samples("A table with one row a site, joined after --samples.",
                 parse=_table_names, repeatable=True, metavar="TABLE"),
    ] = ()  # fmt: skip
    id_column: Annotated[
        str | None,
        _samples("The sample table's column of IDs. Default: the one that matches.",
                 metavar="COLUMN"),
    ] = None  # fmt: skip
    join_by_order: Annotated[
        bool, _samples("Join the sample table's rows to the individuals in order, not by ID.")
    ] = False

    dominant: Annotated[
        bool, _markers("Bands scored present or absent (AFLP, ISSR, RAPD); absence is recessive.")
    ] = False
    haploid: Annotated[bool, _markers("One value a locus is one allele of a haploid.")] = False
    allele_counts: Annotated[
        bool,
        _markers("One value a locus counts the copies of one allele of a SNP: 0 to the ploidy, or "
                 "-1, 0, 1."),
    ] = False  # fmt: skip
    null_alleles: Annotated[
        bool, _markers("Allow for an unseen, recessive allele at every locus.")
    ] = False
    recessive_allele: Annotated[
        str | None,
        _markers("The code of the recessive allele, at every locus.", metavar="CODE"),
    ] = None
    unknown_dosage: Annotated[
        bool, _markers("Polyploid genotypes tell which alleles are present, but not how often.")
    ] = False
    likelihoods: Annotated[
        bool | None,
        _markers("Use a VCF's genotype likelihoods, and not its calls. Default: if depth is low."),
    ] = None
    phased: Annotated[
        bool | None,
        _markers("The first copies of all loci are one haplotype. Default: as a VCF says."),
    ] = None  # fmt: skip

    keep: Annotated[
        tuple[str, ...],
        _filters("Keep only these individuals: IDs, a file of IDs, or COLUMN=VALUE,VALUE.",
                 repeatable=True, metavar="WHO"),
    ] = ()  # fmt: skip
    drop: Annotated[
        tuple[str, ...],
        _filters("Leave out these individuals, given as for --keep.", repeatable=True,
                 metavar="WHO"),
    ] = ()  # fmt: skip
    drop_loci: Annotated[
        tuple[str, ...],
        _filters("Leave out these loci: names, a file of names, or chromosome=X,Y.",
                 repeatable=True, metavar="WHICH"),
    ] = ()  # fmt: skip
    max_locus_missing: Annotated[
        float | None,
        _filters("Leave out loci with more than this share missing, from 0 to 1.", low=0, high=1),
    ] = None
    max_individual_missing: Annotated[
        float | None,
        _filters("Then leave out individuals with more than this share missing.", low=0, high=1),
    ] = None
    min_allele_count: Annotated[
        int | None,
        _filters("Leave out loci with fewer copies than this outside the commonest allele.", low=1),
    ] = None
    min_maf: Annotated[
        float | None,
        _filters("Leave out loci whose minor allele frequency is below this.", low=0, high=0.5),
    ] = None
    min_hwe_p: Annotated[
        float | None,
        _filters("Leave out loci whose exact test of Hardy-Weinberg proportions falls below this "
                 "within any site.", above=0, high=1, metavar="P"),
    ] = None  # fmt: skip
    thin: Annotated[
        int | None, _filters("Keep loci at least this many base pairs apart.", low=1, metavar="BP")
    ] = None
    max_ld: Annotated[
        float | None,
        _filters("Prune loci until no two in a window have a greater r\u00b2, as PLINK's "
                 "--indep-pairwise does.", above=0, high=1, metavar="R2"),
    ] = None  # fmt: skip
    ld_window: Annotated[
        int,
        _filters("The loci in that window, which moves by a tenth at a time.", low=2, high=1000),
    ] = 50
    drop_relatives: Annotated[
        bool, _filters("Keep one individual of each family or clone, and list the rest.")
    ] = False
    one_snp_per_locus: Annotated[
        bool, _filters("Keep one SNP of each RAD locus: the first with the least missing data.")
    ] = False

    format: Annotated[str | None, _layout(f"{', '.join(FORMATS)}.", choices=FORMATS)] = None
    encoding: Annotated[
        str | None,
        _layout("The encoding of files that are not Unicode, such as cp1250, cp1251, shift_jis or "
                "mac_roman. Default: cp1252.", metavar="NAME"),
    ] = None  # fmt: skip
    loci_in_rows: Annotated[
        bool | None, _layout("A table has a row for each locus, and a column for each individual.")
    ] = None
    first_locus: Annotated[
        str | None, _layout("The first locus's column: its heading or number.", metavar="COLUMN")
    ] = None
    last_locus: Annotated[
        str | None, _layout("In a table with a header, the last locus's.", metavar="COLUMN")
    ] = None
    first_individual: Annotated[
        str | None, _layout("With loci in rows, the first individual's column.", metavar="COLUMN")
    ] = None
    missing: Annotated[
        tuple[str, ...],
        _layout("The codes for a missing allele or genotype. With this, 0 is an allele unless it "
                "is listed, or the file packs genotypes as GENEPOP does.",
                parse=parse_names, repeatable=True, metavar="CODE[,CODE]"),
    ] = ()  # fmt: skip
    ploidy: Annotated[int | None, _layout("Copies of each locus.", low=1, high=32)] = None
    individuals: Annotated[int | None, _layout("How many individuals there are.", low=1)] = None
    loci: Annotated[int | None, _layout("How many loci there are.", low=1)] = None
    one_row: Annotated[
        bool | None, _layout("Each individual has one row, not one row for each copy.")
    ] = None
    label_column: Annotated[bool | None, _layout("Rows start with an ID.")] = None
    population_column: Annotated[bool | None, _layout("Then comes a population.")] = None
    flag_column: Annotated[bool | None, _layout("Then a 0/1 flag for known origin.")] = None
    location_column: Annotated[bool | None, _layout("Then a sampling location.")] = None
    phenotype_column: Annotated[bool | None, _layout("Then a phenotype.")] = None
    extra_columns: Annotated[
        int | None, _layout("Then this many other columns before the genotypes.", low=0)
    ] = None
    marker_names: Annotated[bool | None, _layout("The first row names the loci.")] = None
    recessive_row: Annotated[bool | None, _layout("Then a row of recessive alleles.")] = None
    distance_row: Annotated[bool | None, _layout("Then a row of map distances.")] = None
    phase_rows: Annotated[
        bool | None, _layout("A row of phase probabilities follows each individual.")
    ] = None
    markov_phase: Annotated[
        bool | None,
        _layout("Phase rows tie each locus to the one before, not to the mother's strand."),
    ] = None
    not_ambiguous: Annotated[
        int, _layout("In a polyploid's recessive row, the code for known dosage.")
    ] = -999
    sheet: Annotated[
        str | None, _layout("The sheet of a workbook that holds the genotypes.", metavar="NAME")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            b"\n".decode(codecs.lookup(self.encoding or "cp1252").name, "ignore")
        except (LookupError, ValueError):
            raise SettingError(
                f"--encoding cannot be {self.encoding}. Try cp1250, cp1251, shift_jis or mac_roman."
            ) from None
        if self.dominant + self.haploid + self.allele_counts > 1:
            raise SettingError("Give only one of --dominant, --haploid and --allele-counts.")
        if self.haploid and self.ploidy not in (None, 1):
            raise SettingError(f"--haploid and --ploidy {self.ploidy} disagree. Give one of them.")
        if (self.join_by_order or self.id_column) and not self.samples:
            raise SettingError("--join-by-order and --id-column need a table: give --samples.")
