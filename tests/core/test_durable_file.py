import os

from affectrig.durable_file import DurableFile
from tests.lab import wait_until


def test_what_was_written_is_synced_without_being_asked(tmp_path, monkeypatch):
    """A power cut cannot be made here, so this watches the call that guards against one."""
    synced, fsync = [], os.fsync
    file = DurableFile(tmp_path / "journal")
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_size) or fsync(descriptor)
    )
    file.write(b"an answer")
    assert (tmp_path / "journal").read_bytes() == b"an answer"
    wait_until(lambda: 9 in synced)
    file.close()
