"""One chain's results as STRUCTURE's `_f`, `_q` and `_ss` files.

Other programs find their way by exact headings and spacing, so these follow STRUCTURE 2.3.4's.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

import popdask
from popdask.compat.names import SETTINGS
from popdask.data.genotypes import MISSING
from popdask.data.writing import whole_numbers
from popdask.models.problem import Problem

ANCESTRY = "Inferred ancestry of individuals:"
FREQUENCIES = "Estimated Allele Frequencies in each cluster"
PARAMETERS = "Values of parameters used in structure:"
_RULE = "-" * 44
_STARS = (0.5, 0.3, 0.1)

Chain = Mapping[str, np.ndarray]
"""A chain's variables by their names in the store, without the chain axis. Those stored draw by
draw have a draw axis. `q_interval` is (bound, sample, cluster)."""


def word(text: str) -> str:
    """Readers split rows at spaces and colons, and take `(12)` for the start of a row of Q."""
    return re.sub(r"[\s:()|]+", "_", text)


def _numbers(values: Iterable[float], form: str = "{:.3f} ") -> str:
    return "".join(map(form.format, values))


def _text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


class ResultFiles:
    """Writes the chains of one problem. `sites` names each individual's population, if any."""

    def __init__(self, problem: Problem, sites: np.ndarray | None, labelled: bool = True) -> None:
        self.problem, self.genotypes = problem, problem.genotypes
        self.labels = [word(name) for name in self.genotypes.ids] if labelled else None
        self.sites = None if sites is None else np.array(whole_numbers(sites), int)

    def f(
        self, chain: Chain, number: int, burnin: int, sweeps: int, interval: float | None = None
    ) -> str:
        """With `resident_probability` in the chain, individuals of known origin show pedigrees."""
        q, frequency = chain["q_mean"], chain["allele_frequency"].astype(float)
        parameters = self._parameters(q.shape[1], burnin, sweeps) | {"CHAIN": number}
        return _text([
            *self._heading(parameters),
            *self._membership(q),
            *self._distances(frequency),
            *self.estimates(chain),
            "",
            *self._individuals(chain, interval),
            "",
            "",
            *self._frequencies(frequency, chain.get("ancestral_frequency")),
            PARAMETERS,
            "".join(f"{name}={value},\t" for name, value in parameters.items()),
        ])  # fmt: skip

    def q(self, chain: Chain) -> str:
        return _text(
            (f"{self.labels[i]:>12} " if self.labels else f"{i + 1:4} ")
            + ("" if self.sites is None else f"{self.sites[i]:2} ")
            + _numbers(row, "{:.4f} ")
            for i, row in enumerate(chain["q_mean"].tolist())
        )

    def ss(self, chain: Chain) -> str:
        """For each individual and locus, K probabilities for each copy."""
        blocks = (
            _text(f"{i} {locus} {_numbers(row)}" for locus, row in enumerate(rows, 1))
            for i, own in enumerate(chain["local_ancestry"], 1)
            for rows in [own.reshape(len(own), -1).tolist()]
        )
        return "\n\n" + _text(blocks)

    def estimates(self, chain: Chain) -> Iterator[str]:
        """The likelihood, and the posterior means of the hyperparameters."""
        mean, variance = chain["log_likelihood_mean"], chain["log_likelihood_variance"]
        # With STRUCTURE's one decimal, good replicates can be equal, and Delta K undefined.
        yield f"Estimated Ln Prob of Data   = {mean - variance / 2:.3f}"
        yield f"Mean value of ln likelihood = {mean:.3f}"
        yield f"Variance of ln likelihood   = {variance:.3f}"
        yield from _means(chain, "alpha", "alpha_")
        if "alpha_local" in chain:
            yield from ["", *self._by_location(chain, "alpha_local")]
        yield from _means(chain, "lambda", "lambda")
        if (rate := chain.get("recombination_rate")) is not None:
            yield f"Mean value of r              = {_small(rate.mean())}"
            yield f"Standard deviation of r    = {_small(rate.std())}"
        yield from _means(chain, "fst", "Fst_") or ["Allele frequencies uncorrelated"]
        if self.problem.settings.reference_panel:
            yield "Allele frequencies updated using individuals with POPFLAG=1 ONLY."
        yield ""
        if "r" in chain:
            yield f"Mean value of r = {chain['r'].mean():.4f}"
        if "eta" in chain:
            yield "Mean value of nu = " + _numbers(chain["eta"].mean(0), " {:.4f}")
            yield from self._by_location(chain, "gamma")

    def _by_location(self, chain: Chain, name: str) -> Iterator[str]:
        yield f"Mean value of {name} for each location:"
        codes = map(int, whole_numbers(np.array(self.problem.location_names)))
        for code, row in sorted(zip(codes, chain[name].mean(0).tolist(), strict=True)):
            yield f"\tlocation {code:2}:" + _numbers(row, "  {:.4f}")

    def _parameters(self, k: int, burnin: int, sweeps: int) -> dict[str, Any]:
        problem, settings = self.problem, self.problem.settings
        chosen = settings.as_dict() | {
            "model": [problem.model.name],
            "frequencies": problem.frequencies.replace("nested", "correlated"),
        }
        values: dict[str, Any] = {
            "DATAFILE": word(PurePath(self.genotypes.source.get("file", "none")).name),
            "NUMINDS": self.genotypes.num_individuals,
            "NUMLOCI": self.genotypes.num_loci,
            "PLOIDY": self.genotypes.ploidy,
            "NOADMIX": not problem.model.admixed,
            **{name: name in (problem.model.structure or ()) for name in ("LINKAGE", "LOCPRIOR")},
        }
        for name, rule in SETTINGS.items():
            if rule.matters(chosen) and (value := chosen[rule.option or ""]) is not None:
                values[name] = rule.words.index(value) if rule.words else value
        if settings.r is not None and problem.location_names:
            values |= {"UPDATELOCPRIOR": 0, "LOCPRIORINIT": settings.r}
        values |= {"MAXPOPS": k, "BURNIN": burnin, "NUMREPS": sweeps, "SEED": settings.seed}
        values |= {"MODEL": problem.name}
        return {name: int(v) if isinstance(v, bool) else v for name, v in values.items()}

    def _heading(self, parameters: Mapping[str, Any]) -> Iterator[str]:
        # pophelper looks for "STRUCTURE by Pritchard" on line 4.
        yield from [
            "",
            "",
            "-" * 52,
            "popdask output, in the format of STRUCTURE by Pritchard et al.",
        ]
        yield f"These results were computed by popdask {popdask.__version__}, not by STRUCTURE."
        yield from ["-" * 52, "", f"Input File:    {parameters['DATAFILE']}", "", "Run parameters:"]
        yield f"   {parameters['NUMINDS']} individuals"
        yield f"   {parameters['NUMLOCI']} loci"
        yield f"   {parameters['MAXPOPS']} populations assumed"
        yield f"   {parameters['BURNIN']} Burn-in period"
        yield f"   {parameters['NUMREPS']} Reps"
        switches = {
            "USEPOPINFO turned on": parameters["USEPOPINFO"],
            f"MIGRPRIOR = {parameters.get('MIGRPRIOR', 0):.4f}": parameters["USEPOPINFO"],
            "RECESSIVE ALLELES model used": self.genotypes.null_alleles is not None
            or self.genotypes.dosage_unknown is not None,
            "NO ADMIXTURE model assumed": parameters["NOADMIX"],
            "STARTATPOPINFO turned on": parameters["STARTATPOPINFO"],
            "LOCPRIOR model used": parameters["LOCPRIOR"],
        }
        yield from [*(line for line, on in switches.items() if on), "", ""]

    def _membership(self, q: np.ndarray) -> Iterator[str]:
        k = q.shape[1]
        clusters = _numbers(range(1, k + 1), "{:3}    ")
        yield _RULE
        if self.sites is None:
            yield "Overall proportion of membership of the"
            yield from [f"sample in each of the {k} clusters", "", "Inferred Clusters", clusters]
            yield from [_numbers(q.mean(0), "{:.3f}  "), ""]
        else:
            width = max(7 * k, 21)
            yield "Proportion of membership of each pre-defined"
            yield from [f" population in each of the {k} clusters", ""]
            yield f"Given    {'Inferred Clusters':{width}}   Number of"
            yield from [f" Pop     {clusters:{width}}  Individuals", ""]
            for site in np.unique(self.sites):
                rows = q[self.sites == site]
                yield f"{site:3}:     {_numbers(rows.mean(0), '{:.3f}  '):{width}}{len(rows):7}"
        yield from [_RULE, ""]

    def _distances(self, frequency: np.ndarray) -> Iterator[str]:
        loci = max(1, np.count_nonzero(np.diff(self.genotypes.allele_offsets)))
        shared = frequency.T @ frequency / loci
        within = np.diag(shared)
        net = np.maximum((within[:, None] + within) / 2 - shared, 0)
        yield "Allele-freq. divergence among pops (Net nucleotide distance),"
        yield from ["computed using point estimates of P.", ""]
        yield "     " + _numbers(range(1, len(net) + 1), "{:2}      ")
        for a, row in enumerate(net):
            cells = ("   -    " if a == b else f"{value:.4f}  " for b, value in enumerate(row))
            yield f"{a + 1:2}   {''.join(cells)}"
        yield ""
        yield "Average distances (expected heterozygosity) between individuals in same cluster:"
        yield from (f"cluster {a:2}  : {1 - same:.4f} " for a, same in enumerate(within, 1))
        yield from ["", _RULE]

    def _individuals(self, chain: Chain, interval: float | None) -> Iterator[str]:
        q, resident = chain["q_mean"], chain.get("resident_probability")
        columns = ("        Label" if self.labels else "    ") + " (%Miss) "
        columns += "" if self.sites is None else "Pop"
        yield ANCESTRY
        if resident is not None:
            yield from [
                "Probability of being from assumed population | prob of other pops",
                columns,
            ]
        else:
            level = f" (and {100 * interval:g}% probability intervals)" if interval else ""
            yield f"{columns}:  Inferred clusters{level}"
        for i, start in enumerate(self._row_starts):
            if resident is not None and not np.isnan(resident[i]):
                yield start + self._pedigrees(i, resident[i], chain["migrant_probability"][i])
            elif interval:
                pairs = (f"({low:.3f},{high:.3f}) " for low, high in chain["q_interval"][:, i].T)
                yield f"{start}{_numbers(q[i].tolist())}    {''.join(pairs)}"
            else:
                yield start + _numbers(q[i].tolist())

    def _pedigrees(self, row: int, resident: float, migrant: np.ndarray) -> str:
        home = self.problem.origins.home(migrant.shape[1])[row]
        others = (f"Pop {c + 1}: {_numbers(p)} | " for c, p in enumerate(migrant.T) if c != home)
        return f"{resident:.3f} | {''.join(others)} {'*' * sum(resident < s for s in _STARS)}"

    @cached_property
    def _row_starts(self) -> list[str]:
        missing = (self.genotypes.calls == MISSING).sum((1, 2))
        return [
            f"{i + 1:3} "
            + (f"{self.labels[i]:>8} " if self.labels else "")
            + f"{f'({percent})':>6}   "
            + ("" if self.sites is None else f"{self.sites[i]:2} ")
            + ":  "
            for i, percent in enumerate(100 * missing // self.genotypes.calls[0].size)
        ]

    def _frequencies(self, frequency: np.ndarray, ancestral: np.ndarray | None) -> Iterator[str]:
        yield FREQUENCIES
        if ancestral is not None:
            yield "First column gives estimated ancestral frequencies"
        yield from ["", ""]
        form = "{:.3f} " * frequency.shape[1]
        if ancestral is not None:
            form, frequency = "({:.3f}) " + form, np.column_stack([ancestral, frequency])
        rows = frequency.tolist()
        for heading, alleles in self._loci:
            yield heading
            yield from (start + form.format(*rows[allele]) for allele, start in alleles)
            yield ""

    @cached_property
    def _loci(self) -> list[tuple[str, list[tuple[int, str]]]]:
        """Each locus's heading, and its alleles in order of first appearance, as in STRUCTURE."""
        genotypes, loci = self.genotypes, []
        for locus, name in enumerate(genotypes.locus_names):
            calls = genotypes.calls[:, locus].ravel().tolist()
            first, end = genotypes.allele_offsets[locus : locus + 2].tolist()
            seen = [first + call for call in dict.fromkeys(calls) if call != MISSING]
            alleles = [(a, f"{word(genotypes.allele_names[a]):>4}   ") for a in seen]
            if genotypes.null_alleles is not None:
                null = first + int(genotypes.null_alleles[locus])
                alleles += [(null, "Null   ")] if null >= first and null not in seen else []
            heading = (
                f"Locus {locus + 1} : {word(name)} \n{end - first} alleles\n"
                f"{100 * calls.count(MISSING) / len(calls):.1f}% missing data"
            )
            loci.append((heading, alleles))
        return loci


def _means(chain: Chain, name: str, prefix: str) -> list[str]:
    if name not in chain:
        return []
    mean = chain[name].mean(0, dtype=float)
    if not mean.ndim:
        return [f"Mean value of {prefix.rstrip('_'):13} = {mean:.4f}"]
    return ["", *(f"Mean value of {f'{prefix}{c}':13} = {m:.4f}" for c, m in enumerate(mean, 1))]


def _small(value: float) -> str:
    """A rate per base pair would be 0.0000 to four decimals."""
    return f"{value:.4f}" if value >= 0.01 else f"{value:.12f}"
