"""Time a review page of 5,000 conversations in headless Chromium: opening it, and a key."""

import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from modeling_mil import read_bags
from modeling_mil.review.conversations import QueueOptions, Skipping
from modeling_mil.review.pages import write_queue_page
from modeling_mil.sample import SAMPLE

CONVERSATIONS = 5000
MESSAGES = 20
ROUNDS = 5
# Until the frame after the key has been drawn.
KEY = """async () => {
  const start = performance.now();
  document.dispatchEvent(new KeyboardEvent("keydown", { key: "c" }));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""


def predictions() -> list[Any]:
    """Make up the predictions that fill the page."""
    rng = random.Random(0)
    texts = [text for bag in read_bags(SAMPLE / "train.jsonl") for text in bag["texts"]]
    bags = []
    for number in range(CONVERSATIONS):
        scores = [rng.random() ** 8 for _ in range(MESSAGES)]
        instances = [{"text": rng.choice(texts), "score": s, "flagged": s > 0.5} for s in scores]
        bags.append(
            {"id": f"t{number}", "score": max(scores), "flagged": max(scores) > 0.5, "instances": instances}
        )
    return bags


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "report.html")
        skipping = Skipping(QueueOptions())
        write_queue_page(skipping.for_review(predictions()), path, CONVERSATIONS, skipping)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        opening = []
        keys = []
        for _ in range(ROUNDS):
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(path.as_uri())
            page.locator(".current").wait_for()
            opening.append(time.perf_counter() - start)
            keys += [page.evaluate(KEY) for _ in range(10)]
            page.close()
    print(f"opens in {statistics.median(opening):.2f} s (median; at most {max(opening):.2f})")
    print(f"a key takes {statistics.median(keys):.0f} ms (median; at most {max(keys):.0f})")


if __name__ == "__main__":
    main()
