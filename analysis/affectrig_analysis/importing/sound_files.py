"""Creates sessions from sound files of which each is one trial, as in a corpus of emotional speech."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from affectrig.config.steps import LONGEST_STEP
from affectrig.errors import FaultList, UserError
from affectrig.io.files import sha256
from affectrig.io.formats.sound import SOUND_RATE, decode_mono
from affectrig.io.tables import TableRow
from affectrig.people.identifying import VOICE
from affectrig.store.identity import import_name
from affectrig.store.imports import Import, ImportInfo, Piece, Reading
from affectrig.study import Study
from affectrig_analysis.importing.answers_only import in_trial_order, make_session
from affectrig_analysis.importing.channel_checks import require_consent
from affectrig_analysis.importing.column_map import TableLayout
from affectrig_analysis.importing.listed_trials import ListedTrial
from affectrig_analysis.importing.new_session import RUN_NAME
from affectrig_analysis.importing.options import ImportOptions, check_without_recording, reading_for
from affectrig_analysis.importing.ratings_only import Visit, tables_by_visit

FILES = TableLayout((("file",),), ("label",))
Listed = list[tuple[Path, TableRow]]
"""Each file, with a row that describes its trial."""


def listed_in_tables(study: Study, tables: list[tuple[Path, str, int]], options: ImportOptions) -> dict[Visit, Listed]:
    """Read tables that have a row for each file. A path counts from its table's folder."""
    visits = tables_by_visit(study, tables, replace(options, kind=""), FILES)
    return {
        visit: [(row.existing_file("file"), row) for row in in_trial_order(table)] for visit, table in visits.items()
    }


def import_sound_files(study: Study, visits: dict[Visit, Listed], options: ImportOptions) -> Iterator[str]:
    """Create a session for each participant and visit, and yield the lines to print."""
    check_without_recording(replace(options, kind=""))
    faults, reading = FaultList(), reading_for(options, study.rig()[0]).model_copy(update={"name": "voice"})
    for visit, files in visits.items():
        with faults.catching():
            require_consent(study, visit[0], ["voice"])
            yield _make_session(study, visit, files, reading)
    faults.raise_any()


def _make_session(study: Study, visit: Visit, files: Listed, reading: Reading) -> str:
    """Lay the files out one after another, a second apart."""
    trials, onset, imports = [], 0.0, dict[str, tuple[Path, ImportInfo]]()
    for path, row in files:
        if not VOICE.includes(path):
            raise row.error(f"'{path.name}' is not a sound file.", "Give one such as a WAV, FLAC or MP3 file.")
        seconds, hashes = len(decode_mono(path)) / SOUND_RATE, {path.name: sha256(path)}
        if earlier := imports.get(import_name(hashes)):
            raise UserError(f"it is the same recording as {earlier[0].name}.", "Keep one of them.", file=path)
        if seconds > LONGEST_STEP:
            raise UserError(f"it is over the limit of {LONGEST_STEP} s for a trial.", "Give --events.", file=path)
        piece = Piece(run=RUN_NAME, start=0, end=seconds, offset=onset)
        imports[import_name(hashes)] = path, ImportInfo(file=path.name, hashes=hashes, reading=reading, pieces=(piece,))
        # A file's name may identify the speaker, so it stays out of the results.
        described = replace(row, cells={name: cell for name, cell in row.cells.items() if name != "file"})
        trials.append(ListedTrial.from_row(described, onset, seconds))
        onset += math.ceil(seconds) + 1

    def save_files(draft: Path) -> None:
        for name, (path, info) in imports.items():
            Import(draft / "imports" / name).save(info, [path])

    return make_session(study, visit, trials, save_files)
