from io import BytesIO

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from popdask.output.figures.ordination import plot_pca
from popdask.output.heatmaps import plot_fst, plot_residuals
from popdask.reducers.model_fit.differentiation import pairwise_fst
from popdask.reducers.model_fit.pca import principal_components
from popdask.reducers.residuals import check_fit
from popdask.simulate import populations

NAMES = [r"$\nosuch$", "_hidden", "a $5 & $6 site"]


def test_individuals_have_their_clusters_colours():
    made = populations(seed=1)
    pca, ax = principal_components(made.genotypes), Figure().add_subplot()
    assert plot_pca(pca, made.q, colours=["red", "green", "blue"], ax=ax) is ax
    assert ax.collections[2].get_facecolor()[0, :3].tolist() == list(to_rgb("blue"))
    assert np.allclose(ax.collections[2].get_offsets(), pca.scores.iloc[80:, :2])


def test_site_names_are_drawn_as_they_are():
    made, sites = populations(seed=1), np.repeat(NAMES, 40)
    check = check_fit(made.genotypes, made.q, made.allele_frequency, sites)
    scatter = plot_pca(principal_components(made.genotypes), sites=sites)
    maps = [plot_fst(pairwise_fst(made.genotypes, sites)), plot_residuals(check)]
    for ax in (scatter, *maps):
        ax.figure.savefig(BytesIO(), format="svg")
    for texts in (scatter.get_legend().get_texts(), *(ax.get_yticklabels() for ax in maps)):
        assert [text.get_text().replace(r"\$", "$") for text in texts] == NAMES


def test_without_sites_a_missed_population_is_drawn_as_a_block():
    made = populations(individuals=900, k=2, fst=0.2, seed=1)
    mixed = made.genotypes.take_individuals(np.random.default_rng(1).permutation(900))
    check = check_fit(mixed, np.ones((900, 1)), made.allele_frequency.mean(axis=1, keepdims=True))
    drawn = plot_residuals(check).images[0].get_array()
    assert drawn.shape == (300, 300)
    assert drawn[:150, :150].mean() > 0.1 > -0.1 > drawn[:150, 150:].mean()
