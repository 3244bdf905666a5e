"""Imports one recording. Everything is read and checked before anything is written."""

from pathlib import Path

from affectrig.config.rig_file import Rig
from affectrig.data.recording import Contents
from affectrig.errors import UserError
from affectrig.io.formats.reading import read
from affectrig.phrases import counted
from affectrig.session import Session
from affectrig.store.imports import Import, ImportInfo, Piece, Reading, import_of, imports_in, interpret
from affectrig.store.plan import Imported
from affectrig.study import Study
from affectrig_analysis.importing.alignment.markers import file_markers
from affectrig_analysis.importing.alignment.recognition import Alignment, align, clock_spans, session_markers
from affectrig_analysis.importing.channel_checks import (
    check_channels,
    corrected_units,
    require_consent,
    require_consent_to_sound,
    signal_channels,
)
from affectrig_analysis.importing.joining import (
    align_by_camera,
    align_by_first_onset,
    align_by_shared_markers,
    align_by_trials,
)
from affectrig_analysis.importing.listed_trials import ListedTrial
from affectrig_analysis.importing.new_session import RUN_NAME, create_session, plan_of
from affectrig_analysis.importing.options import ImportOptions, check_table_options, reading_for
from affectrig_analysis.importing.session_tables import read_tables


def import_file(study: Study, participant: str, path: Path, options: ImportOptions, number: int = 1) -> list[str]:
    """Add a file to a participant's session, or create the session from it, and return the lines to print.

    `number` is the session number. If UserError is raised, the study is unchanged.
    """
    _check_options(study, options)
    session, rig = study.session(participant, number), study.rig()[0]
    reading = reading_for(options, rig)
    original = read(path, options.rate)
    with session.locked():
        try:
            return _Importer(study, session, rig, options).run(path, original, reading)
        except UserError as error:
            raise UserError(str(error), file=path) from None


def _check_options(study: Study, options: ImportOptions) -> None:
    check_table_options(options)
    if (options.events or options.codes or options.ratings) and not study.settings.imported:
        raise UserError(
            "this study runs its own sessions, so it knows their trials.",
            "Leave out --events, --codes and --ratings, or make a study with 'affectrig init --protocol imported'.",
        )


class _Importer:
    """The import of one file into one session, which the caller has locked."""

    def __init__(self, study: Study, session: Session, rig: Rig, options: ImportOptions):
        self._study = study
        self._session = session
        self._rig = rig
        self._options = options

    def run(self, path: Path, original: Contents, reading: Reading) -> list[str]:
        """Check, align and store the file. `original` is its contents before `reading` is applied."""
        session, contents = self._session, interpret(original, reading)
        unscored = check_channels(contents, reading, original)
        require_consent(self._study, session.participant, (channel.kind for channel in signal_channels(contents)))
        require_consent_to_sound(self._study, session.participant, contents)
        reading = reading.model_copy(update={"name": reading.name or self._device_name(contents)})
        item, hashes = import_of(session.folder, contents.files)
        notes = [*contents.notes, *corrected_units(original, contents), *unscored]
        listed, rated = read_tables(self._options, self._study.settings.language, session, contents, original, notes)

        def describe(pieces: list[Piece]) -> ImportInfo:
            opened = "" if path.is_dir() else path.name if path.name in hashes else contents.files[0].name
            return ImportInfo(file=opened, hashes=hashes, reading=reading, pieces=tuple(pieces))

        self._refuse_duplicate(item)
        if not session.exists():
            if not listed:
                remedy = (
                    "Give --events or --codes to make one of it." if self._study.settings.imported else "Check the ID."
                )
                raise UserError(f"{session} does not exist.", remedy)
            spans = clock_spans(contents)
            whole = Piece(run=RUN_NAME, start=spans[0][0], end=spans[-1][1], offset=-spans[0][0])

            def save_recording(draft: Path) -> None:
                Import(draft / "imports" / item.folder.name).save(describe([whole]), contents.files)

            create_session(self._study, session, listed, plan_of(listed, rated), self._rig, save_recording)
            lines = [f"Made {session} of {counted(len(listed), 'trial')}."]
        else:
            self._require_same_tables(item, listed, rated, notes)
            alignment = self._align(contents, listed, item)
            if item.folder.exists() and (item.info.reading, list(item.info.pieces)) == (reading, alignment.pieces):
                return [f"{path.name} is already in {session}; nothing was changed."]
            self._refuse_overlap(item, contents, alignment.pieces, reading.name)
            info = describe(alignment.pieces)
            item.save(
                info.model_copy(update={"file": item.info.file}) if item.folder.exists() else info, contents.files
            )
            lines = alignment.lines
        return [
            f"{path.name}: {_summary(contents)}, as '{reading.name}' of {session}.",
            *lines,
            *(f"Note: {n}" for n in notes),
        ]

    def _device_name(self, contents: Contents) -> str:
        """Name the file after the rig's one `file` device of a matching kind, or else after its first kind."""
        kinds = list(dict.fromkeys(channel.kind for channel in signal_channels(contents)))
        devices = self._rig.devices
        expected = [name for name, device in devices.items() if device.file and device.kind in kinds]
        name = expected[0] if len(expected) == 1 else kinds[0].removesuffix("-envelope")
        return f"{name}-file" if name in devices and not devices[name].file else name

    def _require_same_tables(self, item: Import, listed: list[ListedTrial], rated: Imported, notes: list[str]) -> None:
        """Raise UserError if the tables differ from those that the session was created with.

        Trials and ratings are fixed at creation, so a corrected table would otherwise be ignored silently.
        """
        session = self._session
        if not listed:
            return
        plan = plan_of(listed, rated)
        stored_plan, defines_clock = session.info.plan, _is_on_session_clock(item)
        onsets = [attempt.onset for attempt in session.attempts()]
        trials_differ = defines_clock and (
            [(t.stimulus, t.steps) for t in plan.trials] != [(t.stimulus, t.steps) for t in stored_plan.trials]
            or onsets != [round(trial.onset, 9) for trial in listed]
        )
        traces = [
            {name: trace for name, trace in t.ratings.items() if name in {s.name for s in rated.scales}} for t in listed
        ]
        ratings_differ = rated.scales and (
            traces != [attempt.ratings for attempt in session.attempts()]
            or [trial.imported for trial in plan.trials] != [trial.imported for trial in stored_plan.trials]
        )
        if trials_differ or ratings_differ:
            raise UserError(
                f"{session} was made with other trials or ratings than these.",
                f"To replace it, move {session.folder} away, and import its files again.",
            )
        known = [(trial.stimulus, trial.steps) for trial in stored_plan.trials]
        if any((trial.stimulus, trial.steps) not in known for trial in plan.trials):
            notes.append("its table is used only to align it. The session keeps its own durations and other columns.")

    def _align(self, contents: Contents, listed: list[ListedTrial], item: Import) -> Alignment:
        """Choose the method of alignment that fits the file and the study, and apply it."""
        session = self._session
        is_face = all(channel.kind == "face" for channel in signal_channels(contents))
        if self._options.first_onset is not None and not listed:
            if not (is_face or contents[0].sounds):
                raise UserError(
                    "--first-onset is for video, sound, face tables and the table of --events.",
                    "Other files are aligned by their markers.",
                )
            return align_by_first_onset(contents[0], session, self._options.first_onset)
        is_placed = item.folder.exists() and clock_spans(item.contents) == clock_spans(contents)
        if is_placed and (not listed or (_is_on_session_clock(item) and not is_face)):
            return Alignment(
                list(item.pieces), ["It was already imported. Its channels are now read with these options."]
            )
        if contents[0].sounds and not listed:
            remedy = "Give --first-onset: the second in it at which the session's first stimulus appeared."
            raise UserError("a sound file holds no markers to align it by.", remedy)
        if is_face and not listed:
            return align_by_camera(contents[0], session)
        if not self._study.settings.imported:
            others = (other for other in self._study.sessions() if other.folder != session.folder)
            return align(file_markers(contents), clock_spans(contents), session, session_markers(session), others)
        files = [other for other in imports_in(session.folder) if other.folder != item.folder]
        return (
            align_by_trials(contents, listed, session, files)
            if listed
            else align_by_shared_markers(contents, session, files)
        )

    def _refuse_duplicate(self, item: Import) -> None:
        """Raise UserError if another participant has the same file.

        Imported sessions have no pulse pattern to check.
        """
        if self._study.settings.imported:
            for other in self._study.sessions():
                if (
                    other.participant != self._session.participant
                    and (other.folder / "imports" / item.folder.name).exists()
                ):
                    raise UserError(f"this very file is already in {other}.", "Check whose it is.")

    def _refuse_overlap(self, item: Import, contents: Contents, pieces: list[Piece], name: str) -> None:
        """Raise UserError if another file of the same device has the same channel over the same time."""

        def covered(piece: Piece) -> tuple[float, float]:
            return piece.on_run(piece.start), piece.on_run(piece.end)

        names = {channel.name for channel in signal_channels(contents)}
        for other in imports_in(self._session.folder):
            if other.folder == item.folder or other.info.reading.name != name:
                continue
            pairs = ((covered(a), covered(b)) for a in pieces for b in other.info.pieces if a.run == b.run)
            overlaps = any(min(a[1], b[1]) - max(a[0], b[0]) > 0.5 for a, b in pairs)
            if not overlaps:
                continue
            if shared := names & {channel.name for channel in signal_channels(other.contents)}:
                raise UserError(
                    f"{self._session} already has {min(shared)} for this time, from {other.info.file}.",
                    f"Name another device with --device. To replace that file, move {other.folder} away.",
                )


def _is_on_session_clock(item: Import) -> bool:
    """Whether the file is already imported and was not aligned by markers, so its onsets are the session's."""
    return item.folder.exists() and not any(piece.markers for piece in item.info.pieces)


def _summary(contents: Contents) -> str:
    kinds = [channel.kind for channel in signal_channels(contents)]
    return ", ".join(counted(kinds.count(kind), f"{kind} channel") for kind in dict.fromkeys(kinds))
