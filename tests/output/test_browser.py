"""The report in real Chromium."""

import shutil

import pytest
from PIL import Image

from popdask.simulate import populations


@pytest.fixture(scope="module")
def report(run, tmp_path_factory):
    data = populations(individuals=96, loci=30, alleles=8, k=8, fst=0.3, admixture=0.02, seed=1)
    results = run(
        data.genotypes, k="1,7-8", model="admixture,admixture-locprior", burnin=200, sweeps=200
    )
    return results, results.report(tmp_path_factory.mktemp("report") / "report.html")


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser, report):
    page, faults = browser.new_page(permissions=["clipboard-read", "clipboard-write"]), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))
    page.goto(report[1].as_uri())
    yield page
    page.close()
    assert not faults


def test_tab_passes_through_the_whole_report(page):
    page.evaluate("addEventListener('focusin', ({ target }) => (target.dataset.seen = 1))")
    stops = page.locator("a, input, select, summary, th, button").locator("visible=true")
    for _ in range(stops.count() + page.locator(".scroll").count()):
        page.keyboard.press("Tab")
    assert stops.count() > 100 and stops.evaluate_all("all => all.every((one) => one.dataset.seen)")


def test_sorting_keeps_the_total_last(page):
    table = page.locator("#data table").first
    table.locator("th").first.press("Enter")
    table.locator("th").first.click()
    assert table.locator("td:first-child").all_inner_texts() == [*"87654321", "All together"]


def test_the_whole_report_prints_on_a4(page):
    page.evaluate(
        "addEventListener('beforeprint', () => (closed_ = "
        "document.querySelector('details:not([open])')))"
    )
    assert page.pdf(format="A4").count(b"/Type /Page\n") > 10 and page.evaluate("closed_") is None
    assert page.locator("details[open]").count() == 0
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("table").evaluate_all(
        "all => all.every((t) => t.getBoundingClientRect().right <= 701)"
    )


def test_an_individual_is_found_by_name_and_by_pointing(page, report):
    name = report[0].q().index[50]
    page.fill("nav input", name.upper())
    assert page.locator("#found td").first.inner_text() == name
    page.fill("nav input", "")
    box = page.locator('#verdict [id="bars"]').bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.52, box["y"] + 5)
    page.wait_for_selector("#tip")
    who, *lines = page.inner_text("#tip").split("\n")
    shares = report[0].q().loc[who.split(", ")[0]]
    assert f"{shares.idxmax().replace('_', ' ')}: {shares.max():.2f}" in lines


def test_one_k_is_chosen_and_saved_under_its_name(page):
    page.select_option("select", "admixture-locprior, K = 7")
    with page.expect_download() as saved:
        page.locator(".menu button:visible", has_text="PNG").click()
    assert saved.value.suggested_filename == "out-admixture-locprior-K7.png"
    assert Image.open(saved.value.path()).info["dpi"] == pytest.approx((300, 300), abs=0.01)


def test_the_methods_are_copied(page, report):
    page.locator(".copy").first.click()
    assert page.evaluate("navigator.clipboard.readText()") == report[0].methods()


def test_a_phone_has_a_menu_and_legible_figures(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("nav a").first.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("#verdict svg text").first.bounding_box()["height"] >= 9
