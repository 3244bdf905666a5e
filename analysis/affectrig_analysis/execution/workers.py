"""Runs the pieces of work that are not yet cached, on this machine's cores or on a Dask cluster."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, Generic, TypeVar, get_type_hints

import psutil

from affectrig.errors import UserError
from affectrig_analysis.execution.cache import Cache
from affectrig_analysis.execution.codec import decode, encode
from affectrig_analysis.execution.fingerprints import digest, software_digest

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Wraps finishing items to show a progress bar. It is given the items, their description and their number."""

ALONE_SECONDS = 3.0
"""Starting workers takes about this long, so they are started only when one stage needs more."""
CONNECT_SECONDS = 15
BYTES_FOR_A_JOB = 1.5e9
"""The memory that one worker needs in a study of 500 participants, including its share of the main process."""


@dataclass(frozen=True)
class Task(Generic[Result]):
    """A function call that a worker can carry out, and whose result can be cached."""

    function: Callable[..., Result]
    arguments: tuple[object, ...]

    def key(self) -> object:
        return self.function.__module__, self.function.__name__, self.arguments


def no_progress(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    return items


def affordable_jobs() -> int:
    """Return one job for each core, or fewer if there is too little free memory."""
    from joblib import cpu_count

    return max(min(int(cpu_count()), int(psutil.virtual_memory().available / BYTES_FOR_A_JOB)), 1)


class Workers:
    """Runs functions in parallel through joblib. Unless `jobs` is given, it begins in this process."""

    def __init__(self, cache: Cache, jobs: int | None = None, progress: Progress = no_progress):
        self.cache = cache
        self._jobs = jobs or affordable_jobs()
        self._progress = progress
        self._has_workers = bool(jobs)

    def map(
        self,
        description: str,
        function: Callable[..., Result],
        items: Sequence[Item],
        *shared: object,
        key: Callable[[Item], object] = lambda item: item,
        keep: Callable[[Result], bool] = lambda result: True,
    ) -> list[Result]:
        """Return `function(item, *shared)` for each item, from the cache where possible.

        `key` returns what identifies an item, or None if its result must never be cached. `keep` says whether a new
        result may be cached. The function's return annotation is the type that results are decoded to.
        """
        kind = get_type_hints(function)["return"]
        common = digest(software_digest(), function.__module__, function.__name__, shared)
        keys = [None if (identity := key(item)) is None else digest(common, identity) for item in items]
        results = [self.cache.load(name, kind) if name else None for name in keys]
        if missing := [(place, items[place]) for place, result in enumerate(results) if result is None]:
            for place, data in self._progress(self._run(function, missing, shared), description, len(missing)):
                results[place] = decode(data, kind)
                if (name := keys[place]) and keep(results[place]):
                    self.cache.store_encoded(name, data)
        return [result for result in results if result is not None]

    def fill(
        self,
        description: str,
        function: Callable[[Item], object],
        items: Sequence[Item],
        key: Callable[[Item], object],
        version: str | None = None,
    ) -> list[str]:
        """Put each item's result in the cache and return the keys, for results that are too large to hold together.

        `version` identifies the software that the results depend on. By default that is all of it.
        """
        keys = [
            digest(version or software_digest(), function.__module__, function.__name__, key(item)) for item in items
        ]
        if missing := [(place, item) for place, item in enumerate(items) if not self.cache.has(keys[place])]:
            for place, data in self._progress(self._run(function, missing, ()), description, len(missing)):
                self.cache.store_encoded(keys[place], data)
        return keys

    def stream(
        self, description: str, function: Callable[[Item], str], items: Iterable[Item], total: int
    ) -> Iterator[str]:
        """Yield each item's text in order, without caching it, and hold only a few items in memory at a time."""
        done = self._run(function, enumerate(items), (), in_order=True)
        return (decode(data, str) for _, data in self._progress(done, description, total))

    def _run(
        self,
        function: Callable[..., object],
        items: Iterable[tuple[int, Item]],
        shared: tuple[object, ...],
        in_order: bool = False,
    ) -> Iterator[tuple[int, bytes]]:
        from joblib import Parallel, delayed

        waiting, start = iter(items), time.monotonic()
        for item in waiting:
            if self._has_workers or time.monotonic() - start > ALONE_SECONDS:
                self._has_workers = True
                # joblib replaces a worker that has grown, between two pieces. Nothing is lost by that.
                warnings.filterwarnings("ignore", "A worker stopped while some jobs")
                order = "generator" if in_order else "generator_unordered"
                pieces = (delayed(_piece)(software_digest(), function, *job, shared) for job in chain([item], waiting))
                yield from Parallel(self._jobs, return_as=order, batch_size=1, max_nbytes=None)(pieces)
                return
            yield _piece(software_digest(), function, *item, shared)


def _piece(
    software: str, function: Callable[..., object], place: int, item: object, shared: tuple[object, ...]
) -> tuple[int, bytes]:
    if software != software_digest():
        raise UserError(
            "a worker has other versions of affectrig or its libraries than this machine.",
            "Install the same on all, from one constraints.txt, and start the workers again.",
        )
    # Threads would add numbers in another order, which would make the results depend on the machine.
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return place, encode(function(item, *shared))


@lru_cache(maxsize=1)
def _thread_pools(modules_loaded: int) -> Any:
    """Find the libraries' thread pools. That is slow, so it is repeated only after another module was imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def on_cluster(address: str) -> Iterator[int]:
    """Send joblib's work to a Dask scheduler within this context, and yield the cluster's number of threads."""
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise UserError("--scheduler needs Dask.", 'In your clone, run: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError):
        raise UserError(f"no Dask scheduler answers at {address}.", "Give it as tcp://HOST:8786.") from None
    with client, parallel_config(backend="dask"):
        try:
            client.wait_for_workers(1, CONNECT_SECONDS)
        except TimeoutError:
            raise UserError(f"the scheduler at {address} has no workers.", "Start some with 'dask worker'.") from None
        yield max(sum(client.nthreads().values()), 2)
