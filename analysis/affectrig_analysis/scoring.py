"""Scores a whole study, unless nothing has changed since the last time."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from affectrig.errors import UserError
from affectrig.people.pending import finish_pending
from affectrig.store.register import Register
from affectrig.study import Study
from affectrig_analysis.execution.cache import Cache
from affectrig_analysis.execution.fingerprints import FileDigests
from affectrig_analysis.execution.inventory import Inventory
from affectrig_analysis.execution.workers import Progress, Workers, no_progress, on_cluster
from affectrig_analysis.results import Results, Tables


@dataclass(frozen=True)
class _Finished:
    tables: Tables
    files: dict[str, str]
    """Each one's digest."""


def score(
    study: Study | str | PathLike[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    estimators: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Write `results/`, and return its tables. `estimators` adds scikit-learn models of your own, by name."""
    study = Study((study.folder if isinstance(study, Study) else Path(study)).absolute())
    if jobs is not None and jobs < 1:
        raise UserError(f"{jobs} jobs can do no work.", "Give 1 or more, or leave it out to use every core.")
    finish_pending(study)
    folder = study.folder / "results"
    with ExitStack() as stack:
        _lock(stack, folder)
        Register(study.folder).record(study.sessions())  # those of an earlier release, or that ended in a crash
        cache = Cache(folder / "cache")
        files = FileDigests(cache.load("files", dict[str, str]) or {})
        inventory = Inventory(study, files)
        finished: _Finished | None = None if estimators else cache.load(inventory.key, _Finished)
        if not finished or any(files.of_file(folder / name) != known for name, known in finished.files.items()):
            from affectrig_analysis.pipeline import score_anew

            cache.store("files", files.seen)
            workers = Workers(cache, stack.enter_context(on_cluster(scheduler)) if scheduler else jobs, progress)
            tables, written, repeatable = score_anew(study, inventory, dict(estimators or {}), workers)
            finished = _Finished(tables, {name: files.of_file(folder / name) for name in written})
            if repeatable and not estimators:
                cache.store(inventory.key, finished)
            cache.drop_unused()
        cache.store("files", files.seen)
    return Results(**vars(finished.tables), folder=folder)


def _lock(stack: ExitStack, folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
        stack.enter_context(FileLock(folder / ".lock", timeout=0))
    except Timeout:
        raise UserError("another affectrig is scoring this study.", "Let it end.", file=folder.parent) from None
    except OSError:
        raise UserError(
            "it cannot be written.", "Score a copy of the study that you may change.", file=folder
        ) from None
