"""The service's Prometheus metrics. No label holds anything that a client sent."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily

from ..data.languages import identifier, is_known, language_code
from ..model.prediction import Prediction

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # where several workers pool their figures
QUEUE_FIGURES = {
    "open": "Cards that wait for a reviewer.",
    "open_samples": "Sampled messages that wait for a reviewer.",
    "oldest_open": "The age of the oldest open card, in seconds.",
    "median_wait": "Seconds from a message's arrival to its decision, over the latest decisions.",
}
IN_SECONDS = ("oldest_open", "median_wait")


class Metrics:
    """The service's counters and histograms, for Prometheus."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "mil_requests", "Requests that were answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram("mil_request_seconds", "The time to answer.", ["route"], registry=registry)
        self.batch_size = Histogram(
            "mil_batch_size",
            "Messages that were scored together.",
            buckets=[2**n for n in range(11)],
            registry=registry,
        )
        self.scores = Histogram(
            "mil_score", "Messages' scores.", buckets=[n / 10 for n in range(1, 11)], registry=registry
        )
        self.not_english = Counter(
            "mil_not_english_messages", "Messages in another language.", registry=registry
        )
        self.unknown_language = Counter(
            "mil_unknown_language_messages",
            "Messages in a language that the model was not trained for.",
            registry=registry,
        )
        self.not_queued = Counter(
            "mil_not_queued_messages", "Messages that were answered as not queued.", registry=registry
        )
        self.failed_reloads = Counter(
            "mil_failed_reloads", "Reloads that kept the old model.", registry=registry
        )
        self.model = Gauge(
            "mil_model",
            "The workers that serve it.",
            ["model"],
            registry=registry,
            multiprocess_mode="livesum",
        )
        self.fingerprint = ""
        identifier()  # now, so that no request waits for it

    def name_model(self, fingerprint: str) -> None:
        """Record which model this worker serves."""
        if self.fingerprint:
            self.model.labels(self.fingerprint).set(0)
        self.fingerprint = fingerprint
        self.model.labels(fingerprint).set(1)

    def observe(self, predictions: list[Prediction], languages: Sequence[str]) -> None:
        """Count a batch's messages, scores and languages."""
        messages = [
            message for bag in predictions for message in bag["instances"] if "context" not in message
        ]
        self.batch_size.observe(len(messages))
        for message in messages:
            self.scores.observe(message["score"])
        codes = [code for message in messages if (code := language_code(message["text"])) not in (None, "en")]
        self.not_english.inc(len(codes))
        self.unknown_language.inc(sum(not is_known(str(code), languages) for code in codes))

    def text(self, work: Mapping[str, Any] | None) -> bytes:
        """Give all the metrics in Prometheus' format.

        `work` is the queue's figures, which are the same for every worker.
        """
        registry = self.registry
        if SHARED_FOLDER in os.environ:
            multiprocess.MultiProcessCollector(registry := CollectorRegistry())
        return generate_latest(registry) + (generate_latest(_Work(work)) if work else b"")


class _Work:
    def __init__(self, figures: Mapping[str, Any]) -> None:
        self.figures = figures

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, meaning in QUEUE_FIGURES.items():
            unit = "_seconds" if name in IN_SECONDS else ""
            yield GaugeMetricFamily(f"mil_queue_{name}{unit}", meaning, self.figures[name] or 0)
        decisions = GaugeMetricFamily(
            "mil_queue_decisions", "Decisions of the last two weeks.", labels=["reviewer", "day"]
        )
        for decision in self.figures["decisions"]:
            decisions.add_metric([decision["reviewer"], decision["day"]], decision["count"])
        yield decisions
