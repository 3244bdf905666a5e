"""log.csv: what was done to a study's participants, and where copies of their data went."""

from dataclasses import asdict, dataclass, fields, replace
from datetime import UTC, datetime
from pathlib import Path

from affectrig.io.tables import read_table, write_table
from affectrig.people.roster import canonical_id

WITHDRAWN, VIDEO_WITHDRAWN, RELABELLED, EXPORTED, MERGED = (
    "withdrawn",
    "video withdrawn",
    "relabelled",
    "exported",
    "merged",
)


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
        rows = read_table(self._path, ["action"]) if self._path.exists() else []
        found = (LogEntry(*(row[field.name] for field in fields(LogEntry))) for row in rows)
        return [entry for entry in found if not actions or entry.action in actions]

    def about(self, participant: str, *actions: str) -> list[LogEntry]:
        return [
            entry for entry in self.entries(*actions) if canonical_id(entry.participant) == canonical_id(participant)
        ]

    def rename(self, participant: str, right: str, action: str) -> None:
        if own := self.about(participant, action):
            renamed = (replace(one, participant=right) if one in own else one for one in self.entries())
            write_table(self._path, list(map(asdict, renamed)))

    def add(self, action: str, participant: str = "", detail: str = "", dropping: list[LogEntry] | None = None) -> None:
        """The same entry twice in a row is one, so that finishing interrupted work adds none."""
        entry = LogEntry(datetime.now(UTC).date().isoformat(), action, participant, detail)
        kept = [one for one in self.entries() if one not in (dropping or [])]
        write_table(self._path, [asdict(one) for one in (kept if kept[-1:] == [entry] else [*kept, entry])])
