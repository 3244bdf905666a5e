"""Finds copied, moved, lost and damaged raw data. `check`, `score`, `export` and `merge` all report these."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from affectrig.errors import UserError
from affectrig.io.copy_names import files_below, is_named_as_copy, original_of, visible_in
from affectrig.io.files import sha256
from affectrig.people.log import WITHDRAWN, Log
from affectrig.phrases import first_few
from affectrig.session import Session
from affectrig.store import checksums
from affectrig.store.identity import import_folders, run_folders
from affectrig.store.imports import imports_in
from affectrig.store.register import Register
from affectrig.study import Study, session_folders

Digest = Callable[[Path], str]
Severity = Literal["note", "fault", "unusable"]


@dataclass(frozen=True)
class Problem:
    """Something wrong with a study's folders, and the session that it concerns, if any."""

    text: str
    severity: Severity
    """`check` fails on anything but a note. An unusable session is neither scored nor exported."""
    participant: str | None = None
    session: int | None = None
    what: str = "folder"
    """The kind of thing that is left out, as left_out.csv names it."""


def folder_problems(study: Study, digest: Digest = sha256) -> list[Problem]:
    """List the problems of a study's folders. `digest` returns a file's SHA-256, and may cache it."""
    folders, checker = session_folders(study.folder, study.roster), _FolderChecker(study, digest)
    problems = []
    for session in folders.sessions:
        problems += checker.problems_of(session, folders.copies.get(session.folder, []))
    beside = [path for path in visible_in(study.folder) if path.is_dir() and is_named_as_copy(path.name, "sessions")]
    problems += [Problem(checker.unknown(folder), "note") for folder in (*folders.unknown, *beside)]
    problems += [Problem(text, "note", what="file") for text in _conflicting_tables(study.folder)]
    for moved in Register(study.folder).moved(folders.sessions):
        problems.append(Problem(str(moved), "fault", moved.session.participant, moved.session.number))
    return [*problems, *checker.lost(folders.sessions)]


def _conflicting_tables(folder: Path) -> Iterator[str]:
    """Describe a sync tool's conflicting tables, which may hold a refusal, an exclusion or a withdrawal."""
    for path in visible_in(folder):
        for table in ("participants", "exclusions", "log"):
            if path.suffix == ".csv" and "conflict" in path.name.lower() and is_named_as_copy(path.stem, table):
                yield (
                    f"{path.name} is a conflicting version of {table}.csv, and is not read. "
                    f"Copy what {table}.csv lacks from it, and delete it."
                )


def sealed_files(session: Session) -> Iterator[tuple[Path, dict[str, str] | None]]:
    """Yield each of a session's folders of raw files, with its checksums or None."""
    for folder in (session.folder, *sorted(run_folders(session.folder))):
        yield folder, checksums.sealed_sums(folder)
    for item in imports_in(session.folder):
        yield item.folder / "files", item.info.hashes


class _FolderChecker:
    """Looks for problems in one study."""

    def __init__(self, study: Study, digest: Digest):
        self._study = study
        self._digest = digest

    def _relative(self, path: Path) -> str:
        """Return a path from the study's folder, since the messages go into a report that may be shared."""
        return path.relative_to(self._study.folder).as_posix()

    def unknown(self, folder: Path) -> str:
        return (
            f"{self._relative(folder)} is an unknown folder, and is not read. Give it its right name, or move it away."
        )

    def problems_of(self, session: Session, copies: list[Path]) -> list[Problem]:
        """List one session's damaged files, copies and unknown folders."""

        def problem(text: str, severity: Severity, what: str = "folder") -> Problem:
            return Problem(text, severity, session.participant, session.number, what)

        if Log(self._study.folder).has_receipt(session.folder, WITHDRAWN):
            remedy = "Run 'affectrig participants withdraw' for them again."
            return [problem(f"{self._relative(session.folder)} is back after a withdrawal. {remedy}", "unusable")]
        problems, intact = [], set[Path]()
        try:
            problems += [problem(text, severity, "file") for text, severity in self._damage(session, intact)]
        except UserError as error:
            problems.append(problem(str(error), "unusable"))
        runs, imports = run_folders(session.folder), import_folders(session.folder)
        copies_of = {session.folder: copies} | runs | imports
        pairs = [(original, copy) for original in copies_of for copy in copies_of[original]]
        for folder in (session.folder, session.folder / "merged", *runs, *imports):
            pairs += [(original, path) for path in visible_in(folder) if (original := original_of(path))]
        problems += [problem(*self._compare(session, original, copy, intact)) for original, copy in pairs]
        known = {*runs, *imports, *(copy for _, copy in pairs)}
        known |= {session.folder / name for name in ("runs", "imports", "merged", "cleaned")}
        for parent in (session.folder, session.folder / "runs", session.folder / "imports"):
            for folder in filter(Path.is_dir, visible_in(parent)):
                if folder not in known:
                    problems.append(problem(self.unknown(folder), "note"))
        return problems

    def _damage(self, session: Session, intact: set[Path]) -> Iterator[tuple[str, Severity]]:
        """Yield the files that are missing or do not match their checksums, and add the others to `intact`."""
        remedy = "Restore it from a backup."
        for folder, sums in sealed_files(session):
            if sums == {}:
                yield f"{self._relative(folder / checksums.NAME)}: it is damaged. {remedy}", "fault"
            for name, expected in (sums or {}).items():
                path = folder / Path(name).name
                if not path.is_file():
                    if not self._study.is_withdrawn(session, path):
                        # Without one device's signal, the others and the answers are still right.
                        severity: Severity = "unusable" if path.suffix in (".json", ".jsonl") else "fault"
                        yield f"{self._relative(path)}: it is missing. {remedy}", severity
                elif self._digest(path) == expected:
                    intact.add(path)
                else:
                    cause = "it is damaged, or was changed after it was recorded: its checksum does not match."
                    yield f"{self._relative(path)}: {cause} {remedy}", "unusable"

    def _compare(self, session: Session, original: Path, copy: Path, intact: set[Path]) -> tuple[str, Severity]:
        """Describe a copy. It is harmless unless it holds something that the original lacks."""
        files = files_below(copy) if copy.is_dir() else [copy]
        differing = []
        for path in files:
            counterpart = original / path.relative_to(copy)
            counterpart = counterpart if counterpart.exists() else original_of(counterpart) or counterpart
            if counterpart in intact or self._contains(counterpart, path):
                continue
            if not self._study.is_withdrawn(session, path):
                differing.append(path.name)
        finding = f"{self._relative(copy)} is a copy of {self._relative(original)}"
        if not differing:
            return f"{finding}, and is not counted again. It holds nothing more, and can be deleted.", "note"
        remedy = "Keep the right files under the original's name, and move the copy out of the study."
        return f"{finding}, but they differ in {first_few(differing, 4)}. {remedy}", "unusable"

    def _contains(self, original: Path, copy: Path) -> bool:
        """Whether a copy equals its original or the start of it, as one does that was made during the run."""
        if not original.is_file() or original.stat().st_size < copy.stat().st_size:
            return False
        if original.stat().st_size == copy.stat().st_size:
            return self._digest(original) == self._digest(copy)
        with original.open("rb") as whole, copy.open("rb") as part:
            return all(chunk == whole.read(len(chunk)) for chunk in iter(lambda: part.read(2**20), b""))

    def lost(self, sessions: list[Session]) -> Iterator[Problem]:
        """Yield the runs that are in the register but in none of these sessions."""
        missing = Register(self._study.folder).missing(sessions)
        entries = Register(self._study.folder).entries().values() if missing else ()
        has_real = any(not entry.simulated for entry in entries)
        places = {(session.participant, session.number) for session in sessions}
        for entry, path in {entry: path for path, entry in missing.items()}.items():
            if entry.simulated and has_real:  # it would not be scored anyway
                continue
            folder = f"sessions/sub-{entry.participant}/ses-{entry.session}"
            gone = f"{folder}/runs/{entry.run}" if (entry.participant, entry.session) in places else folder
            yield Problem(
                f"The run {entry.run} of participant {entry.participant}, session {entry.session} is missing: "
                f"{gone} is gone. Restore it from a backup. "
                f"If you removed it on purpose, delete {self._relative(path)}.",
                "note" if entry.simulated else "fault",
                entry.participant,
                entry.session,
                "run",
            )
