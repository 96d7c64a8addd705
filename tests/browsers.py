"""Fixtures for the pages' tests."""

from pathlib import Path

import pytest
from playwright.sync_api import Error, sync_playwright

from tests import programs

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            launched = playwright.chromium.launch(executable_path=programs.found("Chromium"), args=QUIET)
        except Error:
            programs.lacking("Chromium")
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a file or a server's page, and fails the test if it has an error or asks anything elsewhere."""
    contexts = {}
    problems = []

    def open_page(name, width=1100, person="the first"):
        if person not in contexts:
            contexts[person] = browser.new_context(
                has_touch=width < 500, timezone_id="Asia/Tokyo", locale="en-GB", ignore_https_errors=True
            )
        page = contexts[person].new_page()
        address = name if name.startswith("http") else Path(name).resolve().as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: problems.append(error))
        page.on(
            "console",
            lambda message: "Failed to load resource" in message.text or problems.append(message.text),
        )
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.goto(address)
        return page

    yield open_page
    for context in contexts.values():
        context.close()
    assert problems == []
