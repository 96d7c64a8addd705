"""Listening, on one process or several."""

import ipaddress
import os
import signal
import socket
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from ..errors import InputError
from .metrics import SHARED_FOLDER

GRACE_SECONDS = 30


def listen(host: str, port: int, may_be_reached: bool) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)[0]
        if not (may_be_reached or ipaddress.ip_address(address[0]).is_loopback):
            raise InputError(
                f"Others can reach {host}, and there is no key. Set MIL_API_KEY, or pass --no_key."
            )
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Can't listen on {host}, port {port} ({error}). Give another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(make_app: Callable[[], Any], listener: socket.socket, workers: int) -> None:
    """Until SIGTERM or Ctrl-C, and then until what is in flight has been answered."""
    # The access log is off, since Perspective's key is in the query string.
    config = uvicorn.Config(
        make_app,
        factory=True,
        workers=workers,
        access_log=False,
        log_level="warning",
        ws="none",
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    if workers == 1:
        with suppress(
            ValueError
        ):  # uvicorn raises the signal again once it has stopped, and that is no failure
            signal.signal(signal.SIGTERM, lambda *_: None)
        uvicorn.Server(config).run([listener])
        return
    with tempfile.TemporaryDirectory() as folder:
        os.environ[SHARED_FOLDER] = folder
        Multiprocess(config, sockets=[listener]).run()
