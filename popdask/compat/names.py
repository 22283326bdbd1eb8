"""Every name that STRUCTURE 2.3.4 reads from a parameter file, and what becomes of it here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from popdask.models.table import Chosen, any_needs, any_uses

TUNING = "Start values and step sizes, which popdask sets by itself"
PRINTING = "Choices of what to print, which popdask makes by itself"
STRAT = "Settings of the program STRAT"
UNUSED = "Not used by this model or these data"


@dataclass(frozen=True)
class Name:
    kind: type
    default: Any = None
    """What STRUCTURE takes when the name is absent, which may not be what its own files say."""
    option: str | None = None
    """The option that takes the value as it is, or through `words`."""
    words: tuple[Any, Any] | None = None
    """The option's values for 0 and for 1."""
    applies: Callable[[Chosen], Any] = lambda _: True
    """Any condition for it to matter, beyond those in the table of models."""
    idle: str = UNUSED
    """Why it has no effect, when it has none."""
    surprising: bool = False
    """Whether `default` differs from popdask's, which follows the files that STRUCTURE ships."""

    def matters(self, chosen: Chosen) -> bool:
        """Given the options that earlier names and the user have chosen."""
        # Known origins are refused beside a model that cannot use them, and not passed over.
        used = self.option == "use_pop_info" or any_uses(self.option or "", chosen)
        return used and bool(self.applies(chosen))


def linked(chosen: Chosen) -> bool:
    return any_needs("map", chosen)


def _has_populations(chosen: Chosen) -> bool:
    return chosen.get("population_column", True) or "samples" in chosen or "origin" in chosen


def _polyploid_phenotypes(chosen: Chosen) -> bool:
    return chosen.get("recessive_row", False) and chosen.get("ploidy", 2) > 2


LAYOUT = {
    "NUMINDS": Name(int, None, "individuals"),
    "NUMLOCI": Name(int, None, "loci"),
    "PLOIDY": Name(int, 2, "ploidy"),
    "MISSING": Name(int, -9, "missing"),
    "ONEROWPERIND": Name(bool, False, "one_row"),
    "LABEL": Name(bool, None, "label_column"),
    "POPDATA": Name(bool, None, "population_column"),
    "POPFLAG": Name(bool, None, "flag_column"),
    "LOCDATA": Name(bool, False, "location_column"),
    "PHENOTYPE": Name(bool, None, "phenotype_column"),
    "EXTRACOLS": Name(int, None, "extra_columns"),
    "MARKERNAMES": Name(bool, False, "marker_names"),
    "RECESSIVEALLELES": Name(bool, False, "recessive_row"),
    "MAPDISTANCES": Name(bool, False, "distance_row"),
    "PHASEINFO": Name(bool, False, "phase_rows"),
    "PHASED": Name(bool, True, "phased", applies=linked, surprising=True),
    "MARKOVPHASE": Name(bool, None, "markov_phase", applies=lambda c: c.get("phase_rows")),
    "NOTAMBIGUOUS": Name(
        int, -939, "not_ambiguous", applies=_polyploid_phenotypes, surprising=True
    ),
}

SETTINGS = {
    "MAXPOPS": Name(int, None, "k"),
    "BURNIN": Name(int, 10_000, "burnin"),
    "NUMREPS": Name(int, 20_000, "sweeps"),
    "FREQSCORR": Name(bool, True, "frequencies", ("independent", "correlated")),
    "ONEFST": Name(bool, False, "one_fst"),
    "FPRIORMEAN": Name(float, 0.1, "fst_prior_mean", surprising=True),
    "FPRIORSD": Name(float, 0.1, "fst_prior_sd", surprising=True),
    "INFERLAMBDA": Name(bool, False, "infer_lambda"),
    "POPSPECIFICLAMBDA": Name(bool, False, "lambda_per_cluster"),
    "LAMBDA": Name(float, 1.0, "lambda_", applies=lambda c: not c["infer_lambda"], idle=TUNING),
    "INFERALPHA": Name(bool, True, "infer_alpha"),
    "ALPHA": Name(float, 1.0, "alpha", idle=TUNING),
    "POPALPHAS": Name(bool, False, "alpha_per_cluster"),
    "UNIFPRIORALPHA": Name(bool, True, "alpha_prior", ("gamma", "uniform")),
    "ALPHAMAX": Name(float, 10.0, "alpha_max"),
    "ALPHAPRIORA": Name(float, 1.0, "alpha_prior_shape"),
    "ALPHAPRIORB": Name(float, 2.0, "alpha_prior_scale"),
    "MAXLOCPRIOR": Name(float, 20.0, "r_max"),
    "USEPOPINFO": Name(bool, False, "use_pop_info"),
    "GENSBACK": Name(int, 2, "generations_back"),
    "MIGRPRIOR": Name(float, 0.05, "migration_prior", surprising=True),
    "PFROMPOPFLAGONLY": Name(bool, False, "reference_panel"),
    "STARTATPOPINFO": Name(bool, False, "start_at_pop_info", applies=_has_populations),
    "LOG10RMIN": Name(float, -8.0, "log10_rate_min", surprising=True),
    "LOG10RMAX": Name(float, 2.0, "log10_rate_max", surprising=True),
    "SITEBYSITE": Name(bool, False, "local_ancestry"),
}

COMPOUND = {
    "INFILE": Name(str),
    "OUTFILE": Name(str),
    "NOADMIX": Name(bool, False),
    "LINKAGE": Name(bool, False),
    "LOCPRIOR": Name(bool, False),
    "LOCISPOP": Name(bool, False),
    "UPDATELOCPRIOR": Name(bool, True),
    "LOCPRIORINIT": Name(float, 1.0, idle=TUNING),
    "INDIVIDUALR": Name(bool, False),
    "POSTERIOR": Name(bool, True),
    "RANDOMIZE": Name(bool, True),
    "SEED": Name(int, idle="Ignored unless RANDOMIZE is 0, as in STRUCTURE"),
}
"""Names whose meaning depends on others. `Project` deals with each."""

_STORED = "Needless, since popdask export gives Q and its intervals from any store"
OUTPUT = {
    "PRINTQHAT": Name(bool, False, idle=_STORED),
    "ANCESTDIST": Name(bool, False, idle=_STORED),
    "ANCESTPINT": Name(float, 0.9, idle=_STORED),
}
"""Names that only popdask-structure acts on."""

_NO_EFFECT = {
    TUNING: "ALPHAPROPSD METROFREQ ADMBURNIN LOG10RSTART LOG10RPROPSD LOCPRIORSTEP",
    PRINTING: "COMPUTEPROB NUMBOXES INTERMEDSAVE UPDATEFREQ PRINTNET PRINTKLD PRINTLAMBDA "
    "PRINTQSUM PRINTLIKES ECHODATA REPORTHITRATE NOQS PICTUREFILE",
    STRAT: "NUMSIMSTATS EMERROR POOLFREQ LOCUSxONLY PHENOTYPECOL MISSINGPHENO",
}

NAMES = LAYOUT | SETTINGS | COMPOUND | OUTPUT
NAMES |= {name: Name(str, idle=why) for why, names in _NO_EFFECT.items() for name in names.split()}
