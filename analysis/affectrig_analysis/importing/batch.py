"""Imports many files at once, by a pattern such as {participant}_FMOV*.txt."""

import glob
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from affectrig.errors import FaultList, UserError
from affectrig.study import Study
from affectrig_analysis.importing.answers_only import import_answers
from affectrig_analysis.importing.cleaned_epochs import EPOCHS_SUFFIXES, import_epochs_file
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from affectrig_analysis.importing.ratings_only import import_ratings
from affectrig_analysis.importing.session_tables import files_matching

_WILDCARD = re.compile(r"(\{participant\}|\{session\}|\*|\?)")
_WILDCARD_REGEX = {
    "{participant}": "(?P<participant>[A-Za-z0-9_-]+?)",
    "{session}": "(?P<session>[0-9]+)",
    "*": "[^/]*",
    "?": "[^/]",
}


def import_files(
    study: Study, patterns: list[str], options: ImportOptions, participant: str = "", session: int = 1
) -> Iterator[str]:
    """Import every matching file, and yield the lines to print. With no patterns, import one table alone.

    A file that fails leaves nothing behind and does not stop the others. All errors are raised together at the end.
    """
    if not patterns:
        if not (alone := options.ratings or options.events) or (options.ratings and options.events) or options.codes:
            raise UserError("there is nothing to import.", "Give a recording, or --ratings or --events alone.")
        table = str(alone)
        found = (
            _matches(table, participant, session)
            if "{participant}" in table or (participant and _WILDCARD.search(table))
            else [(path, participant, session) for path in files_matching(alone)]
        )
        yield from (import_ratings if options.ratings else import_answers)(study, found, options)
    faults = FaultList()
    for path, found_id, number in [match for pattern in patterns for match in _matches(pattern, participant, session)]:
        tables = {name: getattr(options, name) for name in ("events", "codes", "ratings")}
        paths = {name: _table_path(table, found_id, number) for name, table in tables.items() if table}
        with faults.catching():
            importer = import_epochs_file if path.name.lower().endswith(EPOCHS_SUFFIXES) else import_file
            yield from importer(study, found_id, path, replace(options, **paths), number)  # type: ignore[arg-type]
    faults.raise_any()


def _table_path(table: Path, participant: str, session: int) -> Path:
    """Fill in the placeholders in a table's path."""
    return Path(str(table).replace("{participant}", participant).replace("{session}", str(session)))


def _matches(pattern: str, participant: str, session: int) -> list[tuple[Path, str, int]]:
    """Return the path, participant and session number of each file that matches a pattern."""
    if not participant and "{participant}" not in pattern:
        raise UserError("no participant is given.", "Give -p ID, or a pattern in quotes such as '{participant}_*.txt'.")
    if Path(pattern).exists() or not _WILDCARD.search(pattern):
        return [(Path(pattern), participant, session)]
    parts = _WILDCARD.split(Path(pattern).expanduser().as_posix())
    expression = ""
    for index, part in enumerate(parts):
        repeated = part.startswith("{") and part in _WILDCARD_REGEX and part in parts[:index]
        regex = f"(?P={part[1:-1]})" if repeated else _WILDCARD_REGEX.get(part, re.escape(part))
        # Directly before a star, the ID takes all the letters and digits there, and not only the first.
        if part == "{participant}" and parts[index + 1 : index + 3] == ["", "*"]:
            regex += "(?![A-Za-z0-9])"
        expression += regex
    found = []
    seen: set[str] = set()
    for name in sorted(glob.glob("".join("*" if part in _WILDCARD_REGEX else glob.escape(part) for part in parts))):  # noqa: PTH207
        if match := re.fullmatch(expression, Path(name).as_posix()):
            found_id = match.groupdict().get("participant", participant)
            longest = re.fullmatch(expression.replace("+?", "+"), Path(name).as_posix())
            if longest and (other := longest.groupdict().get("participant", found_id)) != found_id and found_id in seen:
                raise UserError(f"in {name}, the ID could be '{found_id}' or '{other}'.", "Spell out more of the name.")
            seen.add(found_id)
            number = int(match.groupdict().get("session", session))
            # Session 1 is the default, so only another number selects files.
            if participant in ("", found_id) and session in (1, number):
                found.append((Path(name), found_id, number))
    if not found:
        raise UserError(f"no file matches {pattern}.", "Check the folder and the pattern.")
    return found
