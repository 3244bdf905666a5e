"""A web server that answers only the page that it gave out itself, and only on this computer."""

import hmac
import json
import socketserver
import sys
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

LIMIT_BODY_BYTES = 20_000
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class LocalServer(ThreadingHTTPServer):
    """Serves the page in `folder`, whose `page.html` may use `{token}` and the shared `/base.css`."""

    allow_reuse_address = sys.platform != "win32"  # there, it would let another program share the port

    def __init__(self, handler: type["LocalHandler"], folder: Path, token: str, port: int = 0):
        super().__init__(("127.0.0.1", port), handler)
        self.token = token
        self.files: Mapping[str, Path] = {
            "/": folder / "page.html",
            "/base.css": Path(__file__).with_name("base.css"),
            **{f"/{path.name}": path for path in folder.rglob("*") if path.suffix in (".css", ".js")},
        }

    def server_bind(self) -> None:
        socketserver.TCPServer.server_bind(self)  # without HTTPServer's look-up of this machine's name

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore errors. A closed browser is normal, and a traceback would clutter the terminal."""


class LocalHandler(BaseHTTPRequestHandler):
    """Checks each request, and passes those that are not for a file to `get` or `post`."""

    server: LocalServer
    timeout = 10

    def get(self, path: str) -> None:
        self.answer(HTTPStatus.NOT_FOUND)

    def post(self, path: str, body: Any) -> None:
        """`body` is the request's JSON."""
        raise NotImplementedError

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        if not self._is_allowed():
            return
        if file := self.server.files.get(address.path):
            text = file.read_text(encoding="utf-8")
            text = text.replace("{token}", self.server.token) if file.suffix == ".html" else text
            self.answer(HTTPStatus.OK, text.encode(), f"{_TYPES[file.suffix]}; charset=utf-8")
        else:
            self.get(address.path)

    def do_POST(self) -> None:
        if not self._is_allowed():
            return
        length = self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdigit() and len(length) < 9 and int(length) <= LIMIT_BODY_BYTES):
            self.answer(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            return
        try:
            body = json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            self.answer(HTTPStatus.BAD_REQUEST)
        else:
            self.post(urlsplit(self.path).path, body)

    def answer(self, status: HTTPStatus, body: bytes = b"", kind: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _is_allowed(self) -> bool:
        """Check the token, the host and the origin, and answer 403 if one is wrong.

        The host is checked to prevent DNS rebinding, in which another site points its name at this computer.
        """
        address = f"127.0.0.1:{self.server.server_address[1]}"
        token = dict(parse_qsl(urlsplit(self.path).query)).get("token", "")
        allowed = (
            self.headers.get("Host") == address
            and self.headers.get("Origin", f"http://{address}") == f"http://{address}"
            and self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
            and hmac.compare_digest(token.encode(), self.server.token.encode())
        )
        if not allowed:
            self.answer(HTTPStatus.FORBIDDEN, b"Open the address that affectrig printed in its terminal.")
        return allowed
