"""Redraw Figures 1 to 5 of Hubisz et al. (2009) and Figures 1 to 3 of Jay et al. (2011).

    python benchmarks/papers.py --preset reduced

Each data set's scores are saved as they come, so the command goes on where it stopped. Several
commands with different --figures can share one cluster and one output folder. Figure 5 of Hubisz
et al. needs POPDASK_TEST_DATA.
"""

from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import paper_figures
import study
from scipy.optimize import linear_sum_assignment

import popdask
from popdask import simulate

ADMIXED = ("admixture", "admixture-locprior")
ALL = ("no-admixture", "no-admixture-locprior", *ADMIXED)
ISLAND_COLUMNS = ("latitude", "longitude", "noise")
COVARIATES = {
    "latitude": ["1", "longitude", "latitude", "latitude + longitude"],
    "languages": [
        "1",
        "latitude",
        "language",
        *(f"latitude + language{n}" for n in ("3", "", "7")),
    ],
    "islands": [" + ".join(c) or "1" for n in range(4) for c in combinations(ISLAND_COLUMNS, n)],
}


@dataclass
class Study:
    client: object
    folder: object
    full: bool

    def pick(self, reduced, full):
        return full if self.full else reduced

    def series(self, analyse, design, name, values, reduced_count, **fixed):
        """One row for each model and data set, as the option `name` takes each of `values`."""
        rows = []
        for value in values:
            options = fixed | {name: value}
            for seed in range(self.pick(reduced_count, 50)):
                path = self.folder / study.name_of(analyse.__name__, design, seed, **options)
                compute = partial(analyse, design, seed, options)
                rows += [
                    row | {"x": value, "seed": seed} for row in study.remembered(path, compute)
                ]
            print(f"{design}: {name} = {value}", flush=True)
        return pd.DataFrame(rows).assign(design=design)

    def run(self, genotypes, store, seed, **options):
        burnin, sweeps = self.pick((2_000, 3_000), (20_000, 10_000))
        settings = {"burnin": burnin, "sweeps": sweeps, "draws": 50, "seed": seed}
        return popdask.run(genotypes, store, client=self.client, quiet=True, **settings | options)

    def clusters(self, design, seed, options, store):
        """The paper's analysis: K from 1 to one more than the truth, an alpha for each cluster."""
        options = dict(options)
        settings = {"r_max": options.pop("r_max", 20), "alpha_per_cluster": True}
        genotypes, true_q = study.data_set(design, seed, **options)
        k = true_q.shape[1]
        models = ALL if design.endswith("-populations") else ADMIXED
        if settings["r_max"] != 20:
            models = models[1::2]
        if design == "four-locations":
            settings["frequencies"] = "independent"
        ks = [k] if "relocated" in options else range(1, k + 2)
        results = self.run(genotypes, store, seed, k=ks, model=models, **settings)
        return [study.scores(results, model, true_q) for model in models] + by_pca(
            genotypes, true_q
        )

    def bars(self, loci, store):
        genotypes = study.public(study.CONTINENTS).take_loci(np.arange(loci))
        results = self.run(genotypes, store, 0, k=5, model=ADMIXED, alpha_per_cluster=True)
        true_q = study.data_set("continents", 0, loci=1)[1]
        estimates = {model: results.q(model, k=5).to_numpy() for model in ADMIXED}
        return {model: q[:, matching(true_q, q)] for model, q in estimates.items()}

    def covariates(self, design, seed, options, store):
        genotypes, true_q = study.data_set(design, seed, **options)
        formulas = {f"f{n}": formula for n, formula in enumerate(COVARIATES[design])}
        settings = {"covariates": formulas, "burnin": 1_000, "sweeps": 1_000, "crossval": True}
        k = true_q.shape[1]
        results = self.run(genotypes, store, seed, k=k, **settings)
        rows = []
        for name, formula in formulas.items():
            best = results.sel(f"pops-{name}", k=k, best=2)
            rows.append(
                {
                    "model": formula,
                    "misclassification": simulate.misclassification(true_q, best.q.to_numpy()),
                    "correlation": best.correlation()[0],
                    "score": results.crossval().loc[(f"pops-{name}", k), "validation_score"],
                }
            )
        return rows

    def coefficients(self, store):
        from popdask.reducers.prediction.coefficients import coefficients

        truth = simulate.latitude(loci=100, seed=0)
        settings = {"covariates": "latitude + longitude", "draws": 1000, "burnin": 10_000}
        # Nearly flat, like the paper's prior. The default would shrink a slope as steep as 12.
        settings |= {"beta_prior_sd": 25, "sweeps": 20_000}
        results = self.run(truth.genotypes, store, 0, k=3, **settings)
        solution = results.analysis.fit("pops", 3).major
        order = matching(np.asarray(truth.q), solution.q.to_numpy()) + 1
        draws = coefficients(results.store.problems["pops"], solution, int(order[2])).draws
        return [
            {
                "name": f"cluster {cluster + 1}: {name}",
                "truth": float(np.pad(truth.beta, ((0, 1), (0, 0)))[row, cluster]),
                "draws": draws.sel(cluster=order[cluster], coefficient=name).to_numpy().ravel(),
            }
            for cluster in range(2)
            for row, name in enumerate(("intercept", "latitude", "longitude"))
        ]

    def hubisz1(self):
        steps = np.arange(11) / 200
        two = self.pick([0, 0.005, 0.01, 0.015, 0.02, 0.03, 0.05], steps)
        five = self.pick([0, 0.01, 0.02, 0.03, 0.05], steps)
        return pd.concat(
            [
                self.series(self.clusters, "two-populations", "fst", two, 5),
                self.with_the_papers_r_max("two-populations", "fst", two[::2], 5),
                self.series(self.clusters, "five-populations", "fst", five, 2),
            ]
        )

    def with_the_papers_r_max(self, *arguments, **fixed):
        rows = self.series(self.clusters, *arguments, **fixed, r_max=1000).query("model != 'PCA'")
        return rows.assign(model=rows["model"] + ", r_max 1000")

    def hubisz2(self):
        loci = self.pick([1, 3, 10, 20, 50], [1, 2, 3, 5, 10, 15, 20, 30, 50, 100])
        return self.series(self.clusters, "four-locations", "loci", loci, 5)

    def hubisz3(self):
        fst = self.pick([0, 0.05, 0.1, 0.2], np.arange(11) / 50)
        return self.series(self.clusters, "many-locations", "fst", fst, 5)

    def hubisz4(self):
        shares = self.pick([0, 0.25, 0.5, 0.75, 1], np.arange(26) / 25)
        arguments = "five-populations", "relocated", shares, 2
        default = self.series(self.clusters, *arguments, fst=0.03)
        return pd.concat([default, self.with_the_papers_r_max(*arguments, fst=0.03)])

    def hubisz5(self):
        loci = self.pick([2, 4, 6, 10, 16, 24], [1, 2, 4, 6, 8, 10, 12, 16, 20, 30])
        return self.series(self.clusters, "continents", "loci", loci, 6)

    def hubisz5b(self):
        paths = {loci: self.folder / study.name_of("bars", loci) for loci in (2, 6, 10, 377)}
        return {
            loci: study.remembered(path, partial(self.bars, loci)) for loci, path in paths.items()
        }

    def jay1(self):
        return study.remembered(self.folder / "coefficients.json", self.coefficients)

    def jay2(self):
        loci = self.pick([20, 40], [20, 40, 100])
        return pd.concat(
            [
                self.series(self.covariates, "latitude", "loci", loci, 3),
                self.series(self.covariates, "languages", "loci", loci, 3),
                self.series(self.covariates, "islands", "fst", [0.03, 0.04], 2),
            ]
        )

    jay3 = jay2


def by_pca(genotypes, true_q):
    """As in the paper: one more cluster than smartpca has significant components."""
    try:
        k = popdask.pca(genotypes, shuffles=0).k
        q = popdask.pca(genotypes, shuffles=0, k=true_q.shape[1]).q
    except popdask.PopdaskError:  # a locus or two have too few components
        return []
    return [{"model": "PCA", "k": k, "similarity": simulate.similarity(true_q, np.asarray(q))}]


def matching(true_q, q):
    """The estimated cluster that goes with each true one."""
    return linear_sum_assignment(-true_q.T @ q)[1]


def main():
    parser = study.arguments(__doc__)
    parser.add_argument("--preset", choices=("reduced", "full"), default="reduced")
    parser.add_argument(
        "--figures", nargs="+", choices=paper_figures.FIGURES, default=paper_figures.FIGURES
    )
    options = parser.parse_args()
    folder = options.output / f"papers-{options.preset}"
    with study.cluster(options) as client:
        work = Study(client, folder / "scores", options.preset == "full")
        for name in options.figures:
            paper_figures.draw(name, getattr(work, name)(), folder)
    print(f"The figures and their numbers are in {folder}")


if __name__ == "__main__":
    main()
