from itertools import pairwise
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import planted
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text

import popdask
from popdask.errors import PopdaskError
from popdask.output.figures.arrangement import arrange
from popdask.output.figures.bars import Row, draw_bars
from popdask.output.figures.plots import PLOTS
from popdask.output.figures.style import colours
from popdask.reducers.model_fit.checks import residual_check
from popdask.reducers.model_fit.differentiation import pairwise_fst
from popdask.settings.results import PLOT_KINDS, PlotOptions


def texts(path):
    return ["".join(node.itertext()) for node in ElementTree.parse(path).findall(".//{*}text")]


def test_every_kind_is_offered():
    assert tuple(PLOTS) == PLOT_KINDS


@pytest.mark.parametrize(
    "kind", ["bars", "modes", "compare", "criteria", "traces", "r", "pca", "fst", "residuals"]
)
def test_each_kind_draws_on_the_users_axes(results, kind):
    before, figure = dict(mpl.rcParams), Figure()
    assert results.plot(kind, ax=figure.add_subplot()) is figure
    FigureCanvasAgg(figure).draw()
    assert dict(mpl.rcParams) == before


@pytest.mark.parametrize(
    ("kind", "options", "labels"),
    [
        ("bars", {}, {"K = 2", "K = 3", "K = 4"}),
        ("modes", {"k": 3}, {"K = 3\nmode 1"}),
        ("compare", {"k": 3}, {"admixture\nK = 3", "admixture-locprior\nK = 3"}),
    ],
)
def test_bars_have_a_row_for_each_solution(results, kind, options, labels):
    assert labels <= {text.get_text() for text in results.plot(kind, **options).findobj(Text)}


def test_the_criteria_drawn_are_those_of_the_table(results):
    panels = {ax.get_title(loc="left") or ax.get_title(): ax for ax in results.plot.criteria().axes}
    for title, column in {"Penalised likelihood": "penalised_likelihood", "ΔK": "delta_k"}.items():
        (ax,) = (ax for name, ax in panels.items() if title in name)
        (curve,) = (line for line in ax.lines if line.get_linestyle() == "-")
        np.testing.assert_allclose(curve.get_xydata(), results.criteria()[column].reset_index())


def test_traces_and_r_show_the_stored_draws(results):
    lines = results.plot.traces(k=3).axes[0].collections[0].get_segments()
    stored = results.store.group("admixture", 3)["log_likelihood"]
    np.testing.assert_allclose(np.array(lines)[..., 1], stored)
    ax = results.plot.r(model="admixture-locprior").axes[0]
    means = [line.get_ydata()[0] for line in ax.lines if line.get_marker() == "o"]
    np.testing.assert_allclose(means, results.summary().loc["admixture-locprior", "r"][1:])


def test_the_checks_of_fit_draw_their_numbers(results, truth):
    points = np.vstack([dots.get_offsets() for dots in results.plot.pca().axes[0].collections])
    scores = popdask.pca(truth.genotypes).scores.to_numpy()[:, :2]
    np.testing.assert_allclose(np.sort(points, 0), np.sort(scores, 0), atol=1e-6)
    fst = pairwise_fst(truth.genotypes, truth.genotypes.samples["population"]).to_numpy()
    np.testing.assert_allclose(results.plot.fst().axes[0].images[0].get_array().filled(0), fst)
    drawn = results.plot.residuals(k=2).axes[0].images[0].get_array()
    np.testing.assert_allclose(drawn, residual_check(results.analysis, "admixture", 2).by_site)


@pytest.mark.parametrize("as_image", [False, True])
def test_the_painted_area_of_each_colour_is_its_share_of_ancestry(awkward, as_image):
    q = awkward.sel(k=3).solution.q[10:]
    arrangement = arrange(awkward.analysis, PlotOptions(group="region"), q)
    figure = draw_bars([Row(q, "K = 3")], arrangement, PlotOptions(), as_image=as_image).figure
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[..., :3] / 255
    areas = np.array([(abs(pixels - to_rgb(c)).max(-1) < 0.01).sum() for c in colours(3)])
    np.testing.assert_allclose(areas / areas.sum(), q.mean("sample"), atol=0.01)


def test_groups_are_gathered_in_the_users_order_and_sorted_within(awkward):
    q = awkward.sel(k=3).solution.q
    options = PlotOptions(group="region,site", order=["west", "_hidden [bold]"], sort="depth")
    arrangement = arrange(awkward.analysis, options, q)
    assert arrangement.blocks(0)[1] == ["west", "east"]
    edges, names = arrangement.blocks(1)
    assert (names[0], edges.tolist()) == ("_hidden [bold]", [0, 12, 24, 36, 48, 60])
    depths = awkward.store.samples["depth"][arrangement.table.index[:12]].astype(int)
    assert depths.is_monotonic_increasing
    by_cluster = arrange(awkward.analysis, PlotOptions(sort="cluster_2"), q).table.index[:12]
    assert awkward.q(k=3)["cluster_2"][by_cluster].is_monotonic_decreasing


def test_labels_stay_text_and_the_size_is_as_asked(awkward, cli, tmp_path):
    cli("plot", awkward.path, "-k", "2-3", "--width", "6in", "-o", tmp_path / "bars.svg")
    assert set(awkward.store.samples["site"]) < set(texts(tmp_path / "bars.svg"))
    assert ElementTree.parse(tmp_path / "bars.svg").getroot().get("width") == "432pt"


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF"), ("PNG", b"\x89PNG")])
def test_a_figure_is_saved_and_not_replaced(results, tmp_path, suffix, start):
    results.plot.bars(k=2, output=tmp_path / f"f.{suffix}")
    assert (tmp_path / f"f.{suffix}").read_bytes().startswith(start)
    with pytest.raises(PopdaskError, match="exists already"):
        results.plot.bars(output=tmp_path / f"f.{suffix}")


def test_fifty_uneven_sites_do_not_overprint(tmp_path):
    sizes = np.r_[[3] * 30, [100] * 19, 3010]
    sites = np.repeat([f"Site number {n}" for n in range(50)], sizes)
    groups = {("admixture", 4): planted.group([planted.blocks(5000, 4)])}
    figure = popdask.open(planted.store(tmp_path / "s.zarr", groups, site=sites)).plot.bars()
    FigureCanvasAgg(figure).draw()
    boxes = [t.get_window_extent() for t in figure.axes[0].texts if t.get_text().startswith("Site")]
    assert len(boxes) == 50
    assert all(left.x1 <= right.x0 + 0.5 for left, right in pairwise(boxes))
    assert all(box.y0 >= 0 for box in boxes)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "bar"}, "Did you mean bars"),
        ({"k": 9}, "K = 1, 2, 3, 4, 5, not 9"),
        ({"model": "admixtur"}, "Did you mean admixture"),
        ({"group": "regoin"}, "Did you mean region"),
        ({"order": "nowhere"}, "no group called nowhere"),
        ({"sort": "cluster_9"}, "numbered 1 to 5"),
        ({"output": "figure.jpg"}, "must end in"),
        ({"kind": "traces"}, "no draws"),
        ({"kind": "pca"}, "without their genotypes"),
        ({"kind": "compare"}, "only one model"),
        ({"best": 7}, "from 1 to 6"),
    ],
)
def test_refusals(awkward, options, words):
    with pytest.raises(PopdaskError, match=words):
        awkward.plot(**options)
