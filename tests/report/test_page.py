import base64
import os
import shlex
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from evalscope_niah.analysis.summary import summarise
from evalscope_niah.report.page import write_page
from evalscope_niah.results.cells_file import read_cells
from tests.support.cells import make_row, make_rows, make_run, save

TEXT = "</script><!--<script>document.title='ran'</script><img src=x onerror=alert(1)> $x$ {{ 1 }} 密码"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,800"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    driver = shutil.which("chromedriver")
    if not (chromium and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('profile')}", *["--no-sandbox"] * as_root]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


def page(run, folder):
    save(run, folder)
    return write_page(run, summarise(run), folder / "page.html")


def awkward_run():
    def outcome(length, depth):
        return (
            {"status": "error", "reason": "HTTP 500"}
            if length == 10_000
            else {"score": 1, "response": f"{length}/{depth}"}
        )

    rows = make_rows(
        outcome,
        question=f"Q {TEXT}",
        expected=[f"E {TEXT}"],
        judge={"reason": f"J {TEXT}"},
        needles=[{"text": f"N {TEXT}", "before": "ahead ", "after": " behind", "found": True, "depth_percent": 1.5}],
    )
    rows[0] = rows[0].with_(response=f"R {TEXT}")
    return make_run(rows, model=f"M {TEXT}", notes=[f"W {TEXT}"], settings={"needles": [TEXT]})


def panel(browser):
    return browser.find_element("id", "cell").text


def test_the_page_names_no_address_and_no_path_of_the_machine(tmp_path):
    html = page(awkward_run(), tmp_path).read_text("utf-8")
    assert "://" not in html
    assert str(tmp_path) not in html
    assert html.index("reliable to 9,000 tokens") < html.index('class="heatmap')


@pytest.mark.browser
def test_a_click_shows_the_cell_with_all_text_as_text(browser, tmp_path):
    browser.get(page(awkward_run(), tmp_path / "it's a #1 报告").as_uri())
    browser.find_element("css selector", ".heatmap td").click()
    for text in (*(f"{letter} {TEXT}" for letter in "QERJ"), f"ahead N {TEXT} behind"):
        assert text in panel(browser)
    assert browser.title.startswith(f"M {TEXT}")
    assert browser.find_elements("tag name", "img") == []
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    browser.find_elements("css selector", ".heatmap td")[-1].click()
    assert "HTTP 500" in panel(browser)


@pytest.mark.browser
def test_the_keyboard_reaches_a_cell_whose_command_names_its_row(browser, tmp_path):
    browser.get(page(awkward_run(), tmp_path / "it's a #1 报告").as_uri())
    ActionChains(browser).send_keys(
        Keys.TAB, Keys.ENTER, Keys.UP, Keys.LEFT, Keys.RIGHT, Keys.DOWN, Keys.DOWN
    ).perform()
    assert "2000/20" in panel(browser)
    program, command, file, option, number = shlex.split(browser.find_element("css selector", "#cell code").text)
    assert (program, command, option) == ("evalscope-niah", "reconstruct", "--row")
    assert read_cells(Path(file)).rows[int(number)].response == "2000/20"


@pytest.mark.browser
def test_tasks_controls_and_printing(browser, tmp_path):
    run = make_run(
        make_rows(lambda *_: 1, response="from the needle task"),
        make_rows(
            lambda n, _: "too_long" if n > 5000 else 0, task="sum", uses_depth=False, response="from the sum task"
        ),
        [make_row(0, 0, 1, variant="control", response="from a control")],
    )
    browser.get(page(run, tmp_path).as_uri())
    assert "svg" in browser.find_element("css selector", ".too_long").value_of_css_property("background-image")
    browser.find_element("css selector", ".strip td").click()
    assert panel(browser).count("from the sum task") == 10
    assert "from the needle task" not in panel(browser)
    browser.find_elements("css selector", "details.task > summary")[1].click()
    browser.find_element("css selector", "table[data-task=sum] td").click()
    assert "from the sum task" in panel(browser)
    assert "from the needle task" not in panel(browser)
    browser.find_element("css selector", "[data-controls]").click()
    assert "from a control" in panel(browser)
    assert base64.b64decode(browser.print_page()).startswith(b"%PDF")


@pytest.mark.browser
def test_ten_thousand_cells_stay_small_and_reachable(browser, tmp_path):
    rows = make_rows(lambda n, d: {"score": 1, "response": f"{n}/{d}"}, range(1000, 101_000, 1000), range(100))
    path = page(make_run(rows), tmp_path)
    browser.get(path.as_uri())
    browser.find_element("css selector", ".heatmap tbody tr:last-child td:last-child").click()
    assert "100000/99" in panel(browser)
    assert path.stat().st_size < 2_000_000


def test_the_settings_leave_out_a_range_that_a_list_replaced(tmp_path):
    settings = {"context_lengths": [1000], "context_lengths_max": 32_000}
    settings |= {"document_depth_percents": None, "document_depth_percent_max": 100}
    html = page(make_run([make_row(1000, 0, 1)], settings=settings), tmp_path).read_text("utf-8")
    assert [name for name in settings if f"<dt>{name}</dt>" in html] == [
        "context_lengths",
        "document_depth_percent_max",
    ]


@pytest.mark.parametrize("count", [1, 2])
def test_needles_that_vary_are_listed_by_position_if_there_are_several(tmp_path, count):
    rows = make_rows(lambda n, _: {"score": 1, "needles": [{"text": str(n), "found": True}] * count})
    html = page(make_run(rows), tmp_path).read_text("utf-8")
    assert ("Recall by needle" in html) == ("Needle 2 of each cell" in html) == (count == 2)
