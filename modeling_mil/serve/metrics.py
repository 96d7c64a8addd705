"""The service's Prometheus metrics. No label holds anything that a client sent."""

import os

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

from ..data.languages import ENGLISH, language_of
from ..model.prediction import Prediction

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"  # where several workers pool their figures


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        self.requests = Counter(
            "mil_requests", "Requests that were answered.", ["route", "status"], registry=own
        )
        self.seconds = Histogram("mil_request_seconds", "The time to answer.", ["route"], registry=own)
        self.batch_size = Histogram(
            "mil_batch_size",
            "Messages that were scored together.",
            buckets=[2**n for n in range(11)],
            registry=own,
        )
        self.scores = Histogram(
            "mil_score", "Messages' scores.", buckets=[n / 10 for n in range(1, 11)], registry=own
        )
        self.not_english = Counter("mil_not_english_messages", "Messages in another language.", registry=own)

    def observe(self, predictions: list[Prediction]) -> None:
        messages = [message for bag in predictions for message in bag["instances"]]
        self.batch_size.observe(len(messages))
        for message in messages:
            self.scores.observe(message["score"])
        self.not_english.inc(sum(language_of(message["text"]) not in (None, ENGLISH) for message in messages))

    def text(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self.registry)
        multiprocess.MultiProcessCollector(pooled := CollectorRegistry())
        return generate_latest(pooled)
