"""A lab's own Python files, and the user's word that they may run."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from platformdirs import user_config_path

from affectrig.errors import UserError, suggest
from affectrig.io.files import require_file, write_atomically

if TYPE_CHECKING:
    from affectrig.study import Study

LIMIT_MB = 1
Sources = dict[str, bytes]
"""By their names in study.yaml. What was trusted is what runs, whatever happens to the file meanwhile."""


class OwnCodeError(UserError):
    pass


def files_of(calls: Iterable[str]) -> set[str]:
    return {call.rpartition(":")[0] for call in calls}


def read_sources(study: "Study") -> Sources:
    names = sorted(files_of(study.settings.calls))
    for name in names:
        require_file(study.folder / name, LIMIT_MB)
    return {name: (study.folder / name).read_bytes() for name in names}


def hashes_of(sources: Sources) -> dict[str, str]:
    return {name: hashlib.sha256(source).hexdigest() for name, source in sources.items()}


def _receipt(study: "Study", sources: Sources) -> Path:
    """Outside the study, so that a study cannot bring its own."""
    what = repr((str(study.folder.resolve()), hashes_of(sources)))
    folder = Path(os.environ.get("AFFECTRIG_TRUSTED") or user_config_path("affectrig") / "trusted")
    return folder / hashlib.sha256(what.encode()).hexdigest()


def trust(study: "Study") -> list[str]:
    if sources := read_sources(study):
        write_atomically(_receipt(study, sources), b"")
    return list(sources)


def require_trust(study: "Study", sources: Sources) -> None:
    if sources and not _receipt(study, sources).exists():
        raise UserError(
            f"the study runs its own code in {', '.join(sources)}, and you have not trusted that as it is now.",
            "Read it, then run 'affectrig trust' on the study.",
            file=study.folder,
        )


def call(sources: Sources, name: str, *arguments: object) -> Any:
    file, _, function = name.rpartition(":")
    try:
        offered: dict[str, Callable[..., Any]] = {k: v for k, v in _loaded(file, sources[file]).items() if callable(v)}
        if function not in offered:
            raise OwnCodeError(f"{file} has no function '{function}'.", suggest(function, offered))
        return offered[function](*arguments)
    except OwnCodeError:
        raise
    except Exception as error:
        line, trace = getattr(error, "lineno", None), error.__traceback__
        while trace:
            line, trace = trace.tb_lineno if trace.tb_frame.f_code.co_filename == file else line, trace.tb_next
        raise OwnCodeError(
            f"{function} failed ({type(error).__name__}: {error}).", file=Path(file), line=line
        ) from None


@lru_cache(maxsize=16)
def _loaded(file: str, source: bytes) -> dict[str, Any]:
    module = ModuleType(f"affectrig_own_{Path(file).stem}")
    sys.modules[module.__name__] = module  # dataclasses look their module up
    exec(compile(source, file, "exec"), vars(module))
    return vars(module)
