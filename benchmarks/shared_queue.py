"""Time opening the shared queue in Chromium, and a save, with 100,000 conversations in each database."""

import shutil
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack

from playwright.sync_api import sync_playwright

from modeling_mil.review.conversations import for_review
from modeling_mil.store.database import Database
from modeling_mil.store.filling import Arrival, add_all
from tests.databases import PostgreSQL

from .measuring import serving
from .review_page import predictions

KEY, COUNT = "a key for the benchmark", 100_000
# From the key to the server's answer.
SAVE = """() => new Promise((done) => {
  const start = performance.now();
  new PerformanceObserver((found, observer) => {
    if (!found.getEntries().some((own) => own.name.endsWith("/decide"))) return;
    observer.disconnect();
    done(performance.now() - start);
  }).observe({ type: "resource" });
  document.dispatchEvent(new KeyboardEvent("keydown", { key: "c" }));
})"""


def main() -> None:
    bags = [for_review(bag | {"instances": bag["instances"][:2], "flagged": True}) for bag in predictions()]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright, ExitStack() as stack:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        stack.callback((postgresql := PostgreSQL(is_durable=True)).stop)
        for name, path in (("SQLite", f"{folder}/queue.db"), ("PostgreSQL", postgresql.new_database())):
            arrivals = (Arrival(bags[n % len(bags)] | {"id": f"t{n}", "key": f"t{n}"}) for n in range(COUNT))
            add_all(Database(path), arrivals)
            command = [sys.executable, "-m", "modeling_mil", "serve", "--port", "0", "--queue", path]
            with serving(command, MIL_REVIEW_KEY=KEY) as (port, _):
                page, address = browser.new_page(), f"http://127.0.0.1:{port}/review"
                page.request.post(f"{address}/sign-in", data={"name": "ann", "key": KEY})
                opening = []
                for _ in range(5):
                    start = time.perf_counter()
                    page.goto(address)
                    page.locator(".current").wait_for()
                    opening.append(time.perf_counter() - start)
                saves = [page.evaluate(SAVE) for _ in range(50)]
                page.close()
            print(
                f"| {name} | {statistics.median(opening):.2f} s | "
                f"{statistics.median(saves):.0f} ms | {max(saves):.0f} ms |"
            )


if __name__ == "__main__":
    main()
