"""Detoxify's model behind FastAPI, as one would first write it: the stock pipeline, a request at a time."""

import socket
import sys
import threading
from typing import Any

import uvicorn
from fastapi import FastAPI
from transformers import pipeline

from experiments.detoxify import DETOXIFY


def main() -> None:
    app, pipe, one_at_a_time = (
        FastAPI(),
        pipeline("text-classification", DETOXIFY, top_k=None),
        threading.Lock(),
    )

    @app.post("/v1/moderations")
    def moderations(body: dict[str, str]) -> Any:
        with one_at_a_time:
            return pipe(body["input"])

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


if __name__ == "__main__":
    main()
