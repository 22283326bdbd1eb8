"""Posteriors beside those of the real STRUCTURE 2.3.4, on data that avoid its known faults."""

from dataclasses import dataclass, replace

import numpy as np
import peers
import pytest
from scipy.optimize import linear_sum_assignment

import popdask
from popdask.data.genotypes import MISSING
from popdask.data.markers import with_null_alleles
from popdask.models.problem import build_problems
from popdask.models.runtime.pack import make_pack
from popdask.settings.run import RunSettings
from popdask.simulate import linked, populations

pytestmark = pytest.mark.slow

Q_BOUND = 0.03
ERRORS = 4
"""Standard errors allowed. Both are estimates, with 15 or more degrees of freedom."""
BATCHES = 20


@dataclass
class Fitted:
    """Sixteen chains, each with its clusters in the order of a reference."""

    means: dict
    draws: dict

    def __getitem__(self, name):
        return self.means[name].mean(0)


def fit(genotypes, reference, burnin=1000, sweeps=3000, **options):
    k = reference.shape[1]
    settings = RunSettings(k=k, burnin=burnin, sweeps=sweeps, seed=1, priors="structure", **options)
    (problem,) = build_problems(genotypes, settings).values()
    pack, draws = make_pack(problem, k), []
    pack.advance(burnin)
    for _ in range(settings.draws):
        pack.advance(settings.sweeps // settings.draws)
        draws.append(pack.draw())
    means = pack.means()
    for lane, q in enumerate(means["q_mean"].copy()):
        order = linear_sum_assignment(reference.T @ q, maximize=True)[1]
        for name in ("q_mean", "allele_frequency"):
            means[name][lane] = means[name][lane][:, order]
    return Fitted(means, {name: np.array([d[name] for d in draws]) for name in draws[0]})


def distance(ours, theirs):
    return float(np.abs(ours - theirs).mean())


def assert_same_ancestry(ours, theirs):
    print(f"mean |difference in Q| {distance(ours['q_mean'], theirs.q):.4f}")
    assert distance(ours["q_mean"], theirs.q) < Q_BOUND


def assert_same_mean(name, chains, trace):
    """Our error comes from independent chains, and STRUCTURE's from batches of its one chain."""
    batches = np.array([batch.mean() for batch in np.array_split(trace, BATCHES)])
    error = np.sqrt(chains.var(ddof=1) / len(chains) + batches.var(ddof=1) / BATCHES)
    print(f"mean {name} {chains.mean():.3f} and {batches.mean():.3f}, standard error {error:.3f}")
    assert abs(chains.mean() - batches.mean()) < ERRORS * error


def assert_same_likelihood(ours, theirs):
    assert_same_mean("ln L", ours.means["log_likelihood_mean"], theirs.log_likelihood)


def assert_same_frequencies(ours, theirs, genotypes, naive):
    """`naive` ignores what the model is about, which shows that the comparison can fail."""
    expected = theirs.allele_frequency(genotypes)
    near, far = (distance(each["allele_frequency"], expected) for each in (ours, naive))
    print(f"mean |difference in P| {near:.4f}, and {far:.4f} without the model")
    assert near < 0.005 < far


def with_columns(genotypes, **columns):
    text = {name: np.asarray(values).astype(int).astype(str) for name, values in columns.items()}
    return replace(genotypes, samples=genotypes.samples.assign(**text))


@pytest.fixture(scope="module")
def eurasians(public_data):
    papers = public_data / "papers"
    genotypes = popdask.read(
        papers / "hgdp_1056x377.str",
        samples=papers / "hgdp_1056x377.samples.csv",
        keep="population=French,Han,Uygur,Hazara",
    )
    return replace(genotypes.take_loci(np.arange(40)), samples=genotypes.samples[["population"]])


@pytest.mark.parametrize(
    "model", ["admixture", "no-admixture", "admixture-locprior", "no-admixture-locprior"]
)
def test_the_four_models_on_admixed_people(eurasians, model, tmp_path):
    switches = {"NOADMIX": int(model.startswith("no")), "LOCPRIOR": int("locprior" in model)}
    if model == "admixture-locprior":
        # These alphas are near 10. In steps of 0.025, STRUCTURE is still near 2 when it ends.
        switches["ALPHAPROPSD"] = 1
    theirs = peers.structure(eurasians, tmp_path, 2, 4000, 20_000, LOCISPOP=1, **switches)
    ours = fit(eurasians, theirs.q, model=model)
    assert_same_ancestry(ours, theirs)
    assert_same_likelihood(ours, theirs)


def with_migrants(loci, fst):
    """Two populations of 30. In the first, 0 and 1 are migrants, 2 and 3 migrants' children."""
    simulation = populations(individuals=68, loci=loci, k=2, fst=fst, alleles=4, seed=7)
    everyone = simulation.genotypes
    calls = everyone.calls.copy()
    calls[:2], calls[2:4, :, 1] = calls[64:66], calls[66:68, :, 1]
    kept = np.r_[:30, 34:64]
    return replace(everyone, calls=calls).take_individuals(kept)


@pytest.mark.parametrize(("generations", "copies"), [(0, 1), (2, 8)])
def test_known_origins(generations, copies, tmp_path):
    """STRUCTURE assigns a hybrid's copies one by one from q, and not by its pedigree.

    That shifts the frequencies, and so the pedigrees, unless there are no hybrids (no generations
    back) or residents far outnumber them.
    """
    few = with_migrants(loci=15, fst=0.15)
    many = few.take_individuals(np.r_[:4, np.tile(np.arange(4, 60), copies)])
    numbers = np.arange(many.num_individuals)
    many = replace(many, samples=many.samples.set_axis(numbers.astype(str)))
    genotypes = with_columns(many, flag=numbers % 6 != 5)
    prior = {"USEPOPINFO": 1, "MIGRPRIOR": 0.05, "GENSBACK": generations}
    # With few individuals a pedigree in doubt has a Monte Carlo error of 0.013 in 8,000 sweeps.
    theirs = peers.structure(genotypes, tmp_path, 2, 1000, 64_000 // copies, **prior)
    options = {"use_pop_info": True, "migration_prior": 0.05, "generations_back": generations}
    ours = fit(genotypes, theirs.q, sweeps=24_000 // copies, **options)
    assert_same_ancestry(ours, theirs)
    rows = list(theirs.result.pedigrees)
    resident, migrant = map(np.array, zip(*theirs.result.pedigrees.values(), strict=True))
    assert ((resident > 0.05) & (resident < 0.95)).any(), "some pedigree must be in doubt"
    worst = max(
        np.abs(ours["resident_probability"][rows] - resident).max(),
        np.abs(ours["migrant_probability"][rows] - migrant).max(),
    )
    print(f"largest difference in a pedigree's probability {worst:.4f}")
    assert worst < Q_BOUND


@pytest.mark.parametrize("absent", [0, 1])
def test_migrants_and_their_children_are_found_whichever_copy_is_missing(absent):
    """STRUCTURE learns nothing from a locus whose first copy is missing."""
    genotypes = with_migrants(loci=200, fst=0.2)
    calls = np.random.default_rng(1).permuted(genotypes.calls, axis=2)
    calls[:8, :, absent] = MISSING
    homes = np.eye(2)[np.arange(60) // 30]
    ours = fit(replace(genotypes, calls=calls), homes, 200, 400, use_pop_info=True)
    foreign = ours["migrant_probability"][:, :, 1]
    assert (ours["resident_probability"][:4] < 0.01).all()
    assert foreign[:4].argmax(1).tolist() == [0, 0, 1, 1]
    assert (ours["resident_probability"][4:] > 0.9).all()


def test_a_reference_panel(tmp_path):
    """The purer half is the panel. With an admixed one, both programs drift out of structure."""
    true = populations(individuals=60, loci=25, k=2, fst=0.25, alleles=4, admixture=0.4, seed=2)
    purity = true.q.max(1)
    genotypes = with_columns(true.genotypes, flag=purity > np.median(purity))
    # The log frequency of an allele that the panel lacks has so long a tail that the mean
    # likelihood depends on where each program floors it.
    in_panel = genotypes.take_individuals(purity > np.median(purity)).allele_counts()
    genotypes = genotypes.take_loci(
        np.minimum.reduceat(in_panel, genotypes.allele_offsets[:-1]) > 0
    )
    theirs = peers.structure(genotypes, tmp_path, 2, 2000, 20_000, PFROMPOPFLAGONLY=1)
    ours = fit(genotypes, theirs.q, reference_panel=True)
    assert_same_ancestry(ours, theirs)
    assert_same_likelihood(ours, theirs)
    assert_same_frequencies(ours, theirs, genotypes, fit(genotypes, theirs.q, 300, 400))


def test_recessive_alleles(tmp_path):
    """STRUCTURE's likelihood of a phenotype is wrong, and so is the one move that uses it."""
    true = populations(individuals=60, loci=30, k=2, fst=0.25, alleles=3, admixture=0.4, seed=3)
    calls = true.genotypes.calls
    shown = np.where(calls == 0, calls.max(2, keepdims=True), calls)
    plain = replace(true.genotypes, calls=shown)
    genotypes = with_null_alleles(plain, plain.allele_names[plain.allele_offsets[:-1]].tolist())
    theirs = peers.structure(genotypes, tmp_path, 2, 2000, 15_000, METROFREQ=0)
    ours = fit(genotypes, theirs.q)
    assert_same_ancestry(ours, theirs)
    assert_same_frequencies(ours, theirs, genotypes, fit(plain, theirs.q, 300, 400))


def test_tetraploids_of_unknown_dosage(tmp_path):
    true = populations(
        individuals=40, loci=15, k=2, fst=0.25, alleles=4, ploidy=4, admixture=0.4, seed=4
    ).genotypes
    calls = np.sort(true.calls, axis=2)
    repeats = np.diff(calls, axis=2, prepend=-1) == 0
    plain = replace(true, calls=np.where(repeats, calls[..., :1], calls))
    genotypes = replace(plain, dosage_unknown=np.ones(15, bool))
    theirs = peers.structure(genotypes, tmp_path, 2, 1000, 8000, METROFREQ=0)
    ours = fit(genotypes, theirs.q)
    assert_same_ancestry(ours, theirs)
    assert_same_frequencies(ours, theirs, genotypes, fit(plain, theirs.q, 300, 400))


@pytest.mark.parametrize("phased", [True, False])
def test_linkage(phased, tmp_path):
    genotypes = linked(
        individuals=30, loci=40, fst=0.3, alleles=4, spacing=4, phased=phased, seed=5
    ).genotypes
    theirs = peers.structure(genotypes, tmp_path, 2, 2000, 10_000, LINKAGE=1)
    ours = fit(genotypes, theirs.q, model="linkage")
    assert_same_ancestry(ours, theirs)
    assert_same_likelihood(ours, theirs)
    # In logs, since the rate has a long, thin tail up to where loci are as good as unlinked.
    rates = np.log(ours.draws["recombination_rate"]).mean(0)
    assert_same_mean("log rate", rates, np.log(theirs.progress[:, 0]))
