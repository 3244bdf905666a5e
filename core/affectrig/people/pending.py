"""A change that takes several steps is written down first, so that the next command can finish it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from affectrig.errors import UserError
from affectrig.io.files import write_atomically
from affectrig.people.roster import check_id
from affectrig.store.result_list import written_results

if TYPE_CHECKING:
    from affectrig.study import Study

_NAME = ".pending.json"
_LOCK = ".people.lock"
_WAIT_SECONDS = 120
_KINDS = ("relabelling", "withdrawal")


def carry_out(study: "Study", kind: str, **details: Any) -> None:
    """`kind` is the module whose `apply` does it. That must be safe to run again from any point."""
    with _undisturbed(study, details["participant"]):
        write_atomically(study.folder / _NAME, json.dumps({"kind": kind, **details}).encode())
        _finish(study)


def finish_pending(study: "Study") -> list[str]:
    if not (study.folder / _NAME).exists():
        return []
    with _undisturbed(study, ""):
        return [f"Finished the {_finish(study)} that was interrupted."]


@contextmanager
def people_locked(study: "Study") -> Iterator[None]:
    """Waits for a withdrawal or relabelling that is under way, and lets none begin."""
    with ExitStack() as locks:
        with suppress(OSError):  # nobody can withdraw from a read-only study
            try:
                locks.enter_context(FileLock(study.folder / _LOCK, timeout=_WAIT_SECONDS))
            except Timeout:
                raise UserError("another affectrig is changing this study.", "Let it end.") from None
        yield


def _finish(study: "Study") -> str:
    path = study.folder / _NAME
    try:
        details = json.loads(path.read_bytes())
        kind = _KINDS[_KINDS.index(details.pop("kind"))]
        check_id(details["participant"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError("it is damaged.", "Delete it, and repeat the last 'participants' command.", file=path) from None
    try:
        # Every result names participants, and the cache holds their features and the models fitted on them.
        for inside in _results(study.folder / "results", with_the_users=kind == "withdrawal"):
            shutil.rmtree(inside) if inside.is_dir() and not inside.is_symlink() else inside.unlink()
        import_module(f"affectrig.people.{kind}").apply(study, **details)
    except OSError as error:
        remedy = "Close any program that has it open. The next affectrig command on this study then finishes it."
        raise UserError(f"the {kind} could not go on: {error}.", remedy) from None
    path.unlink()
    return kind


def _results(folder: Path, with_the_users: bool) -> list[Path]:
    if with_the_users:
        return [one for one in folder.glob("*") if one.name != ".lock"]
    return [*folder.glob("cache"), *(folder / name for name in written_results(folder))]


@contextmanager
def _undisturbed(study: "Study", participant: str) -> Iterator[None]:
    with ExitStack() as locks:
        try:
            locks.enter_context(FileLock(study.folder / _LOCK, timeout=0))
            if (study.folder / "results").is_dir():
                locks.enter_context(FileLock(study.folder / "results" / ".lock", timeout=0))
        except Timeout:
            raise UserError("another affectrig is scoring or changing this study.", "Let it end.") from None
        for session in study.sessions_of(participant) if participant else []:
            with session.locked():  # only to see that it is not running; its lock file must be free to go
                pass
        yield
