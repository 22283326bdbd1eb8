"""Every model written out as a simulator in plain NumPy, sharing no code with the samplers.

Arrays have a leading axis of independent copies of the model, here called worlds.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special, stats

from popdask.data.genotypes import Genotypes
from popdask.models.problem import build_problems
from popdask.models.runtime.pack import make_pack
from popdask.settings.run import RunSettings

UNCUT = {"priors": "structure", "fst_min": 0}
"""The priors of the papers, which a test's options then change."""
TREES = {3: ([1, 1, 0], [-1, 0]), 4: ([2, 2, 1, 0], [-1, 0, 1])}
"""For nested frequencies at each K: each cluster's node, and each node's parent."""
CLASSES = np.array([[4, 0, 0], [0, 0, 4], [0, 4, 0], [1, 2, 1], [2, 2, 0], [0, 2, 2]]) / 4
"""For each hybrid class, the chance of none, one or two copies from the second population."""
CLASS_PRIOR = np.array([1, 1, 0.25, 0.25, 0.25, 0.25])
READ_SCORES = np.array([32, 12, 3])
READ_CHANCES = 10 ** (-READ_SCORES / 40)
"""That a read shows the second allele, by genotype. Each pair of outcomes adds up to 1 within
0.3%."""


def log_gammas(rng, shape):
    shape = np.maximum(shape, 1e-250)
    return np.log(rng.gamma(shape + 1)) + np.log(rng.random(shape.shape)) / shape


def dirichlet(rng, shape):
    return special.softmax(log_gammas(rng, np.asarray(shape, float)), axis=-1)


def choose(rng, weights):
    cumulative = np.cumsum(weights, axis=-1)
    return (rng.random((*weights.shape[:-1], 1)) * cumulative[..., -1:] > cumulative).sum(-1)


@dataclass
class Tiny:
    """A few individuals at a few loci, with fixed sites, covariates and missing copies."""

    options: dict
    k: int = 3
    ploidy: int = 2
    individuals: int = 5
    sizes: tuple = (2, 3, 1, 2)
    markers: dict = field(default_factory=dict)
    """Further fields of the genotypes, such as null alleles or map distances."""

    reads: int = 0
    """If any, each genotype is seen through this many reads, and a call's first copy counts those
    of the second allele."""

    def __post_init__(self):
        n, loci = self.individuals, len(self.sizes)
        self.offsets = np.cumsum([0, *self.sizes])
        self.missing = np.zeros((n, loci, self.ploidy), bool)
        self.missing[0, 1, 0] = self.missing[1, 0, -1] = self.missing[2, -1] = True
        if self.reads:
            self.missing[...] = self.missing.any(-1, keepdims=True)
        self.table = pd.DataFrame(
            {
                "population": np.resize(["1", "2", "1", "2", "2"], n),
                "flag": np.resize(["1", "1", "0", "1", "0"], n),
                "y": np.resize(["0", "1", "3", "0.5", "2"], n),
                "x": np.resize(["-1", "0.5", "0.5", "2", "1"], n),
            },
            index=[f"i{i}" for i in range(n)],
        )
        self.settings = RunSettings(**{"k": self.k, "burnin": 0, "seed": 0} | UNCUT | self.options)
        self.problem = self.problem_for(np.zeros(self.missing.shape, int), 0)
        self.site = (self.table["population"] == "2").to_numpy(int)
        self.governed = (self.table["flag"] == "1").to_numpy() & self.settings.use_pop_info
        self.model = self.settings.model[0]
        self.nested = self.problem.frequencies == "nested" and self.k > 2

    def problem_for(self, calls, seed):
        scores = None
        if self.reads:
            shown = calls[..., :1]
            scores = shown * READ_SCORES + (self.reads - shown) * READ_SCORES[::-1]
            scores, calls = np.uint8(scores * ~self.missing[..., :1]), calls.clip(0, 1)
        genotypes = Genotypes(
            likelihoods=scores,
            calls=np.where(self.missing, -1, calls).astype(np.int8),
            allele_offsets=self.offsets,
            allele_names=np.arange(self.offsets[-1]).astype(str),
            locus_names=np.arange(len(self.sizes)).astype(str),
            samples=self.table,
            **self.markers,
        )
        if hasattr(self, "problem"):
            changes = {
                "genotypes": genotypes,
                "settings": RunSettings(**self.settings.as_dict() | {"seed": seed}),
            }
            return type(self.problem)(**vars(self.problem) | changes)
        (problem,) = build_problems(genotypes, self.settings).values()
        return problem

    def pack_for(self, calls, seed=0, role="fit", index=0):
        return make_pack(self.problem_for(calls, seed), self.k, role, index)

    def prior(self, rng, worlds):
        """Parameters from their prior."""
        if not self.nested:
            return self._frequencies(rng, worlds) | self._ancestry(rng, worlds)
        # This prior is cut where any node has a frequency below 1e-30.
        found = self._frequencies(rng, 4 * worlds)
        kept = np.flatnonzero(found["ancestral"].min((1, 2)) > 1e-30)[:worlds]
        return {name: x[kept] for name, x in found.items()} | self._ancestry(rng, worlds)

    def _by_locus(self, rng, shapes):
        return np.concatenate(
            [dirichlet(rng, x) for x in np.split(shapes, self.offsets[1:-1], -1)], -1
        )

    def _frequencies(self, rng, worlds):
        s, found = self.settings, {}
        lambda_ = np.full((worlds, 1), s.lambda_)
        if s.infer_lambda:
            lambda_ = found["lambda"] = rng.uniform(
                0, 10, (worlds, self.k if s.lambda_per_cluster else 1)
            )
        shapes = lambda_[:, :, None] * np.ones((self.k, self.offsets[-1]))
        if self.problem.frequencies != "independent":
            law = stats.gamma(
                (s.fst_prior_mean / s.fst_prior_sd) ** 2, scale=s.fst_prior_sd**2 / s.fst_prior_mean
            )
            bases, parents = TREES[self.k] if self.nested else ([0] * self.k, [-1])

            def drifts(count):
                return law.ppf(rng.uniform(*law.cdf([s.fst_min, 1]), (worlds, count)))

            found["fst"], nodes = (
                drifts(1 if s.one_fst else self.k),
                [self._by_locus(rng, shapes[:, 0])],
            )
            if self.nested:
                found["node_fst"] = drifts(len(parents))
            for node, parent in enumerate(parents[1:], 1):
                size = 1 / found["node_fst"][:, node, None] - 1
                nodes.append(self._by_locus(rng, size * nodes[parent]))
            found["ancestral"] = np.stack(nodes, 1)
            sizes = 1 / np.maximum(found["fst"], 1e-14) - 1
            shapes = sizes[:, :, None] * found["ancestral"][:, bases]
        return found | {"p": self._by_locus(rng, shapes).swapaxes(1, 2)}

    def _ancestry(self, rng, worlds):
        s, k, n, found = self.settings, self.k, self.individuals, {}
        if self.problem.design:
            design = self.problem.design.matrix(self.table)
            found["beta"] = rng.normal(0, s.beta_prior_sd, (worlds, design.shape[1], k))
            if self.problem.design.smooth:
                law = stats.expon(scale=s.beta_prior_sd)
                found["smooth_sd"] = law.ppf(rng.uniform(*law.cdf([0.02, 30]), (worlds, 1)))
                fixed = self.problem.design.num_fixed
                found["beta"][:, fixed:] *= found["smooth_sd"][..., None] / s.beta_prior_sd
        if self.model.endswith("locprior"):
            found["r"] = np.full((worlds, 1), s.r) if s.r else rng.uniform(0, s.r_max, (worlds, 1))
        if self.model == "pops":
            found["beta"][..., -1] = 0
            latent = design @ found["beta"] + rng.normal(size=(worlds, n, k))
            latent[..., -1] = 0
            found |= {"latent": latent[..., :-1], "q": np.eye(k)[latent.argmax(-1)]}
        elif self.model == "hybrids":
            shares = dirichlet(rng, CLASS_PRIOR * np.ones((worlds, 1, 1)))
            kinds = choose(rng, shares.repeat(n, 1))
            found["q"] = (CLASSES @ [[1, 0], [0.5, 0.5], [0, 1]])[kinds]
            found["class_members"] = np.eye(6)[kinds].sum(1)
        elif self.model == "no-admixture":
            weights = np.ones((worlds, k))
            if s.share_prior:
                weights = dirichlet(rng, s.share_prior * weights)
            found["q"] = np.eye(k)[choose(rng, weights[:, None] * np.ones((n, k)))]
        elif self.model == "no-admixture-locprior":
            found["eta"] = dirichlet(rng, np.ones((worlds, k)))
            found["gamma"] = dirichlet(rng, np.stack([found["r"] * found["eta"]] * 2, 1))
            found["q"] = np.eye(k)[choose(rng, found["gamma"][:, self.site])]
        elif self.model == "pops-admixture":
            found["q"] = dirichlet(rng, np.exp(np.minimum(design @ found["beta"], 15)))
        elif self.model == "admixture-locprior":
            found["alpha"] = rng.uniform(0, s.alpha_max, (worlds, k))
            logs = log_gammas(rng, np.stack([found["r"] * found["alpha"]] * 2, 1))
            logs = found["log_alpha_local"] = logs - np.log(found["r"])[..., None]
            lifted = logs - np.minimum(logs.max(-1, keepdims=True) + 100, 0)
            found["q"] = dirichlet(rng, np.exp(lifted)[:, self.site])
        else:
            size = worlds, k if s.alpha_per_cluster else 1
            alpha = np.full(size, s.alpha)
            if self.problem.uses("share_prior") and s.share_prior:
                mean = rng.gamma(s.alpha_prior_shape, s.alpha_prior_scale, (worlds, 1))
                alpha = found["alpha"] = k * mean * dirichlet(rng, np.full(size, s.share_prior))
            elif s.infer_alpha and s.alpha_prior == "gamma":
                alpha = found["alpha"] = rng.gamma(s.alpha_prior_shape, s.alpha_prior_scale, size)
            elif s.infer_alpha:
                alpha = found["alpha"] = rng.uniform(0, s.alpha_max, size)
            found["q"] = dirichlet(rng, alpha[:, None] * np.ones((n, k)))
        if self.model == "linkage":
            found["recombination_rate"] = 10 ** rng.uniform(-4, 1, (worlds, 1))
        for i in np.flatnonzero(self.governed):
            home, size = self.site[i], s.generations_back + 1
            weights = 2.0 ** np.arange(size)
            share = 0.5 ** rng.choice(size, worlds, p=weights / weights.sum())
            share *= rng.random(worlds) < s.migration_prior
            source = np.eye(k)[(home + rng.integers(1, k, worlds)) % k]
            found["q"][:, i] = source * share[:, None] + np.eye(k)[home] * (1 - share[:, None])
        if s.inbreeding:
            size = found["inbreeding_size"] = rng.gamma(2, 2, (worlds, 1))
            mean = found["inbreeding_mean"] = dirichlet(rng, np.ones((worlds, 1, 2)))
            found["inbreeding"] = dirichlet(rng, size[..., None] * mean.repeat(n, 1)).swapaxes(1, 2)
        return found

    def data(self, rng, theta):
        """Alleles given the parameters: what is seen, and the counts that a sampler starts from."""
        q, worlds = theta["q"], len(theta["q"])
        shape = worlds, *self.missing.shape
        z = choose(rng, np.broadcast_to(q[:, :, None, None], (*shape, self.k)))
        drawn = np.broadcast_to(~self.missing, shape)
        if self.model == "hybrids":
            z = self._crossed(rng, q[..., 0], theta["class_members"])
        if self.model == "linkage":
            z, drawn = self._link(rng, theta["recombination_rate"], z)
        once = np.zeros(shape, bool)
        if "inbreeding" in theta:
            once[..., 1] = rng.random(shape[:3]) < theta["inbreeding"][:, 0, :, None]
            once &= ~self.missing.any(-1, keepdims=True)
        counted, drawn = ~self.missing & ~once, drawn & ~once
        drawn_counts = (np.eye(self.k)[z] * drawn[..., None]).sum((2, 3))
        z = self._forget_phase(rng, z)
        for i in np.flatnonzero(self.governed):
            home = self.site[i]
            away = q[:, i] * (np.arange(self.k) != home)
            share, u = away.sum(-1)[:, None, None], rng.random((worlds, len(self.sizes), 1))
            foreign = (share == 1) | (u // np.maximum(share, 1e-9) == np.arange(self.ploidy))
            z[:, i] = np.where(foreign & (share > 0), away.argmax(-1)[:, None, None], home)
        x = np.empty(shape, int)
        counts = np.zeros(theta["p"].shape)
        world = np.arange(worlds)[:, None, None]
        for locus, first in enumerate(self.offsets[:-1]):
            p = theta["p"][:, first : self.offsets[locus + 1]].swapaxes(1, 2)
            x[:, :, locus] = choose(rng, p[world, z[:, :, locus]])
            np.add.at(counts, (world, first + x[:, :, locus], z[:, :, locus]), counted[:, :, locus])
        x = np.where(once, x[..., :1], x)
        if self.reads:
            # Of each genotype's reads, those that show the second allele.
            x[..., 0] = rng.binomial(
                self.reads, (READ_CHANCES / (READ_CHANCES + READ_CHANCES[::-1]))[x.sum(-1)]
            )
        return {
            "calls": self._phenotypes(x),
            "allele_counts": counts,
            "ancestry_counts": drawn_counts,
        }

    def _crossed(self, rng, share, members):
        """Those with a share of a half are alike but for their data, so any may be the F1s."""
        turn = np.where(share == 0.5, rng.random(share.shape), 2).argsort(1).argsort(1)
        kinds = np.select([share == x for x in (1, 0, 0.75, 0.25)], [0, 1, 4, 5], 3)
        kinds[turn < members[:, 2:3]] = 2
        second = choose(rng, CLASSES[kinds][:, :, None].repeat(len(self.sizes), 2))
        return rng.permuted(np.stack([second > 0, second > 1], -1).astype(int), axis=-1)

    def _link(self, rng, rate, z):
        drawn = np.ones(z.shape, bool)
        for locus, distance in enumerate(self.markers["map_distances"]):
            if locus and distance >= 0:
                stays = rng.random(z[:, :, 0].shape) < np.exp(-rate * distance)[..., None]
                z[:, :, locus], drawn[:, :, locus] = (
                    np.where(stays, z[:, :, locus - 1], z[:, :, locus]),
                    ~stays,
                )
        return z, drawn

    def _forget_phase(self, rng, z):
        if self.model != "linkage" or self.ploidy != 2 or self.markers.get("phased"):
            return z
        swapped = rng.random(z.shape[:3]) > self.markers.get("phase", 0.5)
        if self.markers.get("markov_phase"):
            swapped = np.cumsum(swapped, axis=2) % 2 == 1
        return np.where(swapped[..., None], z[..., ::-1], z)

    def _phenotypes(self, x):
        """Hide nulls and dosage: hidden copies repeat the largest allele shown."""
        nulls = self.markers.get("null_alleles", np.full(len(self.sizes), -1))
        for locus in np.flatnonzero((nulls >= 0) | self.markers.get("dosage_unknown", False)):
            calls = x[:, :, locus]
            shows = ~self.missing[:, locus] & (calls != nulls[locus])
            for copy in range(self.ploidy):
                shows[..., copy] &= ~((calls == calls[..., copy, None]) & shows)[..., :copy].any(-1)
            largest = np.where(shows, calls, -1).max(-1, keepdims=True)
            x[:, :, locus] = np.where(shows | (largest < 0), calls, largest)
        return x

    def plant(self, pack, theta, data):
        """Put one world's state in every lane of a pack."""
        state = pack.chains.state

        def put(name, values):
            if name in state:
                state[name][...] = np.asarray(values)[..., None]

        ancestry, locprior = pack.ancestries[0], self.model.endswith("locprior")
        walks = {"lambda": "lambda", "fst": "drift", "r": "r", "recombination_rate": "rate"}
        walks |= {"node_fst": "node_drift", "inbreeding_size": "inbreeding_size"}
        walks["smooth_sd"] = "smooth_sd"
        for name, stored in (walks | ({"alpha": "overall"} if locprior else {})).items():
            if name in theta:
                value = np.maximum(theta[name], 1e-300)
                put(f"log_{stored}", np.log(value))
                put(stored, np.minimum(1 / value - 1, 1e10) if "fst" in name else value)
        if "node_fst" in theta:
            put("cluster_nodes", TREES[self.k][0])
            put("node_parents", TREES[self.k][1])
            put("node_depths", np.add(TREES[self.k][1], 1))
            pack.frequencies.restored()
        for name in {"ancestral", "eta", "latent", "inbreeding", "inbreeding_mean"} & set(theta):
            put(name, np.maximum(theta[name], -np.inf if name == "latent" else 1e-29))
        if not self.problem.model.admixed:
            put("beta", theta.get("beta", np.empty(0)).T)
            put("labels", theta["q"].argmax(-1)[ancestry.rows])
            ancestry.count()
        elif "log_alpha" in state:
            if "beta" in theta:
                put("beta", theta["beta"])
                logs = self.problem.design.matrix(self.table) @ theta["beta"]
                put("log_alpha", logs[np.unique(ancestry.prior.group, return_index=True)[1]])
            elif "alpha" in theta:
                put("log_alpha", theta["log_alpha_local"] if locprior else np.log(theta["alpha"]))
            put("ancestry_counts", data["ancestry_counts"][ancestry.rows])
        put("class_members", theta.get("class_members"))
        put("allele_counts", data["allele_counts"])

    def read(self, pack, names):
        """The parameters in each lane of a pack."""
        tables = {"p": pack.frequencies.p, **pack.chains.state}
        tables["log_alpha_local"] = tables.get("log_alpha")
        tables["node_fst"] = np.exp(tables.get("log_node_drift", 0))
        drawn = pack.draw()
        found = {
            n: drawn[n] if n in drawn else np.moveaxis(np.asarray(tables[n]), -1, 0) for n in names
        }
        if "inbreeding_size" in found:
            found["inbreeding_size"] = found["inbreeding_size"][:, :1]
        if "fst" in found:
            found["fst"] = np.exp(np.asarray(tables["log_drift"], float).T)
        return {
            name: np.asarray(x, float)[:, None] if x.ndim == 1 else x.astype(float)
            for name, x in found.items()
        }

    def chances(self, theta, calls):
        """Each called allele's frequency in its individual's mixture of clusters."""
        mixed = theta["q"] @ theta["p"].swapaxes(1, 2)
        rows = np.broadcast_to(calls + self.offsets[:-1, None], (len(mixed), *self.missing.shape))
        found = np.take_along_axis(mixed, rows.reshape(*mixed.shape[:2], -1), -1).reshape(
            rows.shape
        )
        return np.where(self.missing, 1, found)

    def statistics(self, theta, calls):
        """Functions of parameters and data whose distributions a sampler must get right."""
        q, p, worlds = theta["q"], theta["p"], len(theta["q"])
        found = {name: x.reshape(worlds, -1)[:, 0] for name, x in theta.items()}
        found |= {f"last {name}": x.reshape(worlds, -1)[:, -1] for name, x in theta.items()}
        if "smooth_sd" in theta:
            found["surface over its SD"] = (theta["beta"][:, -2:] ** 2).sum((1, 2)) ** 0.5 / found[
                "smooth_sd"
            ]
        if "class_members" in theta:
            found["F1s"] = theta["class_members"][:, 2]
        if "inbreeding" in theta:
            homozygous = (calls[..., 0] == calls[..., 1]).mean(-1)
            found["homozygous with f"] = (homozygous * theta["inbreeding"][:, 0]).mean(-1)
        if self.reads:
            calls = np.repeat(2 * calls[..., :1] > self.reads, 2, -1).astype(int)
        found["fit"] = self.chances(theta, calls).mean((1, 2, 3))
        found["same site"] = (q[:, 0] * q[:, 2]).sum(-1)
        found["other site"] = (q[:, 0] * q[:, 1]).sum(-1)
        found["purity"] = (q**2).sum(-1).mean(-1)
        found["divergence"] = ((p[..., 0] - p[..., 1]) ** 2).sum(-1)
        found["diversity"] = (p**2).sum((1, 2))
        if "node_fst" in theta:
            nodes = theta["ancestral"]
            found["node drift"] = ((nodes[:, -1] - nodes[:, -2]) ** 2).sum(-1)
            found["drift from node"] = ((nodes[:, -1] - p[..., 0]) ** 2).sum(-1)
            found["node drift with its F"] = found["node drift"] / found["last node_fst"]
        if "alpha" in theta:
            found["alpha's share"] = found["alpha"] / theta["alpha"].sum(-1)
        for name in {"alpha", "eta", "beta"} & set(theta):
            found[f"{name} with q"] = found[name] * (q[:, 0, 0] - q[:, 0, 1])
        if "fst" in theta:
            found["fst"] = np.log(np.maximum(found["fst"], 1e-250))
            found["fst with p"] = theta["fst"][:, 0] * found["divergence"]
        # Rounded, so that values which float32 cannot tell apart are ties for both sides.
        return {name: np.round(x, 4) for name, x in found.items()}
