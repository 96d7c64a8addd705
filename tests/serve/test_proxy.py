"""A real nginx with the manual's configuration: TLS, another port, and a prefix."""

import json
import re
import socket
import ssl
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import httplib2
import openai
import pytest
from googleapiclient import discovery
from playwright.sync_api import expect

from modeling_mil.review.db.database import Database
from tests import programs, toys
from tests.review.db.queues import listed, post, said
from tests.review.test_shared_queue import KEYS, signed_in
from tests.serve.test_loop import wait_until


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def url(start_server, small_starter, tmp_path):
    if not programs.found("nginx"):
        programs.lacking("nginx")
    url = f"https://localhost:{(port := programs.free_port())}/mil"
    server = start_server("--model", small_starter, "--queue", "queue.db", "--public_url", url, **KEYS)
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout mil.key -out mil.crt"
    subprocess.run(
        [*request.split(), "-addext", "subjectAltName=DNS:localhost"], check=True, capture_output=True
    )
    [site] = re.findall(r"```nginx\n(.*?)```", (toys.ROOT / "docs/serve.md").read_text("utf-8"), re.DOTALL)
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace("/etc/ssl", str(tmp_path))
    site = site.replace("http://127.0.0.1:8000", server.url)
    folders = "".join(
        f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    settings = f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ {folders} {site} }}"
    Path("nginx.conf").write_text(settings, encoding="utf-8")
    with subprocess.Popen([programs.found("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
        wait_until(lambda: answers(port) or nginx.poll() is not None)
        yield url
        nginx.terminate()
    assert "Traceback" not in server.stop()


def test_a_browser_and_both_clients_work_through_it_also_after_a_pause(url, visit):
    google = discovery.build(
        "commentanalyzer",
        "v1alpha1",
        http=httplib2.Http(proxy_info=None, ca_certs="mil.crt"),
        developerKey=KEYS["MIL_API_KEY"],
        discoveryServiceUrl=f"{url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
        cache_discovery=False,
    )
    http = openai.DefaultHttpxClient(trust_env=False, verify=ssl.create_default_context(cafile="mil.crt"))
    client = openai.OpenAI(base_url=f"{url}/v1", api_key=KEYS["MIL_API_KEY"], max_retries=0, http_client=http)

    def both_flag():
        body = {"comment": {"text": "you clown"}, "requestedAttributes": {"TOXICITY": {}}}
        score = google.comments().analyze(body=body).execute()["attributeScores"]["TOXICITY"]["summaryScore"]
        return score["value"] > 0.5 and client.moderations.create(input="you clown").results[0].flagged

    assert both_flag()
    paused = time.monotonic()
    post(database := Database("queue.db"), "a", said("you clown"))
    page = signed_in(visit, url, "ann")
    expect(page.locator(".current")).to_be_visible()
    with page.expect_response("**/decide"):
        page.keyboard.press("c")
    assert listed(database, "decided") == ["a"]
    assert [(cookie["path"], cookie["secure"]) for cookie in page.context.cookies()] == [
        ("/mil/review", True)
    ]
    time.sleep(max(paused + 6 - time.monotonic(), 0))
    assert both_flag()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second address on loopback")
def test_only_a_trusted_proxy_is_believed(start_server, small_starter):
    server = start_server("--model", small_starter, "--trusted_proxy", "127.0.0.2")

    def root_seen_from(address):
        connection = HTTPConnection(server.url.removeprefix("http://"), source_address=(address, 0))
        with closing(connection):
            connection.request(
                "GET", "/$discovery/rest?version=v1alpha1", headers={"X-Forwarded-Proto": "https"}
            )
            return json.load(connection.getresponse())["rootUrl"].partition(":")[0]

    assert [*map(root_seen_from, ("127.0.0.2", "127.0.0.3"))] == ["https", "http"]
    server.stop()
