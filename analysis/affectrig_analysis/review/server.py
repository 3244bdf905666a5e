"""Serves the trial viewer on loopback."""

import json
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from affectrig.errors import UserError
from affectrig.study import Study
from affectrig.web.server import LocalHandler, LocalServer
from affectrig_analysis.results import Results
from affectrig_analysis.review.viewer import Viewer

QUESTIONS = ("study", "status", "grid", "trial", "signals", "everyone", "stimulus", "face", "decide", "remove", "undo")
CHECK_SECONDS = 1.0


class ReviewServer(LocalServer):
    def __init__(self, viewer: Viewer):
        super().__init__(_Handler, Path(__file__).parent, secrets.token_urlsafe(18))
        self.viewer = viewer

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/?token={self.token}"

    def service_actions(self) -> None:
        """This is called between requests, and at least every CHECK_SECONDS."""
        self.viewer.frames.close_idle()
        self.viewer.decisions.save_if_due()


class _Handler(LocalHandler):
    server: ReviewServer

    def post(self, path: str, body: Any) -> None:
        if (question := path.removeprefix("/")) not in QUESTIONS or not isinstance(body, dict):
            self.answer(HTTPStatus.NOT_FOUND)
            return
        try:
            result = getattr(self.server.viewer, question)(body)
        except Exception as error:  # a damaged file must show as a message, and must not end the review
            text = str(error) if isinstance(error, UserError) else f"this cannot be shown ({error!r})."
            self.answer(HTTPStatus.BAD_REQUEST, text.encode())
            return
        if isinstance(result, bytes):
            self.answer(HTTPStatus.OK, result, "image/jpeg")
        else:
            self.answer(HTTPStatus.OK, json.dumps(result).encode(), "application/json")


@contextmanager
def serving(study: Study, results: Results) -> Iterator[ReviewServer]:
    """Serve the viewer until the block ends. A study has one at a time, since each restores its own decisions."""
    try:
        # Not in results/, which a withdrawal deletes: Windows cannot delete a file that is open.
        lock = FileLock(study.folder / ".review.lock").acquire(timeout=0)
    except Timeout:
        raise UserError("this study is already being reviewed.", "Open that review's address in another tab.") from None
    with lock, ReviewServer(Viewer(study, results)) as server:
        threading.Thread(target=server.serve_forever, args=(CHECK_SECONDS,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
            server.viewer.frames.close_idle(0)
            server.viewer.decisions.save()
