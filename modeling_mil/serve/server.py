"""Listening, on one process or several."""

import ipaddress
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import uvicorn
from prometheus_client.multiprocess import mark_process_dead
from uvicorn.supervisors import Multiprocess

from ..errors import InputError

logger = logging.getLogger(__name__)
GRACE_SECONDS = 90  # enough for all the work that a worker accepts, on a slow core
IDLE_SECONDS = 75  # longer than a load balancer keeps a connection
SWITCH_SECONDS = 2e-4


def tune_threads() -> None:
    """Have Python switch threads more often.

    By default, scoring would wait up to 5 ms for the busy event loop after each call into a library.
    """
    sys.setswitchinterval(SWITCH_SECONDS)
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # a batch is too small to share out


def listen(host: str, port: int, may_be_reached: bool) -> socket.socket:
    """Open the port. An address that others can reach needs `may_be_reached`."""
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


def serve(make_app: Callable[[], Any], listener: socket.socket, workers: int, proxies: list[str]) -> None:
    """Serve until SIGTERM or Ctrl-C, and then until what is in flight has been answered."""
    # The access log is off, since Perspective's key is in the query string.
    config = uvicorn.Config(
        make_app,
        factory=True,
        workers=workers,
        access_log=False,
        log_level="warning",
        ws="none",
        timeout_graceful_shutdown=GRACE_SECONDS,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_worker_healthcheck=60,
        forwarded_allow_ips="*" if "*" in proxies else ["127.0.0.1", "::1", *proxies],
    )
    with suppress(AttributeError, ValueError):  # a worker that is still starting must outlive a reload
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    if workers > 1:
        _Workers(config, sockets=[listener]).run()
        return
    with suppress(ValueError):  # uvicorn raises the signal again once it has stopped, and that is no failure
        signal.signal(signal.SIGTERM, lambda *_: None)
    uvicorn.Server(config).run([listener])


class _Workers(Multiprocess):
    def handle_hup(self) -> None:
        """Tell each worker to reload in place, where uvicorn would restart it and close its connections."""
        for pid in filter(None, (worker.pid for worker in self.processes)):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGHUP)

    def keep_subprocess_alive(self) -> None:
        before = {worker.pid for worker in self.processes}
        super().keep_subprocess_alive()
        for pid in before - {worker.pid for worker in self.processes}:
            logger.warning("The worker %s died, and another has been started in its place.", pid)
            mark_process_dead(pid)
