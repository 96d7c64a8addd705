"""From a user's report to the platform's own server, and on to a new model."""

import base64
import json
import random
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from tests.review.test_shared_queue import ANN, BEARER, KEYS

SECRET = "whsec_" + base64.b64encode(b"a secret of thirty-two bytes....").decode()
THREAT = "I will find where you live and kill you and your family"


class Receiver(BaseHTTPRequestHandler):
    """It fails at random, also after it has taken an event."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        status = 200
        if self.path == "/alert":
            self.server.alerts.append(json.loads(body))
        else:
            event = Webhook(SECRET).verify(body, dict(self.headers))
            status = self.server.chance.choice([200, 200, 200, 500, 503])
            if status != 503:
                self.server.events.append((self.headers["webhook-id"], event["data"]))
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.events = []
        server.alerts = []
        server.chance = random.Random(1)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_whole_loop(mil, start_server, receiver):
    flags = ["--queue", "queue.db", "--sample_share", 1, "--webhook", f"{receiver.url}/hook"]
    environment = KEYS | {"MIL_WEBHOOK_SECRET": SECRET, "no_proxy": "127.0.0.1"}
    server = start_server(*flags, "--alert", f"{receiver.url}/alert", **environment)
    texts = ["good game", "see you tomorrow", "you are a useless idiot", THREAT, THREAT + "!"]
    live = [
        {"id": f"c{n}", "texts": [text], "instance_ids": [f"m{n}"], "instance_authors": ["zed"]}
        for n, text in enumerate(texts)
    ]
    assert server.post("/v1/predict", {"conversations": live, "queue": True}, headers=BEARER).json()["queued"]
    reported = {
        "id": "r",
        "texts": ["hello", "you are a stupid moron", "bye"],
        "instance_ids": ["a", "b", "c"],
    }
    marked = [
        server.post(
            "/v1/reports", {"conversation": reported, "reason": "insult"} | more, headers=BEARER
        ).json()["marked"]
        for more in ({}, {"message_id": "c"})
    ]
    assert [message["message_id"] for message in marked] == ["b", "c"]
    wait_until(lambda: receiver.alerts)
    assert [alert["message"] for alert in receiver.alerts] == [
        f"2 severe messages arrived. {server.url}/review"
    ]

    server.post("/review/sign-in", ANN)
    cards = [
        card
        for view in ("sample", "reports")
        for card in server.post("/review/conversations", {"view": view}).json()["bags"]
    ]
    waiting = [message for card in cards for message in card["instances"] if message["marked"]]
    for other in waiting:
        label = int(other["id"] in ("m2", "m3", "m4", "b"))
        assert server.post(
            "/review/decide", {"token": other["id"], "message": other["number"], "changes": 0, "label": label}
        ).ok
    assert server.post("/review/decide", {"token": "undo", "message": other["number"], "changes": 1}).ok
    wait_until(lambda: receiver.events)
    server.process.kill()
    server = start_server(*flags, **environment)
    feed = server.session.get(f"{server.url}/v1/decisions", headers=BEARER).json()
    assert [(decision["message_id"], decision["action"]) for decision in feed["decisions"]] == [
        *((message["id"], "decide") for message in waiting),
        ("c", "undo"),
    ]
    wait_until(lambda: dict(receiver.events) == {decision["id"]: decision for decision in feed["decisions"]})
    later = server.session.get(f"{server.url}/v1/decisions", params={"after": feed["next"]}, headers=BEARER)
    assert later.json() == {"decisions": [], "next": feed["next"]}
    assert "Traceback" not in server.stop()

    assert "Prevalence: 60%" in mil("audit", "queue.db", "--since", "2026-01-01").out
    assert (
        "from 1 reported conversations" in mil("adapt", "--decisions", "queue.db", "--output_dir", "new").err
    )
