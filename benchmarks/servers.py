"""Runs a benchmark's web server in a process of its own, on loopback."""

import multiprocessing
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def running(serve: Callable[..., None], *arguments: object) -> Iterator[str]:
    """`serve` gets a listening socket, then `arguments`. Yields the server's URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=serve, args=(listener, *arguments))
        server.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.kill()
