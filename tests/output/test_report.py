import html
import json
import re
import shlex

import numpy as np
import pytest
from drifted import crosses, drifted, genotypes_of

import popdask
from popdask.errors import PopdaskError
from popdask.reducers.tables import unusual_individuals


@pytest.fixture(scope="module")
def page(results, tmp_path_factory):
    return results.report(tmp_path_factory.mktemp("report") / "report.html")


def test_the_report_has_every_section_and_needs_no_network(page, results):
    text = page.read_text("utf-8")
    titles = re.findall("<h2>(.*?)</h2>", text)
    assert {
        "Data",
        "Convergence",
        "Choice of K",
        "Ancestry",
        "Models compared",
        "Sensitivity",
        "Individuals and sites",
        "Fit",
        "Methods",
    } <= set(titles)
    assert not re.findall(r'(?:src|href)="(?!#|data:)', text)
    assert results.methods() in html.unescape(text)
    assert str(results.path.parent) not in re.sub("<code>.*?</code>", "", text)
    with pytest.raises(PopdaskError, match="exists already"):
        results.report(page)


def test_the_methods_need_no_number_filled_in(results):
    methods = results.methods()
    for fact in (
        "45 individuals",
        "15 loci",
        "K = 1 to 4",
        "16 chains",
        "1,000 sweeps",
        "burn-in of 400",
        "seed 1",
        "at most 8",
    ):
        assert fact in methods
    assert "--" not in methods
    assert len(results.references()) == len(set(re.findall(r"[ (]((?:19|20)\d\d)[);,]", methods)))


def test_imported_results_say_what_is_unavailable_and_text_stays_text(awkward, cli, tmp_path):
    cli("report", awkward.path, cwd=tmp_path)
    text = (tmp_path / "a b.html").read_text("utf-8")
    assert "intervals are unavailable" in text
    assert "&lt;script&gt;alert(1)" in text
    assert text.count("<script") == 1
    assert "<script" not in awkward.sel()._repr_html_() + awkward._repr_html_()


def test_only_sure_admixture_is_listed(run):
    rng = np.random.default_rng(1)
    root, kinds = rng.dirichlet(np.ones(8), 40), np.repeat([0, 1, 2], [30, 30, 3])
    values = crosses(rng, [drifted(rng, root, 0.2) for _ in range(2)], kinds)
    results = run(genotypes_of(values, population=np.r_[1, kinds[1:] % 2]), k=2)
    found = unusual_individuals(results.sel().solution, results.analysis.labels(), 0.9)
    expected = {"ind1": "unlike its site"} | dict.fromkeys(["ind61", "ind62", "ind63"], "admixed")
    assert found["finding"].to_dict() == expected


@pytest.mark.slow
def test_from_a_raw_file_to_a_report_in_one_command(public_data, cli, tmp_path):
    done = cli(
        "run", public_data / "corpus/nancycats.str", "-o", "cats.zarr", "-k", "1-3", "--seed", 1,
        "--burnin", 20, "--sweeps", 100, "--workers", 1, "--report", "cats.html", cwd=tmp_path,
    )  # fmt: skip
    text = (tmp_path / "cats.html").read_text("utf-8")
    assert "237 individuals from 17 sampling locations" in text
    assert "too short" in done.stdout and "too short" in text
    assert "popdask run nancycats.str -o cats-again.zarr -k 1,2,3 " in text
    command = json.loads(cli("summary", "cats.zarr", "--json", cwd=tmp_path).stdout)["command"]
    cli(*shlex.split(command)[1:], cwd=tmp_path)
    first, again = (popdask.open(tmp_path / f"{name}.zarr") for name in ("cats", "cats-again"))
    assert first.q(k=3).equals(again.q(k=3))
