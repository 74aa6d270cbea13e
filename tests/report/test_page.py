import base64
import os
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from evalscope_niah.analysis.summary import summarise
from evalscope_niah.cli.main import main
from evalscope_niah.report.files import write_run_page
from evalscope_niah.store.cells_file import read_cells
from tests.support.cells import make_row, make_rows, make_run, question_run, save
from tests.support.runs import run_niah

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
    return write_run_page(run, summarise(run), folder / "page.html")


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
    assert html.index("holds to 9k tokens") < html.index('class="heatmap')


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
        make_rows(lambda n, _: "too_long" if n > 5000 else 1, response="from the needle task"),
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
    browser.find_elements("css selector", "details.part > summary")[1].click()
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


def is_in_view(browser, selector):
    script = "const box = document.querySelector(arguments[0]).getBoundingClientRect();"
    return browser.execute_script(f"{script} return box.top >= 0 && box.bottom <= innerHeight + 1", selector)


@pytest.mark.browser
def test_the_panel_opens_in_view_copies_by_keyboard_and_closes_on_escape(browser, tmp_path):
    needle = {"text": "The needle.", "before": "1\n" * 30, "after": "\n2"}
    browser.get(page(make_run(make_rows(lambda *_: 1, needles=[needle]), notes=[*"abcdefgh"]), tmp_path).as_uri())
    ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
    assert is_in_view(browser, "#cell")
    assert is_in_view(browser, "#cell mark")
    for _ in range(6):
        if browser.switch_to.active_element.text != "Copy":
            ActionChains(browser).send_keys(Keys.TAB).perform()
    ActionChains(browser).send_keys(Keys.ENTER).perform()
    assert browser.execute_script("return getSelection().toString()").startswith("evalscope-niah reconstruct")
    ActionChains(browser).send_keys(Keys.ESCAPE).perform()
    assert (panel(browser), browser.switch_to.active_element.tag_name) == ("", "td")


@pytest.mark.browser
def test_questions_are_listed_worst_first_sort_and_open_their_replies(browser, tmp_path):
    def listed():
        return [button.text for button in browser.find_elements("css selector", ".records tbody button")]

    browser.get(page(question_run(lambda item: lambda *_: item != 4, lambda _: 1), tmp_path).as_uri())
    assert listed()[0] == "Question 4?"
    assert "lost in the long context" in browser.find_element("css selector", ".records tbody tr").text
    browser.find_element("css selector", ".records tbody button").click()
    assert (panel(browser).count("reply to 4"), panel(browser).count("reply to")) == (11, 11)
    for _ in range(2):
        browser.find_element("css selector", ".records thead button").click()
    assert listed() == [f"Question {item}?" for item in range(5, -1, -1)]


@pytest.mark.browser
def test_the_map_of_tasks_leads_to_each_task(browser, tmp_path):
    browser.get(page(make_run(make_rows(lambda *_: 1), make_rows(lambda *_: 0, task="uuid")), tmp_path).as_uri())
    browser.find_element("link text", "uuid").click()
    assert is_in_view(browser, "table[data-task=uuid]")
    assert browser.find_element("css selector", "table[data-task=uuid]").is_displayed()


@pytest.mark.browser
def test_a_dark_phone(browser, tmp_path):
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    )
    try:
        browser.get(page(make_run(make_rows(lambda *_: 1, range(1000, 36_000, 1000))), tmp_path).as_uri())
        labels = [label.rect for label in browser.find_elements("css selector", "tfoot span") if label.is_displayed()]
        assert len(labels) > 8
        assert all(left["x"] + left["width"] <= right["x"] for left, right in pairwise(labels))
        assert (
            browser.find_element("tag name", "body").value_of_css_property("background-color") == "rgba(21, 24, 28, 1)"
        )
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


@pytest.mark.browser
@pytest.mark.pictures
def test_evalscopes_page_shows_the_whole_heatmap_and_links_to_ours(browser, serve, tmp_path):
    run_niah(serve(), tmp_path)
    browser.get((tmp_path / "reports" / "report.html").as_uri())
    script = """
        for (const details of document.querySelectorAll("details")) details.open = true;
        const picture = document.querySelector(".analysis-section img");
        return [picture.width, picture.parentElement.clientWidth, document.querySelector(".analysis-section a").href];
    """
    width, room, link = browser.execute_script(script)
    assert 0 < width <= room
    assert "Provided by the" in browser.page_source
    assert link == (tmp_path / "reports/simulated/needle_haystack_report.html").as_uri()


def test_an_interrupted_run_says_so_first_and_a_partly_scored_square_says_why(tmp_path):
    run = make_run(make_rows(lambda *_: 1), make_rows(lambda n, _: "pending" if n > 5000 else "error", seed=1))
    html = page(run, tmp_path).read_text("utf-8")
    assert html.index("This run was interrupted: 50 of its 200") < html.index("holds to")
    assert "1.00, without its cells that are error" in html


@pytest.mark.parametrize("task", ["needle", "multi_key"])
def test_the_page_of_a_run_shows_nothing_in_place_of_what_it_lacks(task, serve, tmp_path):
    result = run_niah(serve(lambda request: "12345"), tmp_path, {"task": task})
    assert ">None" not in (result.reports / "needle_haystack_report.html").read_text("utf-8")


def first_square(browser, result):
    browser.get((result.reports / "needle_haystack_report.html").as_uri())
    browser.find_element("css selector", ".heatmap td").click()
    return panel(browser)


@pytest.mark.browser
def test_a_call_of_the_wrong_tool_with_the_right_id_says_so(browser, tmp_path):
    call = {"id": "1", "name": "ship_order", "arguments": '{"order_id": "4471"}'}
    wrong = make_row(
        1000, 0, 0, task="tool_call", expected=["4471"], details={"tool": "cancel_order"}, tool_calls=[call]
    )
    browser.get(page(make_run([wrong]), tmp_path).as_uri())
    browser.find_element("css selector", ".heatmap td").click()
    assert 'cancel_order({"order_id": "4471"})' in panel(browser)
    assert "It calls ship_order, and not cancel_order." in panel(browser)


@pytest.mark.browser
def test_a_wrong_copy_is_a_diff_in_monospace(browser, tmp_path):
    code = "def twice(x):\n    y = x + x\n    return y"
    wrong = make_row(
        1000, 0, 0.6, task="copy_code", expected=[code], response=f"Here:\n```python\n{code.replace('+', '*')}\n```"
    )
    browser.get(page(make_run([wrong]), tmp_path).as_uri())
    browser.find_element("css selector", ".heatmap td").click()
    changes = browser.find_elements("css selector", "#cell :is(del, ins)")
    assert [line.text for line in changes] == ["-    y = x + x", "+    y = x * x"]
    assert "monospace" in changes[0].value_of_css_property("font-family")


@pytest.mark.browser
def test_a_chat_shows_its_turns_in_words_and_misses_only_the_reply_that_was_asked_for(browser, serve, tmp_path):
    shown = first_square(browser, run_niah(serve(), tmp_path, {"task": "nth_reply", "context_lengths": [2000]}))
    needles = [term.text for term in browser.find_elements("css selector", "#cell dt") if "Needle" in term.text]
    assert [sum(word in needle for needle in needles) for word in ("missed", "not asked for")] == [1, 3]
    assert not {"␞", "␟"} & set(browser.find_element("id", "cell").get_attribute("textContent") + shown)


def test_a_remark_that_points_at_the_server_comes_before_the_verdict(tmp_path):
    rows = make_rows(lambda *_: 0, task="tool_call", details={"call_as_text": True})
    html = page(make_run(rows), tmp_path).read_text("utf-8")
    assert html.index("tool-call parser") < html.index('class="headline')


def test_the_questions_table_has_the_questions_and_marks_those_set_aside(tmp_path):
    run = question_run(lambda item: lambda *_: "error" if item == 5 else 1, lambda item: item != 0)
    run.rows = [row.with_(question=f"{'Think hard. ' * 30}\nQuestion: {row.question}") for row in run.rows]
    html = page(run, tmp_path).read_text("utf-8")
    assert ">Question 3?</button>" in html
    assert html.count("<td>set aside") == 1
    assert "on the 4 of 6 questions" in html


@pytest.mark.browser
def test_the_chosen_square_of_a_tall_heatmap_stays_in_view_beside_its_cells(browser, tmp_path):
    browser.get(
        page(make_run(make_rows(lambda *_: 1, [1000, 2000], range(25), response="x\n" * 40)), tmp_path).as_uri()
    )
    browser.find_element("css selector", ".heatmap td").click()
    for _ in range(2):
        assert (is_in_view(browser, "[aria-selected]"), is_in_view(browser, "#cell")) == (True, True)
        ActionChains(browser).send_keys(Keys.DOWN * 24).perform()


@pytest.mark.browser
def test_a_comparison_of_twelve_runs_is_short_and_leads_to_a_flipped_cells_command(browser, tmp_path):
    places = [str(tmp_path / f"step-{n}") for n in range(12)]
    for n, place in enumerate(places):
        save(
            make_run(make_rows(lambda length, _, n=n: length > 1000 * n, range(1000, 31_000, 1000), [0, 50])),
            Path(place),
        )
    assert main(["compare", *places, "-o", str(tmp_path / "seen")]) == 0
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 390, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    )
    try:
        browser.get((tmp_path / "seen/needle_haystack_comparison.html").as_uri())
        assert browser.execute_script(
            "const all = document.documentElement; return [all.scrollWidth, all.scrollHeight < 6000]"
        ) == [390, True]
        browser.execute_script("document.querySelector('.scroll').scrollLeft = 500")
        link = browser.find_element("link text", "step-3")
        assert 0 <= link.rect["x"] < 50
        link.click()
        browser.find_element("css selector", "#run-3 p a").click()
        line = browser.find_element("css selector", "#flips-3-english code")
        assert line.find_element("xpath", "following-sibling::button").text == "Copy"
        assert read_cells(Path(shlex.split(line.text)[2])).rows[int(line.text.split()[-1])].score == 0
        browser.execute_script("dispatchEvent(new Event('beforeprint'))")
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
        assert browser.execute_script("return document.querySelector('.figures').getBoundingClientRect().width") < 720
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
