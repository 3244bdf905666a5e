"""The console's process: serves the page on loopback, and passes the operator's commands to the supervisor."""

import hmac
import json
import socketserver
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from affectrig_experiment.console.messages import PAGE_COMMANDS, Fetched, Listening, PageCommand
from affectrig_experiment.console.page_state import PageState
from affectrig_hardware.processes import Link

LIMIT_BODY_BYTES, LIMIT_NOTE = 20_000, 2000
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class _Server(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # there, it would let another program share the port

    def __init__(self, link: Link, token: str, port: int):
        super().__init__(("127.0.0.1", port), _Handler)
        self.link, self.token, self.state, self.lock = link, token, PageState(), threading.Lock()

    def server_bind(self) -> None:
        socketserver.TCPServer.server_bind(self)  # without HTTPServer's look-up of this machine's name

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore errors. A closed browser is normal, and a traceback would clutter the operator's terminal."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path, server = urlsplit(self.path).path, self.server
        if not self._is_allowed():
            return
        if path in _FILES:
            name, kind = _FILES[path]
            text = (Path(__file__).parent / name).read_text(encoding="utf-8").replace("{token}", server.token)
            self._answer(HTTPStatus.OK, text.encode(), f"{kind}; charset=utf-8")
        elif path == "/state":
            with server.lock:
                state = server.state.as_json()
                has_ended = server.state.has_ended
            self._answer(HTTPStatus.OK, state, "application/json")
            server.link.send(Fetched(has_ended))
        else:
            self._answer(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if not self._is_allowed():
            return
        length = self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdigit() and len(length) < 9 and int(length) <= LIMIT_BODY_BYTES):
            self._answer(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            return
        try:
            command = PageCommand(**json.loads(self.rfile.read(int(length))))
            is_valid = command.name in PAGE_COMMANDS and all(
                isinstance(text, str) and len(text) <= LIMIT_NOTE for text in (command.text, command.trial)
            )
        except (ValueError, TypeError, RecursionError):
            is_valid = False
        if is_valid:
            self.server.link.send(command)
        self._answer(HTTPStatus.NO_CONTENT if is_valid else HTTPStatus.BAD_REQUEST)

    def _is_allowed(self) -> bool:
        """Check the token, the host and the origin, and answer 403 if one is wrong.

        The host is checked to prevent DNS rebinding, in which another site points its name at this computer.
        """
        address = f"127.0.0.1:{self.server.server_address[1]}"
        token = parse_qs(urlsplit(self.path).query).get("token", [""])[0]
        allowed = (
            self.headers.get("Host") == address
            and self.headers.get("Origin", f"http://{address}") == f"http://{address}"
            and self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
            and hmac.compare_digest(token.encode(), self.server.token.encode())
        )
        if not allowed:
            self._answer(HTTPStatus.FORBIDDEN, b"Open the address that affectrig printed in its terminal.")
        return allowed

    def _answer(self, status: HTTPStatus, body: bytes = b"", kind: str = "text/plain") -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(link: Link, token: str, port: int) -> None:
    """Run the console process until the supervisor stops it."""
    server = _Server(link, token, port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    link.send(Listening(server.server_address[1]))
    while not link.stopping.is_set():
        for message in link.messages(timeout=0.5):
            with server.lock:
                server.state.take(message)
