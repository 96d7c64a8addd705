import asyncio
import json
import signal
import socket
import threading
from pathlib import Path

import psutil
import pytest
from starlette.requests import Request

from modeling_mil.model.flags import Policy
from modeling_mil.serve import errors
from modeling_mil.serve.batching import Batcher
from modeling_mil.serve.errors import RequestError
from tests.serve.test_loop import wait_until
from tests.serve.test_proxy import answers as port_answers


class HeldScorer:
    """It waits to be let go before it scores a batch that holds a text starting with "hold"."""

    policy = Policy()
    scores_texts_alone = False
    batches_at_once = 1

    def __init__(self):
        self.batches = []
        self.let_go = threading.Event()
        self.batcher = Batcher(lambda predictions: None)

    def count_tokens(self, text):
        return len(text.split())

    def predict(self, bags, batch_size, highlights):
        self.batches.append([bag["texts"][0][:9] for bag in bags])
        if any(bag["texts"][0].startswith("hold") for bag in bags):
            assert self.let_go.wait(30)
        return [{"instances": [{"text": text} for text in bag["texts"]]} for bag in bags]

    def ask(self, *texts):
        return asyncio.create_task(self.batcher.predict(self, [{"id": "", "texts": texts, "context": 0}]))


def test_requests_share_a_batch_and_a_full_queue_refuses_until_it_drains():
    async def flood(scorer):
        calls = [scorer.ask(f"hold {number:04}") for number in range(2000)]
        await asyncio.sleep(0)
        scorer.let_go.set()
        return await asyncio.gather(*calls, return_exceptions=True), await scorer.ask("again")

    answers, again = asyncio.run(flood(scorer := HeldScorer()))
    served = [answer[0]["instances"][0]["text"] for answer in answers if not isinstance(answer, RequestError)]
    assert served == [f"hold {number:04}" for number in range(len(served))] and len(served) > 100
    assert {answer.status for answer in answers[len(served) :]} == {429}
    assert len(scorer.batches) < 15 and again[0]["instances"] == [{"text": "again"}]


@pytest.mark.parametrize(("onnx_threads", "at_once"), [(None, 1), (1, 1), (2, 2), (16, 2)])
def test_a_second_small_batch_starts_only_where_it_has_a_core(onnx_threads, at_once):
    async def in_turn(scorer):
        calls = []
        for number in range(4):
            calls.append(scorer.ask(f"hold {number}"))
            await asyncio.sleep(0.01)
            while len(scorer.batches) < min(len(calls), at_once):
                await asyncio.sleep(0.01)
        scorer.let_go.set()
        return [answer[0]["instances"][0]["text"] for answer in await asyncio.gather(*calls)]

    scorer = HeldScorer()
    texts = [f"hold {number}" for number in range(4)]
    scorer.batches_at_once = onnx_threads or 1
    assert asyncio.run(asyncio.wait_for(in_turn(scorer), 10)) == texts
    assert scorer.batches == [*([text] for text in texts[:at_once]), texts[at_once:]]


def test_a_huge_request_holds_up_no_small_one_and_abandoned_work_is_dropped():
    async def all_three(scorer):
        huge = scorer.ask("hold " * 6000)
        abandoned = scorer.ask("gone " * 6000)
        while not (scorer.batches and scorer.batcher.large.jobs):
            await asyncio.sleep(0.01)
        abandoned.cancel()
        await asyncio.wait_for(scorer.ask("small"), 10)
        scorer.let_go.set()
        await huge
        with pytest.raises(RequestError, match="65,536 tokens"):
            await scorer.ask(*(f"{number} " * 8000 for number in range(9)))

    asyncio.run(all_three(scorer := HeldScorer()))
    assert scorer.batches == [["hold hold"], ["small"]]


def test_a_short_text_of_many_tokens_takes_the_slow_lane():
    async def both(scorer):
        scorer.count_tokens = lambda text: 4 * text.count("😀") + 1
        emoji = scorer.ask("hold" + "😀" * 1900)
        while not scorer.batches:
            await asyncio.sleep(0.01)
        await asyncio.wait_for(scorer.ask("small"), 10)
        scorer.let_go.set()
        await emoji

    asyncio.run(both(scorer := HeldScorer()))
    assert scorer.batches[1] == ["small"]


def test_half_a_body_times_out(monkeypatch):
    parts = [{"type": "http.request", "body": b"{", "more_body": True}]

    async def receive():
        return parts.pop() if parts else await asyncio.Future()

    monkeypatch.setattr(errors, "BODY_SECONDS", 0.01)
    with pytest.raises(RequestError) as refused:
        asyncio.run(errors.parsed(Request({"type": "http", "headers": []}, receive), dict))
    assert refused.value.status == 408


@pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs POSIX signals")
def test_a_dead_worker_is_replaced_aloud_and_workers_leave_with_their_parent(start_server, small_starter):
    server = start_server("--model", small_starter, "--workers", 2)
    parent = psutil.Process(server.process.pid)
    port = int(server.url.rpartition(":")[2])
    worker = next(child for child in parent.children() if "spawn_main" in " ".join(child.cmdline()))
    worker.kill()
    server.wait_for(f"worker {worker.pid} died")
    assert server.post("/v1/predict", {"conversations": [["hi"]]}, headers={"Connection": "close"}).ok
    parent.kill()
    wait_until(lambda: not port_answers(port))
    server.stop()


@pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs POSIX signals")
def test_sigterm_finishes_what_is_in_flight(start_server):
    server = start_server()
    body = json.dumps({"conversations": [[f"message number {number}" for number in range(300)]]}).encode()
    with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as connection:
        connection.sendall(
            b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\n"
            b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
        )
        assert b"100" in connection.recv(100)
        server.process.terminate()
        connection.sendall(body)
        reply = connection.makefile("rb").read()
    assert b"200 OK" in reply and reply.count(b"message number") == 300 and server.process.wait() == 0


@pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs POSIX signals")
def test_a_reload_takes_a_new_policy_and_outlives_a_broken_one(start_server, small_starter):
    def flags():
        reply = server.post("/v1/predict", {"conversations": [["nice shot"]]})
        return reply.json()["predictions"][0]["flagged"]

    Path("policy.toml").write_text("", encoding="utf-8")
    server = start_server("--model", small_starter, "--policy", "policy.toml")
    found = []
    for policy, answer in (('always_flag = ["shot"]', "Reloaded"), ("always_flag = [", "reload failed")):
        found.append(flags())
        Path("policy.toml").write_text(policy, encoding="utf-8")
        server.process.send_signal(signal.SIGHUP)
        server.wait_for(answer)
    assert [*found, flags()] == [False, True, True]
    server.stop()
