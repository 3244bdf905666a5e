"""Loads and calls a lab's own Python functions, once the user has said that they trust the files."""

import hashlib
import os
import sys
from collections.abc import Iterable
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
"""The contents of Python files, by their names in study.yaml.

They are read once, so that the code which was trusted is the code that runs, even if a file changes meanwhile.
"""


class OwnCodeError(UserError):
    """A lab's own function is missing, has failed, or has returned something unusable."""


def files_of(calls: Iterable[str]) -> set[str]:
    """Return the files named in calls of the form 'file.py:function'."""
    return {call.rpartition(":")[0] for call in calls}


def read_sources(study: "Study") -> Sources:
    """Read every Python file that study.yaml refers to."""
    names = sorted(files_of(study.settings.calls))
    for name in names:
        require_file(study.folder / name, LIMIT_MB)
    return {name: (study.folder / name).read_bytes() for name in names}


def hashes_of(sources: Sources) -> dict[str, str]:
    return {name: hashlib.sha256(source).hexdigest() for name, source in sources.items()}


def _trust_file(study: "Study", sources: Sources) -> Path:
    """Return the file that marks this code as trusted.

    It lies outside the study, so that no study can bring its own.
    """
    what = repr((str(study.folder.resolve()), hashes_of(sources)))
    folder = Path(os.environ.get("AFFECTRIG_TRUSTED") or user_config_path("affectrig") / "trusted")
    return folder / hashlib.sha256(what.encode()).hexdigest()


def trust(study: "Study") -> list[str]:
    """Mark the study's Python files as trusted in their present state, and return their names."""
    if sources := read_sources(study):
        write_atomically(_trust_file(study, sources), b"")
    return list(sources)


def require_trust(study: "Study", sources: Sources) -> None:
    """Raise a UserError unless the user has trusted exactly this code."""
    if sources and not _trust_file(study, sources).exists():
        raise UserError(
            f"the study runs its own code in {', '.join(sources)}, and you have not trusted that as it is now.",
            "Read it, then run 'affectrig trust' on the study.",
            file=study.folder,
        )


def call(sources: Sources, name: str, *arguments: object) -> Any:
    """Call 'file.py:function'. Any exception becomes an OwnCodeError that names the line in that file."""
    file, _, function = name.rpartition(":")
    try:
        functions = {key: value for key, value in _load_module(file, sources[file]).items() if callable(value)}
        if function not in functions:
            raise OwnCodeError(f"{file} has no function '{function}'.", suggest(function, functions))
        return functions[function](*arguments)
    except OwnCodeError:
        raise
    except Exception as error:
        line, trace = getattr(error, "lineno", None), error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == file:
                line = trace.tb_lineno
            trace = trace.tb_next
        raise OwnCodeError(
            f"{function} failed ({type(error).__name__}: {error}).", file=Path(file), line=line
        ) from None


@lru_cache(maxsize=16)
def _load_module(file: str, source: bytes) -> dict[str, Any]:
    module = ModuleType(f"affectrig_own_{Path(file).stem}")
    sys.modules[module.__name__] = module  # dataclasses look their module up
    exec(compile(source, file, "exec"), vars(module))
    return vars(module)
