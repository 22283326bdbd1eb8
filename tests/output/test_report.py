import html
import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from popdask.errors import PopdaskError

# Added to a copy of the page: sorts a table, makes each download and reports on the console.
PROBE = """<script>addEventListener("load", async () => {
  const figure = document.querySelector("#ancestry figure");
  const table = document.querySelector("#individuals-and-sites table");
  const heading = table.querySelectorAll("th")[2];
  heading.click();
  const column = [...table.tBodies[0].rows].map((row) => +row.cells[2].textContent);
  const [csv, svg, png] = await Promise.all(["CSV", "SVG", "PNG"].map((k) => makers[k](figure)));
  console.log("probe " + JSON.stringify({
    column, csv: (await csv.text()).split("\\n").length, svg: svg.size, png: png.type,
    requests: performance.getEntriesByType("resource").filter((e) => !/^blob:/.test(e.name)).length,
    overflow: document.documentElement.scrollWidth > innerWidth,
  }) + " end");
  window.close();
});</script>"""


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


def test_the_printed_command_repeats_the_settings(page):
    command = shlex.split(
        html.unescape(re.search('class="code">(.*?)<', page.read_text("utf-8"))[1])
    )
    flags = dict(zip(command[5::2], command[6::2], strict=False))
    assert command[:2] == ["popdask", "run"] and "--shuffle-locations" in command
    assert flags["-k"] == "1,2,3,4" and flags["--sweeps"] == "1000" and flags["--seed"] == "1"


def test_imported_results_say_what_is_unavailable_and_text_stays_text(awkward, cli, tmp_path):
    cli("report", awkward.path, cwd=tmp_path)
    text = (tmp_path / "a b.html").read_text("utf-8")
    assert "intervals are unavailable" in text
    assert "&lt;script&gt;alert(1)" in text
    assert text.count("<script") == 1
    assert "<script" not in awkward.sel()._repr_html_() + awkward._repr_html_()


def test_in_a_browser_with_no_network(page, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    probed = tmp_path / "probed.html"
    probed.write_text(page.read_text("utf-8").replace("</body>", PROBE + "</body>"), "utf-8")
    command = [
        browser, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}",
        "--enable-logging=stderr", "--window-size=1200,900",
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0), probed.as_uri(),
    ]  # fmt: skip
    log = subprocess.run(command, capture_output=True, text=True, timeout=120).stderr
    (message,) = (line for line in log.splitlines() if ":CONSOLE" in line)
    found = json.loads(re.search("probe (.*) end", message)[1])
    assert found["column"] == sorted(found["column"]) and len(found["column"]) == 3
    assert (found["csv"], found["png"]) == (47, "image/png") and found["svg"] > 1000
    assert (found["requests"], found["overflow"]) == (0, False)


@pytest.mark.slow
def test_from_a_raw_file_to_a_report_in_one_command(public_data, cli, tmp_path):
    done = cli(
        "run", public_data / "corpus/nancycats.str", "-o", "cats.zarr", "-k", "1-3", "--seed", 1,
        "--burnin", 20, "--sweeps", 100, "--workers", 1, "--report", "cats.html", cwd=tmp_path,
    )  # fmt: skip
    text = (tmp_path / "cats.html").read_text("utf-8")
    assert "237 individuals from 17 sampling locations" in text
    assert "too short" in done.stdout and "too short" in text
