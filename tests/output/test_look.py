"""The user's colours and names, the workbook, and figures that fit their pages."""

import shutil

import openpyxl
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

import popdask
from popdask.errors import PopdaskError
from popdask.output.figures import style

NAMES = ["Coast", "=Inland", "Hill $top"]


def texts(figure):
    return {text.get_text() for axes in figure.axes for text in axes.texts}


def test_a_saved_style_reaches_figures_tables_and_the_report(results, cli, tmp_path):
    store = shutil.copytree(results.path, tmp_path / "a.zarr")
    cli("style", store, "--colors", "#1b9e77,teal", "--cluster-names", ",".join(NAMES))
    styled = popdask.open(store)
    assert list(styled.q(k=3)) == NAMES and list(styled.q(k=2)) == ["cluster_1", "cluster_2"]
    for kind in "bars", "pca":
        styled.plot(kind, k=3, output=tmp_path / f"{kind}.svg")
        assert all(word in (tmp_path / f"{kind}.svg").read_text() for word in ("#1b9e77", *NAMES))
    styled.export(tmp_path / "out", k=3)
    assert "Coast_low" in pd.read_csv(tmp_path / "out/admixture/k3/intervals.csv")
    assert 'background:#008080"></i>=Inland' in styled.report(tmp_path / "a.html").read_text(
        "utf-8"
    )
    styled.style()
    assert styled.q(k=3).columns[0] == "cluster_1"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"colors": "tael"}, "Write them as"), ({"cluster_names": list("abcdefg")}, "no results at")],
)
def test_a_style_that_cannot_be_used_is_refused(results, options, message):
    with pytest.raises(PopdaskError, match=message):
        results.plot(**options)


@pytest.mark.parametrize("options", [{"label_individuals": True}, {"group": "id"}])
def test_individuals_are_named_under_the_bars(results, options):
    assert {*results.q().index, "0", "1"} <= texts(results.plot(k=3, **options))


@pytest.mark.parametrize(
    "kind", ["bars", "compare", "criteria", "traces", "r", "pca", "fst", "residuals"]
)
def test_nothing_is_clipped(results, kind):
    figure = results.plot(kind)
    (canvas := FigureCanvasAgg(figure)).draw()
    titles = [axes._left_title for axes in figure.axes if axes.get_title("left")]
    titles = [title.get_window_extent(canvas.get_renderer()) for title in titles]
    boxes = [figure.get_tightbbox().transformed(figure.dpi_scale_trans), *titles]
    assert all(figure.bbox.padded(1).contains(*corner) for box in boxes for corner in box.corners())


def test_letters_without_a_font_are_told_of_once(results, tmp_path, capsys, monkeypatch):
    results.plot(k=2, cluster_names=["Ωμέγα", "Łoś"], output=tmp_path / "a.png", dpi=120)
    assert Image.open(tmp_path / "a.png").info["dpi"] == pytest.approx((120, 120), abs=0.02)
    assert not capsys.readouterr().err
    monkeypatch.setattr(style, "_letters", lambda file: frozenset())
    results.plot(k=2, cluster_names=["東京", "大阪"], output=tmp_path / "b.png")
    assert capsys.readouterr().err == "No font on this computer has 京大東阪; save an SVG.\n"


def test_the_workbook_holds_the_tables_and_text_stays_text(results, awkward, tmp_path):
    (path,) = results.export(tmp_path / "a", to="xlsx", model="admixture")
    sheets = {
        name.split(" ", 1)[-1]: t for name, t in pd.read_excel(path, None, index_col=0).items()
    }
    assert {"Diversity", "F_ST", "Relatives", "Sites"} <= set(sheets)
    assert sheets["Individuals"]["Cluster 2"].values == pytest.approx(
        results.q()["cluster_2"], abs=1e-6
    )
    (path,) = awkward.export(tmp_path / "b", to="xlsx")
    first = openpyxl.load_workbook(path).worksheets[-1]["A2"]
    assert (first.value, first.data_type) == ("=1+1", "s")
