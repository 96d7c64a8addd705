import contextlib
import itertools
import sqlite3
import stat
import threading
from pathlib import Path

import pytest
import requests
from modeling_mil.review.database import Database
from modeling_mil.review.deciding import Reviewer
from playwright.sync_api import expect

import modeling_mil
from modeling_mil.data.decisions import read_decisions
from modeling_mil.review import deciding, sign_in
from tests import toys
from tests.review.test_page import prediction
from tests.review.test_second_day import serious_faults

KEYS = {"MIL_API_KEY": "for-the-api", "MIL_REVIEW_KEY": "for-reviewers"}


def fill(mil, *predictions):
    return mil("review", toys.write_jsonl("saved.jsonl", predictions), "--queue", "queue.db").err


def reviewer(name="ann"):
    return Reviewer(Database(Path("queue.db")), name)


def listed(state="all", **filters):
    return [bag["id"] for bag in reviewer().conversations(state, **filters)["bags"]]


@pytest.fixture
def server(start_server):
    server = start_server("--queue", "queue.db", **KEYS)
    yield server
    assert "Traceback" not in server.stop()


def signed_in(visit, server, name, width=1100):
    """By keyboard alone."""
    page = visit(f"{server.url}/review", width, person=name)
    expect(page.locator("#reviewer")).to_be_focused()
    page.keyboard.type(name)
    page.keyboard.press("Tab")
    page.keyboard.type(KEYS["MIL_REVIEW_KEY"] + "\n")
    expect(page.locator("#me")).to_have_text(name)
    return page


def test_adding_again_merges_new_messages_and_reopens(mil):
    assert "2 joined" in fill(mil, prediction("a", 0.9, 0.1), prediction("b", 0.8), prediction("clear", 0.1))
    reviewer().decide("first", 1, 1, None)
    assert (listed("open"), listed("decided")) == (["b"], ["a"])
    assert "1 were there already" in fill(
        mil, prediction("a", 0.9, 0.1, 0.7, category_flags=["threat"], author="bo")
    )
    page = reviewer().conversations("open")
    assert [message["label"] for message in page["bags"][0]["instances"]] == [1, None, None]
    assert page["totals"] == {"open": 2, "confirmed": 1, "dismissed": 0, "agreed": 1}
    assert (
        listed(category="threat"),
        listed(author="bo"),
        listed(author="b"),
        listed(search="GE 2"),
        listed(after=1),
    ) == (["a"], ["a"], [], ["a"], ["b"])
    assert stat.S_IMODE(Path("queue.db").stat().st_mode) == 0o600


def test_the_log_only_grows_and_an_undo_brings_back_what_stood(mil):
    fill(mil, prediction("a", 0.9))
    for name, entry in [
        ("ann", ("t1", 1, 1, None)),
        ("bo", ("t2", 1, 0, None)),
        ("bo", ("t2", 1, 0, None)),
        ("bo", ("t3", 1, None, "t2")),
    ]:
        totals = reviewer(name).decide(*entry)
    assert totals == {"open": 0, "confirmed": 1, "dismissed": 0, "agreed": 1}
    with contextlib.closing(sqlite3.connect("queue.db")) as connection:
        assert connection.execute("SELECT reviewer, label FROM log").fetchall() == [
            ("ann", 1),
            ("bo", 0),
            ("bo", None),
        ]
        with pytest.raises(sqlite3.IntegrityError, match="only grows"):
            connection.execute("DELETE FROM log")


def test_claims_and_sign_ins_expire(mil, monkeypatch):
    fill(mil, prediction("a", 0.9))
    assert [reviewer(name).claim(1)["claimed_by"] for name in ("ann", "bo")] == [None, "ann"]
    monkeypatch.setattr(deciding, "CLAIM_SECONDS", -1)
    assert [reviewer(name).claim(1)["claimed_by"] for name in ("ann", "bo")] == [None, None]
    sign_ins = sign_in.SignIns(Database(Path("queue.db")), "key")
    token = sign_ins.start("key", "ann", "here")
    assert (sign_ins.reviewer(token), sign_in.SignIns(sign_ins.database, "new key").reviewer(token)) == (
        "ann",
        None,
    )
    monkeypatch.setattr(sign_in, "SIGN_IN_SECONDS", -1)
    assert sign_ins.reviewer(sign_ins.start("key", "ann", "here")) is None


def test_erased_texts_and_authors_leave_the_disk_and_stay_away(mil):
    secret = prediction("quentin", 0.9, text="xylophone " * 900, author="quentin")
    saved = [
        secret,
        prediction("b", 0.9, text="xylophone", author="quentin"),
        prediction("c", 0.8, text="marimba", author="bo"),
    ]
    fill(mil, *saved)
    assert "2 messages" in mil("review", "--queue", "queue.db", "--forget_author", "quentin").err
    fill(mil, *saved[1:])
    stored = b"".join(path.read_bytes() for path in Path().glob("*queue.db*"))
    assert [word in stored for word in (b"xylophone", b"quentin", b"marimba")] == [False, False, True]
    mil("review", "--queue", "queue.db", "--keep_days", 1)
    assert listed("open") == ["c"]
    mil("review", "--queue", "queue.db", "--keep_days", 0)
    assert b"marimba" not in Path("queue.db").read_bytes() and listed("open") == []


def test_other_files_and_later_queues_are_left_as_they_are(mil):
    fill(mil, prediction("a", 0.9))
    for name, change in (("queue.db", "PRAGMA user_version = 2"), ("other.db", "CREATE TABLE theirs (a)")):
        with contextlib.closing(sqlite3.connect(name)) as connection:
            connection.execute(change)
    for name, words in (
        ("queue.db", "later release"),
        ("other.db", "not a queue"),
        ("saved.jsonl", "not a queue"),
    ):
        before = Path(name).read_bytes()
        assert (
            words in mil("review", "saved.jsonl", "--queue", name, code=2).err
            and Path(name).read_bytes() == before
        )


def test_live_traffic_joins_the_queue_and_its_decisions_teach(mil, server, train_command):
    bearer = {"Authorization": "Bearer for-the-api"}
    texts = [f"the moron of the north is card {number}" for number in range(12)]
    bags = [{"id": f"live{number}", "texts": [text]} for number, text in enumerate([*texts, "good morning"])]
    assert (
        server.post("/v1/predict", {"conversations": [texts], "queue": True}, headers=bearer).status_code
        == 400
    )
    assert server.post("/v1/predict", {"conversations": bags, "queue": True}, headers=bearer).ok
    assert len(listed("open")) == 12
    for number in range(1, 13):
        reviewer().decide(f"t{number}", number, 0, None)
    mil("adapt", "--decisions", "queue.db", "--output_dir", "adapted")
    assert not modeling_mil.load("adapted").score(texts[0])["flagged"]
    assert "Decisions: 12 used" in mil(*train_command, "--decisions", "queue.db", "--max_steps", 1).err


def test_only_a_signed_in_reviewer_on_our_own_page_gets_in(mil, server):
    fill(mil, prediction("a", 0.9))
    decision, good = {"token": "t", "message": 1, "label": 1}, {"name": "ann", "key": KEYS["MIL_REVIEW_KEY"]}
    assert (
        server.post("/review/conversations", {}, headers={"Authorization": "Bearer for-the-api"}).status_code
        == 401
    )
    cookie = server.post("/review/sign-in", good).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert (
        server.post("/review/decide", decision, headers={"Origin": "http://localhost:1"}).status_code == 403
    )
    assert server.post("/review/decide", decision | {"message": 9}).status_code == 404
    assert server.post("/review/decide", decision, headers={"Origin": server.url}).json()["confirmed"] == 1
    server.post("/review/sign-out", {})
    assert server.post("/review/decide", decision).status_code == 401
    tries = [good | {"key": KEYS["MIL_API_KEY"]}] * 5 + [good]
    assert [server.post("/review/sign-in", body).status_code for body in tries] == [403] * 5 + [429]


def test_a_killed_server_loses_no_decision_that_it_acknowledged(mil, server):
    fill(mil, *(prediction(f"t{n}", 0.9) for n in range(1, 2000)))
    server.post("/review/sign-in", {"name": "ann", "key": KEYS["MIL_REVIEW_KEY"]})
    acknowledged = set()
    with contextlib.suppress(requests.RequestException):
        for number in itertools.count(1):
            if number == 20:
                threading.Timer(0.05, server.process.kill).start()
            server.post(
                "/review/decide", {"token": str(number), "message": number, "label": 1}
            ).raise_for_status()
            acknowledged.add(f"t{number}")
    assert len(acknowledged) >= 19 and acknowledged <= {
        bag_id for bag_id, _ in read_decisions(["queue.db"]).entries
    }


def test_two_reviewers_share_the_work_and_a_failed_save_is_kept(mil, server, visit):
    fill(
        mil,
        *(
            prediction(name, score, text="<img src=x>")
            for name, score in zip("abcd", (0.9, 0.8, 0.7, 0.6), strict=True)
        ),
    )
    desk = signed_in(visit, server, "<b>ann</b>")
    expect(desk.locator(".card:has(.current) .name")).to_have_text("a")
    with desk.expect_response("**/claim"):
        desk.keyboard.press("j")
    phone = signed_in(visit, server, "bo", width=360)
    expect(phone.locator(".claim").nth(1)).to_have_text("<b>ann</b> is reviewing this")
    with phone.expect_response("**/claim"):
        phone.get_by_role("button", name="Dismiss").tap()
    expect(phone.locator(".card:has(.current) .name")).to_have_text("c")
    desk.keyboard.press("c")
    expect(desk.locator(".card:has(.current) .name")).to_have_text("d")
    expect(desk.locator("#progress")).to_have_text(
        "2 left to decide · reviewers agree with the model 50% of the time"
    )
    assert serious_faults(desk) == serious_faults(phone) == []
    assert desk.locator("meta[http-equiv]").get_attribute("content").endswith("; connect-src 'self'")

    desk.route("**/decide", lambda route: route.abort())
    desk.keyboard.press("c")
    expect(desk.locator("#unsaved")).to_contain_text("Not saved")
    assert "d" in listed("open")
    desk.unroute("**/decide")
    desk.get_by_role("button", name="Try again").click()
    expect(desk.locator("#unsaved")).to_be_hidden()
    assert listed("open") == ["c"]
    desk.keyboard.press("u")
    expect(desk.locator("#progress")).to_contain_text("2 left")
    phone.locator("#state").select_option("decided")
    expect(phone.locator(".status")).to_have_text(
        ["✕ Dismissed by bo 0.90", "✓ Confirmed by <b>ann</b> 0.80"]
    )
