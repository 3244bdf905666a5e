import errno
import os
from unittest import mock

from affectrig.io.durable_file import DurableFile
from affectrig.io.files import copy_checked, write_atomically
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


def test_a_failing_sync_stays_an_error_through_later_writes_until_one_succeeds(tmp_path, monkeypatch):
    file = DurableFile(tmp_path / "journal")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", mock.Mock(side_effect=OSError(errno.EIO, "Input/output error")))
        wait_until(lambda: file.error)
        file.write(b"more")
        assert file.error == "Input/output error"
    wait_until(lambda: not file.error)
    file.close()


def test_a_drive_that_offers_no_sync_raises_no_alarm(tmp_path, monkeypatch):
    file = DurableFile(tmp_path / "journal")
    monkeypatch.setattr(os, "fsync", mock.Mock(side_effect=OSError(errno.EINVAL, "Invalid argument")))
    file.write(b"an answer")
    file.close()
    assert not file.error and (tmp_path / "journal").read_bytes() == b"an answer"


def test_a_session_can_begin_on_a_drive_that_offers_no_sync(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", mock.Mock(side_effect=OSError(errno.EINVAL, "Invalid argument")))
    write_atomically(tmp_path / "session.json", b"{}")
    copy_checked([tmp_path / "session.json"], tmp_path / "copy")
    DurableFile(tmp_path / "journal").close()
    assert (tmp_path / "copy" / "session.json").read_bytes() == b"{}"
