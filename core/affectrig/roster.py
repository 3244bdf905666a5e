"""participants.csv: who takes part, and the slot that decides their order."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock

from affectrig.errors import UserError
from affectrig.tables import Row, read_table, write_table

COLUMNS = ("participant", "slot", "dropout", "simulated")


@dataclass(frozen=True)
class Participant:
    id: str
    slot: int | None
    dropout: bool
    simulated: bool
    cells: dict[str, str]

    @property
    def columns(self) -> dict[str, str]:
        """The lab's own columns."""
        return {name: value for name, value in self.cells.items() if name not in COLUMNS}


def check_id(participant: str) -> None:
    if re.search(r"[/\\]|\.\.|:", participant):
        raise UserError(f"the ID '{participant}' holds a path.", "Use letters, digits, - and _ only, as in 01.")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}", participant):
        raise UserError(f"'{participant}' cannot be an ID.", "Use up to 32 of A–Z, digits, - and _, as in 01.")


def canonical_id(participant: str) -> str:
    """IDs that are equal here are one person to Windows, or to a spreadsheet."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", participant.lower())


def confusable(participant: str, known: str) -> UserError:
    return UserError(
        f"the ID '{participant}' differs from '{known}' only in case or leading zeros.",
        f"If this is the same person, use '{known}'. If not, choose another ID.",
    )


class Roster:
    def __init__(self, path: Path):
        self.path = path
        self._lock = FileLock(path.with_name(".participants.lock"))

    def read(self) -> list[Participant]:
        people: dict[str, Participant] = {}
        for row in read_table(self.path, required=["participant"]) if self.path.exists() else []:
            person = _participant(row)
            if twin := people.get(canonical_id(person.id)):
                raise row.error(f"'{person.id}' is already listed, as '{twin.id}'.", "Keep one of the rows.")
            people[canonical_id(person.id)] = person
        return list(people.values())

    def find(self, participant: str) -> Participant | None:
        # Loosely, since a spreadsheet saves 01 as 1.
        return next((p for p in self.read() if canonical_id(p.id) == canonical_id(participant)), None)

    def enrol(
        self,
        participant: str,
        simulated: bool,
        slot: int | None = None,
        columns: dict[str, str] | None = None,
    ) -> Participant:
        """Give the lowest free slot to someone who has none. Simulated people take no real person's slot."""
        with self._lock:
            people = self.read()
            known = next((p for p in people if canonical_id(p.id) == canonical_id(participant)), None)
            if known and known.slot and known.simulated == simulated:
                return known
            taken = {p.slot for p in people if p.simulated == simulated and not p.dropout}
            slot = slot or next(number for number in count(1) if number not in taken)
            cells = dict(known.cells if known else columns or {})
            cells |= {"participant": participant, "slot": str(slot), "simulated": "yes" if simulated else ""}
            rows = [cells if person is known else person.cells for person in people]
            write_table(self.path, rows if known else [*rows, cells], COLUMNS)
            return Participant(participant, slot, False, simulated, cells)

    def restore(self, participant: str, before: Participant | None) -> None:
        """Undo an enrolment, so that a mistyped ID keeps no slot."""
        with self._lock:
            people = [before if canonical_id(p.id) == canonical_id(participant) else p for p in self.read()]
            write_table(self.path, [person.cells for person in people if person], COLUMNS)


def _participant(row: Row) -> Participant:
    try:
        check_id(row["participant"])
    except UserError as error:
        raise row.error(str(error), "") from None
    slot = row.number("slot")
    if slot is not None and (slot < 1 or not slot.is_integer()):
        raise row.error(f"the slot is '{row['slot']}'.", "Give a whole number from 1, or leave it empty.")
    return Participant(
        row["participant"], int(slot) if slot else None, row.flag("dropout"), row.flag("simulated"), row.cells
    )
