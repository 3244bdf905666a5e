"""Lets other programs on this machine find all of our LSL outlets.

Up to version 1.17, liblsl asks its own machine for streams with one datagram to 127.0.0.1:16571. Every outlet listens
on that port, but only one of them is given the datagram. So we listen there instead, and pass each query on to the
port that each outlet has to itself. The outlets then answer the program directly. Nothing leaves the loopback.
"""

import socket
import sys
import threading
from contextlib import suppress

LOOPBACK = "127.0.0.1"
DISCOVERY_PORT = 16571
OUTLET_PORTS = range(16572, 16572 + 96)
"""LSL's usual 32 ports serve 16 outlets on one machine. Any further one cannot be found without multicast."""

_starting = threading.Lock()
_thread: threading.Thread | None = None


def start_relay() -> None:
    """Start this process's relay, unless it is running. Several processes may each have one."""
    global _thread
    with _starting:
        if _thread:
            return
        listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if sys.platform == "darwin":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        try:
            listener.bind((LOOPBACK, DISCOVERY_PORT))
        except OSError:  # another program will not share the port; newer versions of liblsl do without it
            listener.close()
            return
        _thread = threading.Thread(target=_pass_on_queries, args=(listener,), daemon=True)
        _thread.start()


def _pass_on_queries(listener: socket.socket) -> None:
    # Windows reports a closed port as an error of the sender's next receive, so the listener sends nothing.
    sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    sender.bind((LOOPBACK, 0))
    while True:
        query = listener.recv(65536)
        if query.startswith(b"LSL:shortinfo"):
            for port in OUTLET_PORTS:
                with suppress(OSError):
                    sender.sendto(query, (LOOPBACK, port))
