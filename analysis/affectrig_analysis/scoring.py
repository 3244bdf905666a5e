"""The entry point of scoring. It locks results/, and runs the pipeline unless nothing has changed."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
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
from affectrig_analysis.results import Results


def score(
    study: Study | str | PathLike[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    estimators: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Score every session of a study, fit the models, and write the tables and the report to ``results/``.

    Work whose data and settings have not changed is read from the cache.

    Parameters
    ----------
    study : Study or path-like
        The study, or its folder.
    jobs : int, optional
        The number of processes. By default, all cores are used as far as free memory allows.
    scheduler : str, optional
        The address of a Dask scheduler, such as ``tcp://HOST:8786``, whose workers then do the work.
    estimators : mapping of str to estimator, optional
        Your own scikit-learn models, by name. Regressors predict continuous ratings. Classifiers decode classes, and
        are given standardised features with no missing values. Their results are never cached.
    progress : callable, optional
        Called as ``progress(items, description, total)`` for each stage. It must yield the same items.

    Returns
    -------
    Results
        The result tables, and the path of the report.

    Raises
    ------
    UserError
        If no session can be scored, a setting is invalid, or another process is scoring the study.
    """
    study = Study((study.folder if isinstance(study, Study) else Path(study)).absolute())
    if jobs is not None and jobs < 1:
        raise UserError(f"{jobs} jobs can do no work.", "Give 1 or more, or leave it out to use every core.")
    finish_pending(study)
    folder = study.folder / "results"
    with ExitStack() as stack:
        _lock(stack, folder)
        Register(study.folder).record(study.sessions())  # sessions that crashed or predate the register
        cache = Cache(folder / "cache")
        files = FileDigests(cache.load("files", dict[str, str]) or {})
        inventory = Inventory(study, files)
        cached = None if estimators else cache.load(inventory.key, tuple[Results, dict[str, str]])
        results, digests = cached or (None, {})
        if not results or any(files.of_file(folder / name) != known for name, known in digests.items()):
            from affectrig_analysis.pipeline import run_pipeline

            cache.store("files", files.seen)
            workers = Workers(cache, stack.enter_context(on_cluster(scheduler)) if scheduler else jobs, progress)
            results, written, is_repeatable = run_pipeline(study, inventory, dict(estimators or {}), workers)
            digests = {name: files.of_file(folder / name) for name in written}
            if is_repeatable and not estimators:
                cache.store(inventory.key, (replace(results, folder=Path()), digests))  # the study may be moved
            cache.drop_unused()
        cache.store("files", files.seen)
    return replace(results, folder=folder)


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
