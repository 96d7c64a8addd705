"""Time the shared queue in headless Chromium, at 10,000 and 100,000 conversations: opening it, and a save."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from modeling_mil.review.database import Database
from modeling_mil.review.filling import add_conversations
from playwright.sync_api import sync_playwright

from modeling_mil.review.conversations import for_review

from .measuring import serving
from .review_page import predictions

KEY = "a key for the benchmark"
# From the key to the server's answer.
SAVE = """() => new Promise((done) => {
  const start = performance.now();
  new MutationObserver(() => done(performance.now() -
  start)).observe(document.getElementById("counts"), { childList: true });
  document.dispatchEvent(new KeyboardEvent("keydown", { key: "c" }));
})"""


def main() -> None:
    bags = [bag | {"instances": bag["instances"][:5], "flagged": True} for bag in predictions()]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for count in (10_000, 100_000):
            path = Path(folder, f"{count}.db")
            add_conversations(
                Database(path), (for_review(bags[n % len(bags)] | {"id": f"t{n}"}) for n in range(count))
            )
            command = [sys.executable, "-m", "modeling_mil", "serve", "--port", "0", "--queue", str(path)]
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
                f"| {count:,} | {statistics.median(opening):.2f} s | "
                f"{statistics.median(saves):.0f} ms | {max(saves):.0f} ms |"
            )


if __name__ == "__main__":
    main()
