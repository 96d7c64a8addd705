import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import sqlalchemy as sa

from modeling_mil.review.db.database import Database
from modeling_mil.review.db.tables import messages
from tests.review.test_shared_queue import BEARER, KEYS
from tests.serve.test_loop import wait_until

MESSAGES = 10_000
AT_ONCE = 10


@pytest.mark.slow
def test_what_was_answered_as_queued_outlives_a_killed_service_and_a_restart(
    postgresql, start_server, small_starter
):
    queue = postgresql.new_database()
    queued = []
    retried = []
    servers = [start_server("--model", small_starter, "--queue", queue, **KEYS) for _ in range(2)]

    def send(first):
        ids = [str(number) for number in range(first, first + AT_ONCE)]
        bags = [
            {"id": f"c{int(listed) % 997}", "texts": ["you clown"], "instance_ids": [listed]}
            for listed in ids
        ]
        for attempt in itertools.count(first // AT_ONCE):
            try:
                with requests.Session() as session:
                    session.trust_env = False
                    address = f"{servers[attempt % 2].url}/v1/predict"
                    reply = session.post(address, json={"conversations": bags, "queue": True}, headers=BEARER)
                if reply.json()["queued"]:
                    return queued.extend(ids)
                retried.append(first)
                time.sleep(0.1)
            except requests.RequestException:
                continue

    with ThreadPoolExecutor(8) as pool:
        sending = pool.map(send, range(0, MESSAGES, AT_ONCE))
        wait_until(lambda: len(queued) > MESSAGES / 3)
        servers[0].process.kill()
        wait_until(lambda: len(queued) > 2 * MESSAGES / 3)
        postgresql.control("restart", "-m", "immediate")
        list(sending)
    with Database(queue).reading() as connection:
        stored = connection.scalars(sa.select(messages.c.id)).all()
    assert sorted(stored) == sorted(queued) and len(stored) == MESSAGES and retried
    assert "Traceback" not in servers[1].stop()
