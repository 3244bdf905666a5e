"""Writes the reviewer's decisions into exclusions.csv, and keeps them there while a spreadsheet has it open."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from threading import Lock

from affectrig.errors import UserError
from affectrig.io.tables import as_text, write_table
from affectrig.people.exclusions import NAME, Exclusion, exclusion_in, exclusion_rows, read_exclusions
from affectrig.people.roster import canonical_id
from affectrig.session import Session
from affectrig.study import Study

COLUMNS = ("participant", "session", "block", "trial", "channel", "reason")
SAVE_SECONDS = 1.0


@dataclass(frozen=True)
class Change:
    """A row that is to be in the file, or to be absent from it."""

    session: Session
    rule: Exclusion
    cells: dict[str, str]
    is_added: bool


def _subject(rule: Exclusion) -> Exclusion:
    """What a row is about. Its reason is left out, since a spreadsheet or the file's format may respell it."""
    return replace(rule, reason="")


class Decisions:
    """The changes since the review began. All tabs share them."""

    def __init__(self, study: Study):
        self._folder, self._lock = study.folder, Lock()
        self._history: list[list[Change]] = []
        self._wanted: dict[Exclusion, Change] = {}
        self._in_file = self._read()
        self._saved_at = 0.0
        self.problem = ""
        """Why the file does not hold all decisions yet."""

    def rules(self) -> list[Exclusion]:
        """The lab's own rows and the decisions, whether or not those could be saved."""
        with self._lock:
            rules = {subject: rule for subject, (rule, _) in self._in_file.items()}
            rules |= {subject: change.rule for subject, change in self._wanted.items()}
            return [
                rule for subject, rule in rules.items() if subject not in self._wanted or self._wanted[subject].is_added
            ]

    def add(
        self,
        session: Session,
        block: str,
        trial: int,
        channel: str,
        reason: str,
        keep: bool,
        blind: bool,
        replaced: Sequence[Exclusion],
    ) -> None:
        """A `trial` of 0 with no block stands for the whole session. One undo also brings back the `replaced` rows."""
        reason = " ".join(reason.split())
        if not reason:
            raise UserError("a decision needs a reason.")
        if any(as_text(name) != name for name in (block, channel)):
            raise UserError(f"a spreadsheet would take '{channel or block}' for a formula.", "Write this row by hand.")
        person = canonical_id(session.participant)
        rule = Exclusion(person, session.number, block.casefold(), trial, "", channel.casefold(), reason, keep)
        # A cell loses one leading 'sub-' when it is read.
        spelt = f"sub-{session.participant}" if session.participant.startswith("sub-") else session.participant
        cells = dict(
            zip(
                COLUMNS,
                (spelt, str(session.number), block, str(trial or ""), channel, reason),
                strict=True,
            )
        )
        cells |= {"decision": "keep"} if keep else {}
        cells |= {
            "date": date.today().isoformat(),
            "note": f"reviewed {'blind' if blind else 'with the condition shown'}",
        }
        if _subject(rule) in map(_subject, self.rules()):
            raise UserError("this has already been decided.", "To change the reason, remove that decision first.")
        self._make([*(self._removal(session, other) for other in replaced), Change(session, rule, cells, True)])

    def remove(self, session: Session, rule: Exclusion) -> None:
        self._make([self._removal(session, rule)])

    def undo(self) -> Change | None:
        """Take back the latest change, and return it."""
        with self._lock:
            if not self._history:
                return None
            changes = self._history.pop()
            self._wanted |= {_subject(each.rule): replace(each, is_added=not each.is_added) for each in changes}
        self.save()
        return changes[-1]

    def unsaved(self) -> list[Change]:
        return [change for subject, change in self._wanted.items() if (subject in self._in_file) != change.is_added]

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        """Read the file again, and make the changes that it lacks. A spreadsheet may have saved an older copy."""
        with self._lock:
            self._saved_at = time.monotonic()
            # Nothing may be written about someone who has withdrawn meanwhile.
            self._wanted = {rule: change for rule, change in self._wanted.items() if change.session.exists()}
            try:
                self._in_file = self._read()
                if changes := self.unsaved():
                    self._write(changes)
                self.problem = ""
            except (UserError, OSError) as error:
                self.problem = str(error)

    def _removal(self, session: Session, rule: Exclusion) -> Change:
        known = self._in_file.get(_subject(rule))
        return Change(session, rule, known[1] if known else self._wanted[_subject(rule)].cells, False)

    def _make(self, changes: list[Change]) -> None:
        with self._lock:
            self._history.append(changes)
            self._wanted |= {_subject(change.rule): change for change in changes}
        self.save()

    def _write(self, changes: list[Change]) -> None:
        if any((self._folder / name).exists() for name in (f"~${NAME}", f".~lock.{NAME}#")):
            raise UserError("a spreadsheet has it open.", "Close it there.", file=self._folder / NAME)
        rows, removed = (
            exclusion_rows(self._folder),
            {_subject(change.rule) for change in changes if not change.is_added},
        )
        kept = [row.cells for row in rows if _subject(exclusion_in(row)) not in removed]
        added = [change.cells for change in changes if change.is_added]
        write_table(self._folder / NAME, kept + added, list(rows[0].cells) if rows else COLUMNS)
        self._in_file = self._read()

    def _read(self) -> dict[Exclusion, tuple[Exclusion, dict[str, str]]]:
        return {_subject(rule): (rule, row.cells) for rule, row in read_exclusions(self._folder).items()}
