"""Time the shared queue and its overview in Chromium, with 100,000 conversations in each database."""

import shutil
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from typing import Any

from playwright.sync_api import sync_playwright

from modeling_mil.audit.drawing import draw
from modeling_mil.review.conversations import for_review
from modeling_mil.review.db.arrivals import Arrival
from modeling_mil.review.db.database import Database
from modeling_mil.review.db.decisions import Reviewer
from modeling_mil.review.db.ingest import add_all
from tests.databases import PostgreSQL

from .measuring import serving
from .review_page import predictions

KEY = "a key for the benchmark"
COUNT = 100_000
SAMPLED = 600
# From the key to the server's answer.
SAVE = """() => new Promise((done) => {
  const start = performance.now();
  new PerformanceObserver((found, observer) => {
    if (!found.getEntries().some((entry) => entry.name.endsWith("/decide"))) return;
    observer.disconnect();
    done(performance.now() - start);
  }).observe({ type: "resource" });
  document.dispatchEvent(new KeyboardEvent("keydown", { key: "c" }));
})"""


def add_labelled_sample(database: Database) -> None:
    """Give the queue an audit's sample with labels, so that the overview has figures to compute."""
    bags: list[Any] = [bag | {"model_policy": {"threshold": 0.5}} for bag in predictions()]
    drawn = draw(bags, SAMPLED, 0, lambda bag: partial(for_review, bag))
    add_all(
        database, (Arrival(pick.bag, sampled={pick.place: (pick.weight, pick.drawing)}) for pick in drawn)
    )
    reviewer = Reviewer(database, "bo")
    while cards := reviewer.conversations(view="sample")["bags"]:
        for number in (
            message["number"] for card in cards for message in card["instances"] if message["marked"]
        ):
            reviewer.decide(str(number), number, 0, int(number % 3 == 0))


def main() -> None:
    bags = [for_review(bag | {"instances": bag["instances"][:2], "flagged": True}) for bag in predictions()]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright, ExitStack() as stack:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        stack.callback((postgresql := PostgreSQL(is_durable=True)).stop)
        for name, path in (("SQLite", f"{folder}/queue.db"), ("PostgreSQL", postgresql.new_database())):
            arrivals = (Arrival(bags[n % len(bags)] | {"id": f"t{n}", "key": f"t{n}"}) for n in range(COUNT))
            add_all(Database(path), arrivals)
            add_labelled_sample(Database(path))
            command = [sys.executable, "-m", "modeling_mil", "serve", "--port", "0", "--queue", path]
            with serving(command, MIL_REVIEW_KEY=KEY) as (port, _):
                page = browser.new_page()
                address = f"http://127.0.0.1:{port}/review"
                page.request.post(f"{address}/sign-in", data={"name": "ann", "key": KEY})
                opening = []
                for _ in range(5):
                    start = time.perf_counter()
                    page.goto(address)
                    page.locator(".current").wait_for()
                    opening.append(time.perf_counter() - start)
                saves = [page.evaluate(SAVE) for _ in range(50)]
                overview = []
                for _ in range(5):
                    start = time.perf_counter()
                    page.goto(f"{address}/overview")
                    page.locator("#curves").wait_for()
                    overview.append(time.perf_counter() - start)
                page.close()
            print(
                f"| {name} | {statistics.median(opening):.2f} s | {statistics.median(saves):.0f} ms | "
                f"{max(saves):.0f} ms | {statistics.median(overview):.2f} s |"
            )


if __name__ == "__main__":
    main()
