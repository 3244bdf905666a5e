"""Carries out a withdrawal or a relabelling so that it survives an interruption.

The change is first written to .pending.json. Every step can safely be repeated, so the next command on the study
finishes an interrupted change by running it again.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from affectrig.errors import UserError
from affectrig.io.files import make_folder, remove_if_empty, write_atomically
from affectrig.io.moving import delete, move
from affectrig.people.exclusions import rewrite_exclusions
from affectrig.people.finding import false_starts, paths_to_delete
from affectrig.people.identifying import IDENTIFYING, PARTIAL_RECEIPTS
from affectrig.people.log import RELABELLED, WITHDRAWN, Log
from affectrig.people.roster import canonical_id, check_id
from affectrig.store.identity import session_uuids
from affectrig.store.register import Register
from affectrig.store.result_list import written_results
from affectrig.study import Study

_NAME = ".pending.json"
_LOCK = ".people.lock"
_WAIT_SECONDS = 120


def carry_out(study: Study, kind: Literal["relabelling", "withdrawal"], **details: Any) -> None:
    """Record a change and apply it. `details` are the arguments of `_relabel` or `_withdraw`."""
    with _exclusive_access(study, details["participant"]):
        write_atomically(study.folder / _NAME, json.dumps({"kind": kind, **details}).encode())
        _finish(study)


def finish_pending(study: Study) -> list[str]:
    """Finish an interrupted change, if there is one, and return a line that says so."""
    if not (study.folder / _NAME).exists():
        return []
    with _exclusive_access(study):
        return [f"Finished the {_finish(study)} that was interrupted."]


@contextmanager
def people_locked(study: Study) -> Iterator[None]:
    """Wait for a withdrawal or relabelling that is in progress, and keep another from starting."""
    with ExitStack() as locks:
        with suppress(OSError):  # nobody can withdraw from a read-only study
            try:
                locks.enter_context(FileLock(study.folder / _LOCK, timeout=_WAIT_SECONDS))
            except Timeout:
                raise UserError("another affectrig is changing this study.", "Let it end.") from None
        yield


def _finish(study: Study) -> str:
    """Apply the recorded change, and return its kind."""
    path = study.folder / _NAME
    try:
        details = json.loads(path.read_bytes())
        kind: str = details.pop("kind")
        apply = _CHANGES[kind]
        check_id(details["participant"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError("it is damaged.", "Delete it, and repeat the last 'participants' command.", file=path) from None
    try:
        # Every result names participants, and the cache holds their features and the models fitted on them.
        _delete_results(study.folder / "results", everything=kind == "withdrawal")
        apply(study, **details)
    except OSError as error:
        remedy = "Close any program that has it open. The next affectrig command on this study then finishes it."
        raise UserError(f"the {kind} could not go on: {error}.", remedy) from None
    delete(path)
    return kind


def _delete_results(folder: Path, everything: bool) -> None:
    """Delete the cache and what scoring wrote. With `everything`, the user's own files there go too."""
    if everything:
        paths = [path for path in folder.glob("*") if path.name != ".lock"]
    else:
        paths = [*folder.glob("cache"), *(folder / name for name in written_results(folder))]
    for path in paths:
        delete(path)


@contextmanager
def _exclusive_access(study: Study, participant: str | None = None) -> Iterator[None]:
    """Lock out scoring and other changes. Raise if one is in progress, or if the participant is being run."""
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


def _withdraw(study: Study, participant: str, sessions: str, **flags: bool) -> None:
    """Delete a person's data, or only the recordings that `flags` such as `video_only` name.

    `sessions` holds their sessions' fingerprints, separated by spaces.
    """
    only = [kind for kind in IDENTIFYING if flags.get(f"{kind.name}_only")]
    log, receipt = Log(study.folder), f"sessions {sessions}" if sessions else ""
    # The receipt comes first, since it is what keeps these data from coming back.
    for kind in only:
        log.add(kind.receipt, participant, receipt)
    if not only:
        log.add(WITHDRAWN, participant, receipt, dropping=log.about(participant, RELABELLED, *PARTIAL_RECEIPTS))
    trash = study.folder / ".deleting"
    paths = paths_to_delete(study, participant, sessions.split(), only)
    for number, path in enumerate(paths, len(list(trash.glob("*")))):
        trash.mkdir(exist_ok=True)
        move(path, trash / str(number))  # renaming is atomic, so half a session is never scored
    delete(trash)
    if only:
        study.roster.refuse(participant, [kind.consent for kind in only])
    else:
        study.roster.restore(participant, None)
        rewrite_exclusions(study.folder, participant, None)
        _delete_locks(study, participant)


def _relabel(
    study: Study, participant: str, right: str, numbers: list[int], slot: int, cells: dict[str, list[str]]
) -> None:
    """Move the sessions with these numbers to the ID `right`. `cells` holds the sessions' `roster_changes`."""
    check_id(right)
    source, target = (study.folder / "sessions" / f"sub-{name}" for name in (participant, right))
    names = [f"ses-{int(number)}" for number in numbers]
    uuids = {uuid for folder in (source, target) for name in names for uuid in session_uuids(folder / name)}
    Register(study.folder).relabel(uuids, right)
    make_folder(target)
    for name in names:
        if (source / name).exists():
            move(source / name, target / name)
    if moved_all := not study.sessions_of(participant):
        remove_if_empty(source)
        _delete_locks(study, participant)
        Log(study.folder).rename(participant, right, RELABELLED)  # so that a withdrawal finds those too
    for folder in false_starts(study, participant):
        rest = folder.name.rpartition("_ses-")[2]
        if moved_all or rest.partition("_")[0] in map(str, numbers):
            move(folder, folder.with_name(f"sub-{right}_ses-{rest}"))
    rewrite_exclusions(study.folder, participant, right, () if moved_all else numbers)
    had_others = len(study.sessions_of(right)) > len(numbers)
    study.roster.move(participant, right, None if had_others else slot, moved_all)
    study.roster.fill_in(right, {name: new for name, (_, new) in cells.items()})
    if moved_all and cells:
        study.roster.set_cells(participant, {name: old for name, (old, _) in cells.items()})
    Log(study.folder).add(RELABELLED, right, f"was {participant}; sessions {' '.join(map(str, numbers))}; slot {slot}")


def _delete_locks(study: Study, participant: str) -> None:
    for lock in study.folder.glob("sessions/.locks/*"):
        if lock.stem.removeprefix("sub-") == canonical_id(participant):
            delete(lock)


_CHANGES: dict[str, Callable[..., None]] = {"relabelling": _relabel, "withdrawal": _withdraw}
