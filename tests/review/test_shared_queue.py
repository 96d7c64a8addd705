"""The served queue: who gets in, and two real browsers on it."""

import contextlib
import itertools
import sqlite3
import threading

import pytest
import requests
from playwright.sync_api import expect

from modeling_mil.review.db import erasure
from modeling_mil.review.db.database import Database
from modeling_mil.review.db.labels import events
from tests.review.db.queues import drawn, listed, post, said, shown
from tests.review.test_second_day import serious_faults

KEYS = {"MIL_API_KEY": "for-the-api", "MIL_REVIEW_KEY": "for-reviewers"}
BEARER = {"Authorization": "Bearer for-the-api"}
ANN = {"name": "ann", "key": "for-reviewers"}


@pytest.fixture
def server(start_server, small_starter):
    server = start_server("--model", small_starter, "--queue", "queue.db", **KEYS)
    yield server
    assert "Traceback" not in server.stop()


@pytest.fixture
def database(server):
    return Database("queue.db")


def signed_in(visit, url, name, key=KEYS["MIL_REVIEW_KEY"], width=1100):
    """By keyboard alone."""
    page = visit(f"{url}/review", width, person=name)
    expect(page.locator("#reviewer")).to_be_focused()
    page.keyboard.type(name)
    page.keyboard.press("Tab")
    page.keyboard.insert_text(key)
    page.keyboard.press("Enter")
    expect(page.locator("#me")).to_have_text(name)
    return page


def test_only_a_signed_in_reviewer_on_our_own_page_gets_in(server, database):
    post(database, "a", said("you clown"))
    decision = {"token": "t", "message": 1, "changes": 0, "label": 1}
    assert server.post("/review/conversations", {}, headers=BEARER).status_code == 401
    cookie = server.post("/review/sign-in", ANN).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert (
        server.post("/review/decide", decision, headers={"Origin": "http://localhost:1"}).status_code == 403
    )
    assert server.post("/review/decide", decision | {"message": 9}).status_code == 404
    assert server.post("/review/decide", decision, headers={"Origin": server.url}).json()["confirmed"] == 1
    assert server.post("/review/decide", decision | {"token": "stale", "label": 0}).status_code == 409
    server.post("/review/sign-out", {})
    assert server.post("/review/decide", decision).status_code == 401
    tries = [ANN | {"key": KEYS["MIL_API_KEY"]}] * 5 + [ANN, ANN | {"name": "bo"}]
    assert [server.post("/review/sign-in", body).status_code for body in tries] == [403] * 5 + [429, 200]

    body = {"conversations": [{"id": "b", "texts": ["you clown"]}], "queue": True}
    with contextlib.closing(sqlite3.connect("queue.db")) as analyst:
        analyst.executescript("BEGIN; SELECT * FROM messages")
        reply = server.post("/v1/predict", body, headers=BEARER).json()
    assert reply["predictions"][0]["flagged"] and not reply["queued"]


def test_a_killed_server_loses_no_decision_that_it_acknowledged(server, database):
    post(database, "a", *(said(f"clown {number}") for number in range(2000)))
    server.post("/review/sign-in", ANN)
    acknowledged = 0
    with contextlib.suppress(requests.RequestException):
        for number in itertools.count(1):
            if number == 20:
                threading.Timer(0.05, server.process.kill).start()
            body = {"token": str(number), "message": number, "changes": 0, "label": 1}
            server.post("/review/decide", body).raise_for_status()
            acknowledged += 1
    assert 19 <= acknowledged <= len(events(database, 0, 2000))


def test_two_reviewers_work_to_the_end_and_neither_replaces_a_decision(mil, server, database, visit):
    for number in range(5):
        post(
            database,
            f"t{number}",
            *(said(f"<img src=x> {place}", 0.9 - number / 20) for place in range(2)),
        )
    keys = {
        name: mil("reviewers", "add", name, *flags, "--queue", "queue.db").out.strip()
        for name, flags in (("<b>ann</b>", ["--lead"]), ("bo", []))
    }
    ann, bo = (
        signed_in(visit, server.url, name, key, width)
        for (name, key), width in zip(keys.items(), (1100, 360), strict=True)
    )
    expect(bo.locator(".claim").first).to_have_text("<b>ann</b> is reviewing this")
    assert serious_faults(ann) == serious_faults(bo) == []
    for _ in range(14):
        for page, key in ((ann, "c"), (bo, "d")):
            page.keyboard.press(key)
            page.wait_for_timeout(60)
    for page in (ann, bo):
        expect(page.locator("#done")).to_contain_text("The queue is done", timeout=10_000)
    log = events(database, 0, 99)
    assert len(log) == 10 and {(event["reviewer"], event["label"]) for event in log} == {
        ("<b>ann</b>", 1),
        ("bo", 0),
    }

    for page, others in ((ann, "Dismissed"), (bo, "Confirmed")):
        page.locator(".message", has_text=others).first.locator(".text").click()
    expect(bo.get_by_role("button", name="Overrule")).to_have_count(0)
    with ann.expect_response("**/decide"):
        ann.get_by_role("button", name="Overrule").first.click()
    assert [event["action"] for event in events(database, 10, 9)] == ["overrule"]
    stored = [
        f"{'Confirmed' if label else 'Dismissed'} by {by}" for label, by in shown(database, "label", "by")
    ]
    for page in (ann, bo):
        expect(page.locator(".status")).to_contain_text(stored)


def test_the_page_keeps_up_and_a_failed_save_is_kept(server, database, visit):
    post(database, "a", said("you clown", author="cy"))
    post(database, "b", said("you fool", 0.8, author="quentin"))
    page = signed_in(visit, server.url, "ann")
    expect(page.locator(".name")).to_have_text(["a", "b"])
    post(database, "c", said("run", 0.99))
    erasure.erase_authors(database, ["quentin"])
    expect(page.locator(".text")).to_have_text(["you clown", "(erased)", "run"])
    expect(page.locator(".card:has(.current) .name")).to_have_text("a")
    page.route("**/decide", lambda route: route.abort())
    page.keyboard.press("c")
    expect(page.locator("#unsaved")).to_contain_text("Not saved")
    assert "a" in listed(database, "open")
    page.unroute("**/decide")
    expect(page.locator("#unsaved")).to_be_hidden()
    assert listed(database, "open") == ["c"]
    page.keyboard.press("u")
    expect(page.locator("#progress")).to_contain_text("2 conversations left")


def test_flags_reports_and_the_sample_are_worked_at_once_with_no_refusal(server, database, visit):
    for number in range(6):
        post(database, f"t{number}", said("you clown", 0.9 - number / 20), said("gg", 0.1), sampled=drawn(0))
        post(
            database,
            f"t{number}",
            said("you clown", 0.9 - number / 20),
            said("gg", 0.1),
            reason="",
            reported=1,
        )
    pages = [signed_in(visit, server.url, name) for name in ("ann", "bo")]
    pages[1].locator("#view").select_option("sample")
    replies = []
    for page in pages:
        page.on("response", lambda reply: reply.url.endswith("/decide") and replies.append(reply.status))
    for _ in range(200):
        if listed(database, "open") == listed(database, "open", view="sample") == []:
            break
        for page in pages:
            page.wait_for_timeout(100)
            page.keyboard.press("c")
    assert set(replies) == {200} and listed(database, "open") == listed(database, "open", view="sample") == []


def test_a_severe_arrival_is_next_and_a_removed_reviewer_loses_the_page(mil, server, database, visit):
    for number in range(3):
        post(database, f"t{number}", said("you clown"))
    key = mil("reviewers", "add", "ann", "--queue", "queue.db").out.strip()
    page = visit(f"{server.url}/review")
    page.locator("#key").fill(f"{key} ")
    page.keyboard.press("Enter")
    expect(page.locator(".current")).to_have_count(1)
    post(database, "grave", said("run", 0.6, category_flags=["severe"]))
    expect(page.locator(".name")).to_have_text(["t2", "grave", "t1", "t0"])
    page.keyboard.press("c")
    expect(page.locator(".grave .current .status")).to_have_text("⚠ Severe")
    assert page.request.post(f"{server.url}/review/overview", data={}).status == 403
    mil("reviewers", "remove", "ann", "--queue", "queue.db")
    expect(page.locator(".card")).to_have_count(0)


def test_an_erased_text_leaves_all_of_an_open_page(server, database, visit):
    for number in range(130):
        post(database, f"t{number}", said(f"text {number}.", 0.9 - number / 1000, author=f"u{number}"))
    page = signed_in(visit, server.url, "ann")
    for shown_so_far in (30, 60, 90, 120):
        expect(page.locator(".card")).to_have_count(shown_so_far)
        page.locator("#more").click()
    expect(page.get_by_text("text 125.")).to_have_count(1)
    erasure.erase_authors(database, ["u125"])
    expect(page.get_by_text("text 125.")).to_have_count(0)
