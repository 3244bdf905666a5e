"""log.csv: the withdrawals, relabellings, merges, exports and saved models of a study."""

from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime
from pathlib import Path

from affectrig.io.tables import read_table, write_table
from affectrig.people.roster import same_id
from affectrig.store.identity import fingerprint, session_uuids

WITHDRAWN = "withdrawn"
RELABELLED = "relabelled"
EXPORTED = "exported"
MERGED = "merged"
TRAINED = "trained"


@dataclass(frozen=True)
class LogEntry:
    date: str
    action: str
    participant: str = ""
    detail: str = ""


class Log:
    def __init__(self, study_folder: Path):
        self._path = study_folder / "log.csv"

    def entries(self, *actions: str) -> list[LogEntry]:
        """List the entries with any of these actions, or all entries if none is given."""
        rows = read_table(self._path, ["action"]) if self._path.exists() else []
        found = (LogEntry(*(row[field.name] for field in fields(LogEntry))) for row in rows)
        return [entry for entry in found if not actions or entry.action in actions]

    def about(self, participant: str, *actions: str) -> list[LogEntry]:
        return [entry for entry in self.entries(*actions) if same_id(entry.participant, participant)]

    def has_receipt(self, session_folder: Path, action: str) -> bool:
        """Whether a withdrawal lists this session. It is recognised by its UUID, under any ID and on any PC."""
        fingerprints = set(map(fingerprint, session_uuids(session_folder)))
        return any(fingerprints.intersection(entry.detail.split()) for entry in self.entries(action))

    def rename(self, participant: str, right: str, action: str) -> None:
        """Give a participant's entries with this action to the ID `right`."""
        if entries := self.about(participant, action):
            renamed = (replace(entry, participant=right) if entry in entries else entry for entry in self.entries())
            write_table(self._path, list(map(asdict, renamed)))

    def add(self, action: str, participant: str = "", detail: str = "", dropping: list[LogEntry] | None = None) -> None:
        """Append an entry, and remove those in `dropping`.

        An entry that equals the last one is not added again, so that interrupted work can be repeated.
        """
        entry = LogEntry(datetime.now(UTC).date().isoformat(), action, participant, detail)
        kept = [row for row in self.entries() if row not in (dropping or [])]
        write_table(self._path, [asdict(row) for row in (kept if kept[-1:] == [entry] else [*kept, entry])])
