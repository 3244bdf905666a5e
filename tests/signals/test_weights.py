"""Downloading a network's weights, from a server on this machine."""

import functools
import http.server
import threading

import pytest

from affectrig import UserError
from affectrig.io.files import sha256
from affectrig_signals import weights
from tests.lab.studies import write


def test_weights_are_kept_only_with_the_right_hash(tmp_path, monkeypatch):
    served = write(tmp_path / "maker" / "net.bin", "weights")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("AFFECTRIG_MODELS", str(tmp_path / "models"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(
            weights, "FILES", {"face": {"net.bin": (f"http://127.0.0.1:{server.server_port}/net.bin", sha256(served))}}
        )
        assert "not on this machine" in weights.weights_fault("face")
        assert weights.download_weights("face") == tmp_path / "models" and not weights.weights_fault("face")
        write(served, "changed")
        write(tmp_path / "models" / "net.bin", "damaged")
        with pytest.raises(UserError, match="not the expected file"):
            weights.download_weights("face")
        assert "not the one" in weights.weights_fault("face")
        server.shutdown()
