"""Imports many files at once, by a pattern such as {participant}_FMOV*.txt."""

import glob
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from affectrig.errors import FaultList, UserError
from affectrig.io.files import files_matching
from affectrig.io.tables import TableRow
from affectrig.people.identifying import VIDEO, VOICE
from affectrig.study import Study
from affectrig_analysis.importing.answers_only import import_answers
from affectrig_analysis.importing.cleaned_epochs import EPOCHS_SUFFIXES, import_epochs_file
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from affectrig_analysis.importing.ratings_only import Visit, import_ratings
from affectrig_analysis.importing.sound_files import Listed, import_sound_files, listed_in_tables

_PLACEHOLDERS = {"participant": "[A-Za-z0-9_-]", "session": "[0-9]"} | dict.fromkeys(
    ("stimulus", "label", "block"), "[^/]"
)
"""The characters that each placeholder of a pattern can stand for."""
_WILDCARD = re.compile(rf"(\{{(?:{'|'.join(_PLACEHOLDERS)})(?::\d{{1,2}})?\}}|\*|\?)")


class _Match(NamedTuple):
    path: Path
    participant: str
    session: int
    trial: dict[str, str]
    """What the path says of the file's trial, by column."""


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
            [match[:3] for match in _matches(table, participant, session)]
            if "{participant" in table or (participant and _WILDCARD.search(table))
            else [(path, participant, session) for path in files_matching(alone)]
        )
        if options.events and options.kind.lower() == "voice":
            yield from import_sound_files(study, listed_in_tables(study, found, options), options)
        else:
            yield from (import_ratings if options.ratings else import_answers)(study, found, options)
        return
    matches = [match for pattern in patterns for match in _matches(pattern, participant, session)]
    for match in matches:
        _require_kind_of_file(match.path, options.kind.lower())
    is_placed = options.events or options.codes or options.ratings or options.first_onset is not None
    if study.settings.imported and not is_placed and all(VOICE.includes(match.path) for match in matches):
        visits: dict[Visit, Listed] = {}
        for path, found_id, number, cells in matches:
            visits.setdefault((found_id, number), []).append((path, TableRow(path, 0, cells)))
        yield from import_sound_files(study, visits, options)
        return
    if any(match.trial for match in matches):
        raise UserError(
            "{stimulus}, {label} and {block} are for sound files of one trial each.", "Use * in their place."
        )
    faults = FaultList()
    for path, found_id, number, _ in matches:
        tables = {name: getattr(options, name) for name in ("events", "codes", "ratings")}
        paths = {name: _table_path(table, found_id, number) for name, table in tables.items() if table}
        with faults.catching():
            importer = import_epochs_file if path.name.lower().endswith(EPOCHS_SUFFIXES) else import_file
            yield from importer(study, found_id, path, replace(options, **paths), number)  # type: ignore[arg-type]
    faults.raise_any()


def _require_kind_of_file(path: Path, kind: str) -> None:
    if kind == "voice" and VIDEO.includes(path):
        remedy = "Save its sound as a WAV file, or measure it with 'affectrig voice'."
        raise UserError("a voice is not imported from a video's format.", remedy, file=path)
    if kind not in ("", "voice") and VOICE.includes(path):
        raise UserError(f"a sound file is read as a voice, and not as {kind}.", "Give --as voice.", file=path)


def _table_path(table: Path, participant: str, session: int) -> Path:
    """Fill in the placeholders in a table's path."""
    return Path(str(table).replace("{participant}", participant).replace("{session}", str(session)))


def _matches(pattern: str, participant: str, session: int) -> list[_Match]:
    """Find the files that match a pattern. A placeholder such as {participant:2} stands for so many characters."""
    if not participant and "{participant" not in pattern:
        raise UserError(
            "no participant is given.", 'Give -p ID, or a pattern in double quotes such as "{participant}_*.txt".'
        )
    if Path(pattern).exists() or not _WILDCARD.search(pattern):
        return [_Match(Path(pattern), participant, session, {})]
    parts = _WILDCARD.split(Path(pattern).expanduser().as_posix())
    expression = ""
    for index, part in enumerate(parts):
        regex = _wildcard_regex(part, expression) if index % 2 else re.escape(part)
        # Directly before a star, the ID takes all the letters and digits there, and not only the first.
        if part == "{participant}" and parts[index + 1 : index + 3] == ["", "*"]:
            regex += "(?![A-Za-z0-9])"
        expression += regex
    found = []
    seen: set[str] = set()
    for name in sorted(glob.glob("".join("*" if n % 2 else glob.escape(part) for n, part in enumerate(parts)))):  # noqa: PTH207
        if match := re.fullmatch(expression, Path(name).as_posix()):
            found_id = match.groupdict().get("participant", participant)
            longest = re.fullmatch(expression.replace("+?", "+"), Path(name).as_posix())
            if longest and (other := longest.groupdict().get("participant", found_id)) != found_id and found_id in seen:
                raise UserError(f"in {name}, the ID could be '{found_id}' or '{other}'.", "Spell out more of the name.")
            seen.add(found_id)
            number = int(match.groupdict().get("session", session))
            # Session 1 is the default, so only another number selects files.
            if participant in ("", found_id) and session in (1, number):
                trial = {key: text for key, text in match.groupdict().items() if key not in ("participant", "session")}
                found.append(_Match(Path(name), found_id, number, trial))
    if not found:
        raise UserError(f"no file matches {pattern}.", "Check the folder and the pattern.")
    return found


def _wildcard_regex(wildcard: str, earlier: str) -> str:
    """Translate one wildcard. A placeholder that is in the `earlier` expression must stand for the same text again."""
    if wildcard in "*?":
        return "[^/]*" if wildcard == "*" else "[^/]"
    name, _, width = wildcard[1:-1].partition(":")
    if f"(?P<{name}>" in earlier:
        return f"(?P={name})"
    count = f"{{{width}}}" if width else "+?" if name == "participant" else "+"
    return f"(?P<{name}>{_PLACEHOLDERS[name]}{count})"
