"""A service with --queue_all: other protocols' traffic, their feedback, and a lead's overview."""

import json
import random
from pathlib import Path

import httplib2
import pytest
from googleapiclient import discovery
from playwright.sync_api import expect

import modeling_mil
from modeling_mil.review.db.database import Database
from modeling_mil.review.db.decisions import Reviewer
from modeling_mil.review.db.labels import sampled, standing_decisions
from tests import toys
from tests.review.db.queues import cards, waiting
from tests.review.test_second_day import serious_faults
from tests.review.test_shared_queue import BEARER, KEYS, signed_in
from tests.serve.test_loop import wait_until


@pytest.fixture
def server(start_server, small_starter):
    server = start_server("--model", small_starter, "--queue", "queue.db", "--queue_all", **KEYS)
    yield server
    assert "Traceback" not in server.stop()


def test_every_protocol_fills_the_queue_and_googles_feedback_teaches(mil, server, small_starter):
    database = Database("queue.db")
    comments = discovery.build(
        "commentanalyzer",
        "v1alpha1",
        http=httplib2.Http(proxy_info=None),
        developerKey=KEYS["MIL_API_KEY"],
        discoveryServiceUrl=f"{server.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
    ).comments()
    asked = {"comment": {"text": "you fool"}, "requestedAttributes": {"TOXICITY": {}}, "doNotStore": True}
    comments.analyze(body=asked).execute()
    server.post("/v1/moderations", {"input": ["you clown", "nice shot", "you clown"]}, headers=BEARER)
    reply = server.post("/v1/predict", {"conversations": [["hi", "the clown"]]}, headers=BEARER)
    assert list(reply.json()) == ["predictions"]
    wait_until(
        lambda: (
            sorted(message["text"] for message in waiting(database)) == ["the clown", "you clown", "you fool"]
        )
    )

    rng = random.Random(0)
    texts = ["you fool", *(toys.planted_text(rng, number % 2) for number in range(60))]
    for text in texts:
        name = "DELETED" if "clown" in text else "APPROVED"
        feedback = {"comment": {"text": text}, "attributeScores": {name: {"summaryScore": {"value": 1}}}}
        comments.suggestscore(body=feedback).execute()
    assert "you fool" not in [message["text"] for message in waiting(database)]
    assert sorted(
        (decision["text"], decision["label"]) for decision in standing_decisions(database)
    ) == sorted((text, int("clown" in text)) for text in texts)
    mil("adapt", "--model", small_starter, "--decisions", "queue.db", "--output_dir", "new")
    clown, fool = modeling_mil.load("new").score_batch(["see the clown", "see the fool"])["score"]
    assert json.loads(Path("new/report_card.json").read_bytes())["changed"] and clown > fool


def test_a_lead_goes_from_an_empty_sample_to_a_threshold(server, visit):
    database = Database("queue.db")
    page = signed_in(visit, server.url, "ann")
    page.get_by_role("link", name="The overview").click()
    expect(page.locator("#sample")).to_contain_text("Sampling is off. So far 0 of 0")
    page.locator("#share").select_option("1")
    page.get_by_role("button", name="Start sampling").click()
    expect(page.locator("#sample")).to_contain_text("Sampling is on")

    rng = random.Random(0)
    texts = [*dict.fromkeys(toys.planted_text(rng, number % 3 == 0) for number in range(60))]
    server.post("/v1/moderations", {"input": texts + texts[:10]}, headers=BEARER)
    wait_until(lambda: sum(row["weight"] for row in sampled(database)) == len(texts) + 10)
    while cards(database, "open", view="sample"):
        for message in waiting(database, view="sample"):
            label = int(any(word in message["text"] for word in toys.INSULTS))
            Reviewer(database, "bo").decide(str(message["number"]), message["number"], 0, label)
    page.locator("#precision").select_option("0.9")
    expect(page.locator("#advice")).to_contain_text("Use --threshold 0.", timeout=20_000)
    expect(page.locator("#tiles")).to_contain_text("Precision100%")
    expect(page.locator("#team")).to_contain_text(f"bo{len(texts)}")
    expect(page.locator("#adapt")).to_contain_text("--decisions queue.db")
    assert page.evaluate("Chart.getChart('thresholds').data.datasets[0].data.length") > 10
    assert serious_faults(page) == []
    page.get_by_role("button", name="Stop sampling").click()
    expect(page.locator("#sample")).to_contain_text("Sampling is off")
    wait_until(
        lambda: page.request.post(page.url, data={}).json()["traffic"]["messages"][-1] == len(texts) + 10
    )
