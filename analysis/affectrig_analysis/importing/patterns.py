"""Imports a whole folder, by a pattern such as {participant}_FMOV*.txt."""

import glob
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from affectrig.errors import FaultList, UserError
from affectrig.study import Study
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from affectrig_analysis.importing.ratings_only import import_ratings
from affectrig_analysis.importing.session_tables import files_matching

_WILD = re.compile(r"(\{participant\}|\{session\}|\*|\?)")
_MEANS = {
    "{participant}": "(?P<participant>[A-Za-z0-9_-]+?)",
    "{session}": "(?P<session>[0-9]+)",
    "*": "[^/]*",
    "?": "[^/]",
}


def import_files(
    study: Study, patterns: list[str], options: ImportOptions, participant: str = "", session: int = 1
) -> Iterator[str]:
    """Yields what it did. A file that fails leaves no trace, and does not stop the others."""
    if not patterns:
        if not options.ratings or options.events or options.codes:
            raise UserError("there is nothing to import.", "Give a recording, or --ratings alone.")
        table = str(options.ratings)
        found = (
            _matches(table, participant, session)
            if "{participant}" in table or (participant and _WILD.search(table))
            else [(path, participant, session) for path in files_matching(options.ratings)]
        )
        yield from import_ratings(study, found, options)
    faults = FaultList()
    for path, who, number in [match for pattern in patterns for match in _matches(pattern, participant, session)]:
        tables = {name: getattr(options, name) for name in ("events", "codes", "ratings")}
        own = {name: _own_table(table, who, number) for name, table in tables.items() if table}
        with faults.catching():
            yield from import_file(study, who, path, replace(options, **own), number)  # type: ignore[arg-type]
    faults.raise_any()


def _own_table(table: Path, participant: str, session: int) -> Path:
    return Path(str(table).replace("{participant}", participant).replace("{session}", str(session)))


def _matches(pattern: str, participant: str, session: int) -> list[tuple[Path, str, int]]:
    if not participant and "{participant}" not in pattern:
        raise UserError("whose file is it?", "Give -p ID, or a pattern in quotes such as '{participant}_*.txt'.")
    if Path(pattern).exists() or not _WILD.search(pattern):
        return [(Path(pattern), participant, session)]
    parts = _WILD.split(Path(pattern).expanduser().as_posix())
    expression = ""
    for index, part in enumerate(parts):
        repeated = part.startswith("{") and part in _MEANS and part in parts[:index]
        meaning = f"(?P={part[1:-1]})" if repeated else _MEANS.get(part, re.escape(part))
        # Before a star, take all of the ID's letters and digits, and not just its first.
        expression += meaning + "(?![A-Za-z0-9])" * (
            part == "{participant}" and parts[index + 1 : index + 3] == ["", "*"]
        )
    found = []
    seen: set[str] = set()
    for name in sorted(glob.glob("".join("*" if part in _MEANS else glob.escape(part) for part in parts))):  # noqa: PTH207
        if match := re.fullmatch(expression, Path(name).as_posix()):
            who = match.groupdict().get("participant", participant)
            longest = re.fullmatch(expression.replace("+?", "+"), Path(name).as_posix())
            if longest and (other := longest.groupdict().get("participant", who)) != who and who in seen:
                raise UserError(f"in {name}, the ID could be '{who}' or '{other}'.", "Spell out more of the name.")
            seen.add(who)
            number = int(match.groupdict().get("session", session))
            # Session 1 is the default, so only another number is a choice.
            if participant in ("", who) and session in (1, number):
                found.append((Path(name), who, number))
    if not found:
        raise UserError(f"no file matches {pattern}.", "Check the folder and the pattern.")
    return found
