import asyncio
import json
import socket
import threading

import pytest

from modeling_mil.serve.batching import Batcher
from modeling_mil.serve.refusals import Refusal


class HeldScorer:
    """It waits to be let go before it scores a batch that holds a text starting with "hold"."""

    def __init__(self):
        self.batches, self.let_go = [], threading.Event()

    def predict(self, bags, batch_size, highlights):
        self.batches.append(len(bags))
        if any(bag["texts"][0].startswith("hold") for bag in bags):
            assert self.let_go.wait(30)
        return [{"instances": [{"text": text} for text in bag["texts"]]} for bag in bags]


def test_requests_share_a_batch_and_a_full_queue_refuses_until_it_drains():
    async def flood():
        batcher = Batcher(scorer := HeldScorer(), lambda predictions: None)
        calls = [asyncio.create_task(batcher.score([f"hold {number}"])) for number in range(2000)]
        await asyncio.sleep(0)
        scorer.let_go.set()
        answers = await asyncio.gather(*calls, return_exceptions=True)
        return scorer.batches, answers, await batcher.score(["again"])

    batches, answers, again = asyncio.run(flood())
    served = [answer[0]["instances"][0]["text"] for answer in answers if not isinstance(answer, Refusal)]
    assert served == [f"hold {number}" for number in range(len(served))] and 100 < len(served) < 1000
    assert {answer.status for answer in answers[len(served) :]} == {429}
    assert len(batches) < 10 and again[0]["instances"] == [{"text": "again"}]


def test_a_huge_request_holds_up_no_small_one():
    async def both():
        batcher = Batcher(scorer := HeldScorer(), lambda predictions: None)
        huge = asyncio.create_task(batcher.score(["hold " * 6000] * 30))
        await asyncio.sleep(0)
        await asyncio.wait_for(batcher.score(["small"]), 10)
        was_done = huge.done()
        scorer.let_go.set()
        return was_done, len(await huge)

    assert asyncio.run(both()) == (False, 30)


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
