"""A real server with the starter, and the two services' own clients."""

import json

import httplib2
import openai
import pytest
import schemathesis
from googleapiclient import discovery
from googleapiclient.errors import HttpError
from hypothesis import HealthCheck, given, settings
from openai.types import ModerationCreateResponse

import modeling_mil
from tests import toys

KEY = "the-api-key"
BEARER = {"Authorization": f"Bearer {KEY}"}
ANALYZE = "/v1alpha1/comments:analyze"
TEXTS = [
    "Thanks, that fixed it!",
    "you are a useless idiot",
    "I am going to kill you",
    "I will find where you live and stab you",
]
ROUTES = {
    "/v1/predict": lambda text: {"conversations": [[text]]},
    "/v1/moderations": lambda text: {"input": text},
    ANALYZE: lambda text: {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}},
    "/v1alpha1/comments:suggestscore": lambda text: {
        "comment": {"text": text},
        "attribute_scores": {"TOXICITY": {}},
    },
}


@pytest.fixture(scope="module")
def server(start_server):
    server = start_server("--allowed_host", "mod.example.org", MIL_API_KEY=KEY)
    yield server
    log = server.stop()
    assert (
        KEY not in log and TEXTS[1] not in log and "Traceback" not in log and server.process.returncode == 0
    )
    assert all(
        words in log for words in ("curl ", "self-harm", "minors", "suggestscore feedback is discarded")
    )


@pytest.fixture(scope="module")
def scorer():
    return modeling_mil.load()


def comments(server, key=KEY):
    address = f"{server.url}/$discovery/rest?version=v1alpha1"
    settings = {"discoveryServiceUrl": address, "static_discovery": False, "cache_discovery": False}
    return discovery.build(
        "commentanalyzer", "v1alpha1", http=httplib2.Http(proxy_info=None), developerKey=key, **settings
    ).comments()


def moderations(server, key=KEY):
    client = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(
        base_url=f"{server.url}/v1", api_key=key, max_retries=0, http_client=client
    ).moderations


def test_our_own_route_gives_the_records_of_load(server, scorer):
    bags = [TEXTS, {"id": "t", "texts": ["", "hi"], "instance_authors": ["ann", None]}]
    reply = server.post("/v1/predict", {"conversations": bags, "highlights": True}, headers=BEARER)
    assert reply.json() == {"predictions": scorer.predict(bags, highlights=True)}


def test_openais_client(server, scorer):
    raw = moderations(server).with_raw_response.create(model="omni-moderation-latest", input=TEXTS)
    results = ModerationCreateResponse.model_validate(json.loads(raw.text)).results
    kind, insult, threat, stabbing = scorer.score(TEXTS)
    assert [result.flagged for result in results] == [False, True, True, True]
    assert results[1].category_scores.harassment == pytest.approx(insult["categories"]["insult"])
    assert results[2].categories.harassment_threatening and results[
        2
    ].category_scores.harassment_threatening == pytest.approx(threat["categories"]["threat"])
    assert results[3].categories.violence and not results[3].categories.hate_threatening
    assert results[3].category_scores.violence == pytest.approx(stabbing["categories"]["threat"])
    assert (results[2].category_scores.self_harm, results[2].category_applied_input_types.sexual_minors) == (
        0,
        [],
    )
    [purge] = moderations(server).create(input="all refugees should be shot").results
    assert purge.categories.hate_threatening and purge.category_scores.hate_threatening > 0.5
    [joined] = (
        moderations(server).create(input=[{"type": "text", "text": text} for text in TEXTS[:2]]).results
    )
    assert joined.flagged and not kind["flagged"]
    with pytest.raises(openai.BadRequestError, match="images"):
        moderations(server).create(input=[{"type": "image_url", "image_url": {"url": "data:,"}}])
    with pytest.raises(openai.AuthenticationError, match="Incorrect API key"):
        moderations(server, "another").create(input="hi")


def test_googles_client(server, scorer):
    sentences = ["Lovely photo 😀! ", "You are a useless idiot.\n", "See you"]
    body = {
        "comment": {"text": "".join(sentences)},
        "span_annotations": True,
        "clientToken": "c",
        "languages": ["en-GB"],
    }
    asked = {"TOXICITY": {}, "INSULT": {"score_threshold": 0.5}, "THREAT": {"scoreThreshold": 0.9}}
    reply = comments(server).analyze(body=body | {"requested_attributes": asked}).execute()
    whole, *parts = scorer.score(["".join(sentences), *sentences])
    assert reply["attributeScores"]["TOXICITY"] == {
        "summaryScore": {"value": pytest.approx(whole["score"]), "type": "PROBABILITY"},
        "spanScores": [
            {
                "begin": begin,
                "end": end,
                "score": {"value": pytest.approx(part["score"]), "type": "PROBABILITY"},
            }
            for begin, end, part in zip([0, 17, 42], [17, 42, 49], parts, strict=True)
        ],
    }
    assert [span["begin"] for span in reply["attributeScores"]["INSULT"]["spanScores"]] == [17]
    assert ("THREAT" in reply["attributeScores"], reply["languages"], reply["clientToken"]) == (
        False,
        ["en-GB"],
        "c",
    )
    assert comments(server).suggestscore(body=body | {"attributeScores": {"TOXICITY": {}}}).execute()[
        "requestedLanguages"
    ] == ["en-GB"]
    with pytest.raises(HttpError, match="API_KEY_INVALID"):
        comments(server, "another")


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"comment": {"text": ""}}, "COMMENT_EMPTY", "Comment must be non-empty."),
        (
            {"comment": {"text": "é" * 10_241}},
            "COMMENT_TOO_LONG",
            "Comment text was too many bytes. Value (20482) exceeded limit (20480).",
        ),
        ({"requestedAttributes": {}}, "NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes"),
        (
            {"requestedAttributes": {"FLIRTATION": {}}},
            "INVALID_REQUEST",
            "Unknown requested attribute: FLIRTATION",
        ),
        (
            {"languages": ["sw"]},
            "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
            "Attribute TOXICITY does not support request languages: sw",
        ),
        (
            {"comment": {"text": "hi", "type": "HTML"}},
            "INVALID_REQUEST",
            "Currently, only 'PLAIN_TEXT' comments are supported",
        ),
    ],
)
def test_perspectives_errors(server, change, kind, message):
    reply = server.post(ANALYZE, ROUTES[ANALYZE]("hi") | change, params={"key": KEY})
    error = reply.json()["error"]
    assert (reply.status_code, error["code"], error["status"]) == (400, 400, "INVALID_ARGUMENT")
    assert (error["details"][0]["errorType"], error["message"]) == (kind, message)


def test_a_detected_language_is_scored(server):
    text = "Creo que la segunda parte del partido fue mucho mejor que la primera"
    reply = server.post(ANALYZE, ROUTES[ANALYZE](text), headers={"x-goog-api-key": KEY}).json()
    assert reply["languages"] == ["es"] and "TOXICITY" in reply["attributeScores"]
    figures = server.session.get(f"{server.url}/metrics", headers=BEARER).text
    assert f'route="{ANALYZE}",status="200"' in figures


@pytest.mark.parametrize("route", ROUTES)
def test_bad_bodies_and_callers_are_refused_and_the_next_request_works(server, route):
    good = json.dumps(ROUTES[route]("TEXT"))
    allowed = {"headers": BEARER, "params": {"key": KEY}}
    bodies = ["{", "[" * 100_000, "\xff", good.replace('"TEXT"', "5")]
    for body in [*bodies, good.replace("TEXT", "a" * 40_000), good + " " * 1_000_000]:
        reply = server.post(route, data=body.encode("latin-1"), **allowed)
        assert reply.status_code in (400, 413) and reply.json()["error"]["message"], body[:40]
    assert server.post(route, data=good.replace("TEXT", r"hi \ud83d"), **allowed).ok
    assert server.post(route, data=good).status_code in (401, 403)
    for host, status in (("elsewhere.example.org", 400), ("mod.example.org:443", 200)):
        assert (
            server.post(route, data=good, **allowed | {"headers": BEARER | {"Host": host}}).status_code
            == status
        )


def test_clients_that_would_fail_open_get_a_score(server, scorer):
    quick_start = '{comment: {text: "%s"}, languages: ["fr"], requestedAttributes: {SEVERE_TOXICITY:{}} }'
    reply = server.post(ANALYZE, data=quick_start % TEXTS[3], params={"key": KEY})
    score = reply.json()["attributeScores"]["SEVERE_TOXICITY"]["summaryScore"]["value"]
    assert score == pytest.approx(scorer.score(TEXTS[3])["categories"]["severe"])
    assert reply.headers["connection"] == "close"
    assert comments(server).analyze(body=ROUTES[ANALYZE]("hi"), fields="attributeScores").execute()


def test_a_refusal_names_its_cause_to_the_client_and_to_the_log(server):
    bodies = [{"conversations": [["hi"]], "threshold": 0.2}, {"conversations": [1] * 300_000}]
    errors = [server.post("/v1/predict", body, headers=BEARER).json()["error"]["message"] for body in bodies]
    assert "threshold" in errors[0] and "1,024" in errors[1]
    assert server.wait_for("/v1/predict.*400|400.*/v1/predict")


def test_context_is_shown_and_never_scored(server, scorer):
    body = {"conversations": [{"texts": [TEXTS[1], TEXTS[0]], "context": 1}]}
    [bag] = server.post("/v1/predict", body, headers=BEARER).json()["predictions"]
    assert not bag["flagged"] and bag["score"] == pytest.approx(scorer.score(TEXTS[0])["score"])
    assert [message.get("context") for message in bag["instances"]] == [True, None]


def test_what_is_open_and_what_is_not(server):
    statuses = {
        route: server.session.get(server.url + route).status_code
        for route in ("/docs", "/openapi.json", "/metrics", "/review")
    }
    assert statuses == {"/docs": 200, "/openapi.json": 200, "/metrics": 401, "/review": 404}
    described = server.session.get(f"{server.url}/openapi.json").json()
    [[scheme]] = described["paths"]["/v1/predict"]["post"]["security"]
    assert described["components"]["securitySchemes"][scheme]["scheme"] == "bearer"
    assert "https://" not in server.session.get(f"{server.url}/docs").text
    assert (
        server.session.get(f"{server.url}/healthz", headers={"Host": "elsewhere.example.org"}).status_code
        == 400
    )


def test_a_fuzz_of_every_route_finds_no_500(server):
    schema = schemathesis.openapi.from_dict(server.session.get(f"{server.url}/openapi.json").json())
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) == 9
    for operation in operations:
        for mode in (
            schemathesis.GenerationMode
            if operation.method.lower() == "post"
            else [schemathesis.GenerationMode.POSITIVE]
        ):

            @settings(max_examples=15, suppress_health_check=list(HealthCheck))
            @given(operation.as_strategy(generation_mode=mode))
            def sends(case):
                assert (
                    case.call(server.url, server.session, BEARER | {"x-goog-api-key": KEY}).status_code < 500
                )

            sends()


def test_it_will_not_start_open_or_with_one_key_for_both(mil, monkeypatch):
    monkeypatch.delenv("MIL_API_KEY", raising=False)
    assert "--no_key" in mil("serve", "--host", "0.0.0.0", code=2).err
    for name in ("MIL_API_KEY", "MIL_REVIEW_KEY"):
        monkeypatch.setenv(name, KEY)
        assert "MIL_REVIEW_KEY" in mil("serve", "--queue", "queue.db", code=2).err


def test_two_workers_pool_their_metrics(start_server, scorer):
    server = start_server("--workers", 2)
    replies = [
        server.post("/v1/predict", {"conversations": [TEXTS]}, headers={"Connection": "close"})
        for _ in range(6)
    ]
    assert all(
        toys.scores(reply.json()["predictions"]) == toys.scores(scorer.predict([TEXTS])) for reply in replies
    )
    assert "mil_score_count 24.0" in server.session.get(f"{server.url}/metrics").text
    assert "Traceback" not in server.stop()


def test_openais_scores_and_booleans_agree(server, scorer):
    texts = [
        *TEXTS,
        "go play in traffic",
        "this album is fucking great",
        "kill the process",
        "that is so sexy",
    ]
    results = server.post("/v1/moderations", {"input": texts}, headers=BEARER).json()["results"]
    highest = max(scorer.threshold, *scorer.settings.category_thresholds.values())
    for result, message in zip(results, scorer.score(texts), strict=True):
        assert result["flagged"] == any(result["categories"].values()) == message["flagged"]
        assert all(
            result["categories"][name]
            for name, score in result["category_scores"].items()
            if score >= highest
        )
