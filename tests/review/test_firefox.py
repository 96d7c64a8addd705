"""The single-file page's two days, in Firefox. Playwright drives only its own build, so Marionette does."""

from pathlib import Path

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

from tests import programs, toys
from tests.review.test_page import prediction


@pytest.fixture
def firefox(tmp_path):
    if not programs.found("Firefox"):
        pytest.skip("needs Firefox: run `make programs`")
    settings = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        # Whatever it asks of its makers goes to a closed port.
        "network.proxy.type": 1,
        "network.proxy.socks": "127.0.0.1",
        "network.proxy.socks_port": programs.free_port(),
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
        "network.dns.disabled": True,
    }
    browser = Marionette(
        "127.0.0.1",
        programs.free_port(),
        "fxdesktop",
        programs.found("Firefox"),
        headless=True,
        prefs=settings,
    )
    browser.start_session()
    yield browser
    browser.quit()
    browser.cleanup()


def test_decide_download_and_skip(mil, firefox):
    def open_page(predictions, *flags):
        mil("review", toys.write_jsonl("saved.jsonl", predictions), *flags)
        firefox.navigate(Path("report.html").resolve().as_uri())

    def texts(name):
        return [element.get_property("textContent") for element in firefox.find_elements(By.CLASS_NAME, name)]

    first = [prediction("done", 0.95, 0.1), prediction("half", 0.9, 0.8), prediction("grows", 0.7)]
    open_page(first)
    firefox.actions.sequence("key", "keyboard").send_keys("cdjc").perform()
    firefox.refresh()
    firefox.find_element(By.ID, "download").click()
    saved = Path("decisions.jsonl")
    Wait(firefox, 30).until(lambda _: saved.exists() and saved.stat().st_size)
    decided = [(line["bag_id"], line["label"]) for line in toys.read_jsonl(saved.read_text(encoding="utf-8"))]
    assert sorted(decided) == [("done", 1), ("grows", 1), ("half", 0)]

    firefox.execute_script("localStorage.clear()", sandbox=None)  # so that only the file can tell
    open_page([*first[:2], prediction("grows", 0.7, 0.6)], "--skip_decided", saved)
    assert texts("name") == ["half", "grows"]
    assert texts("status") == ["✕ Dismissed", "⚑ Flagged", "✓ Confirmed", "⚑ Flagged"]
