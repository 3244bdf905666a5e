"""The console's process: serves the page on loopback, and passes the operator's commands to the supervisor."""

import threading
from http import HTTPStatus
from pathlib import Path
from typing import Any

from affectrig.web.server import LocalHandler, LocalServer
from affectrig_experiment.console.messages import PAGE_COMMANDS, Fetched, Listening, PageCommand
from affectrig_experiment.console.page_state import PageState
from affectrig_hardware.processes import Link

LIMIT_NOTE = 2000


class _Server(LocalServer):
    def __init__(self, link: Link, token: str, port: int):
        super().__init__(_Handler, Path(__file__).parent, token, port)
        self.link, self.state, self.lock = link, PageState(), threading.Lock()


class _Handler(LocalHandler):
    server: _Server

    def get(self, path: str) -> None:
        if path != "/state":
            self.answer(HTTPStatus.NOT_FOUND)
            return
        with self.server.lock:
            state, has_ended = self.server.state.as_json(), self.server.state.has_ended
        self.answer(HTTPStatus.OK, state, "application/json")
        self.server.link.send(Fetched(has_ended))

    def post(self, path: str, body: Any) -> None:
        try:
            command = PageCommand(**body)
            is_valid = command.name in PAGE_COMMANDS and all(
                isinstance(text, str) and len(text) <= LIMIT_NOTE for text in (command.text, command.trial)
            )
        except (ValueError, TypeError):
            is_valid = False
        if is_valid:
            self.server.link.send(command)
        self.answer(HTTPStatus.NO_CONTENT if is_valid else HTTPStatus.BAD_REQUEST)


def serve(link: Link, token: str, port: int) -> None:
    """Run the console process until the supervisor stops it."""
    server = _Server(link, token, port)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    link.send(Listening(server.server_address[1]))
    while not link.stopping.is_set():
        for message in link.messages(timeout=0.5):
            with server.lock:
                server.state.take(message)
