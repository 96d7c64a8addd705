"""Alerts, the webhook, and the flags that make a service safe to reach."""

import base64
import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

import modeling_mil
from modeling_mil.errors import InputError
from modeling_mil.review.db.database import Database
from modeling_mil.review.db.decisions import Reviewer
from modeling_mil.review.db.deliveries import Deliveries
from modeling_mil.review.db.tables import now
from modeling_mil.serve import alerts
from modeling_mil.serve.last_policy import LastPolicy
from modeling_mil.serve.service import Options, Service
from modeling_mil.serve.webhook import Sender, signer
from tests.review.db.queues import post, said
from tests.serve.test_loop import SECRET, wait_until


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.calls.append((self.path, self.headers, body))
        self.send_response(503 if "down" in self.path else 200)
        self.send_header("Retry-After", "300")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.calls = []
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_each_chat_is_told_once_and_only_of_what_is_flagged(receiver, small_starter, monkeypatch):
    monkeypatch.setattr(alerts, "SECONDS_APART", 0)
    chats = [f"http://{receiver.host}/{path}" for path in ("hooks/abc?token=sesame", "down")]
    service = Service(lambda: modeling_mil.load(small_starter), Options(alerts=chats, shared_folder="."))
    grave = said("run", category_flags=["severe"])
    for alert in service.alerts:
        alert.observe([{"instances": [grave, grave | {"flagged": False}]}])
        alert.start()
    wait_until(lambda: len(receiver.calls) >= 4)
    for alert in service.alerts:
        alert.stopping.set()
        alert.join()
    [(path, _, body)] = [call for call in receiver.calls if call[0] != "/down"]
    assert path == "/hooks/abc?token=sesame" and body["text"].startswith("1 severe message arrived.")


def sent(receiver, address):
    database = Database("queue.db")
    sender = Sender(database, address, SECRET)
    post(database, "a", said("you clown"))
    Reviewer(database, "ann").decide("t", 1, 0, 1)
    sender.start()
    wait_until(lambda: receiver.calls)
    sender.stopping.set()
    sender.join()
    return receiver.calls[0]


def test_the_webhook_takes_a_password_and_a_proxy(receiver, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", f"http://{receiver.host}")
    path, headers, _ = sent(receiver, "http://ann:sesame@127.0.0.1:9/hook")
    assert path == "http://127.0.0.1:9/hook"
    assert headers["authorization"] == f"Basic {base64.b64encode(b'ann:sesame').decode()}"


def test_every_sender_keeps_to_retry_after(receiver, monkeypatch):
    sent(receiver, address := f"http://{receiver.host}/down")
    other = Deliveries(Database("queue.db"), address)
    for seconds, turn in ((280, None), (301, 0)):
        later = now() + timedelta(seconds=seconds)
        monkeypatch.setattr("modeling_mil.review.db.deliveries.now", lambda later=later: later)
        assert other.turn() == turn


def test_a_short_secret_is_refused():
    with pytest.raises(InputError, match="24 bytes"):
        signer("whsec_" + base64.b64encode(b"twelve bytes").decode())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--public_url", "https://example.com/mil"], "--no_key"),
        (["--trusted_proxy", "nginx"], "such as 10.0.0.5"),
        (["--queue_all"], "Give both"),
    ],
)
def test_what_would_be_open_or_ignored_is_refused(mil, flags, words):
    assert words in mil("serve", *flags, code=2).err


@pytest.mark.parametrize("broken", ["always_flag = [", ""])
def test_the_last_good_policy_holds_for_a_reload_and_for_a_new_worker(small_starter, broken):
    def worker():
        return LastPolicy(lambda policy: modeling_mil.load(small_starter, policy=policy), "own.toml", ".")

    Path("own.toml").write_text('always_flag = ["shot"]', encoding="utf-8")
    first = worker()
    first.scorer()
    Path("own.toml").write_text(broken, encoding="utf-8")
    with pytest.raises(InputError):
        first.scorer()
    assert worker().scorer().score("nice shot")["flagged"]


@pytest.mark.parametrize(
    ("given", "trusted"), [("*", "8.8.8.8"), ("10.0.0.5/24", "10.0.0.77"), ("10.0.0.5", "10.0.0.5")]
)
def test_a_trusted_proxy_is_trusted(mil, small_starter, monkeypatch, given, trusted):
    configs = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: configs.append(server.config))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("modeling_mil.serve.server.tune_threads", lambda: None)
    mil("serve", "--model", small_starter, "--port", 0, "--trusted_proxy", given)
    hosts = ProxyHeadersMiddleware(None, configs[0].forwarded_allow_ips).trusted_hosts
    assert trusted in hosts and ("192.0.2.1" in hosts) == (given == "*")
