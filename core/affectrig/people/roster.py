"""The roster, participants.csv: who takes part, their consents, and their counterbalancing slots."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from filelock import FileLock

from affectrig.errors import UserError
from affectrig.io.tables import TableRow, read_header, read_table, write_table
from affectrig.parsing import is_yes

COLUMNS = ("participant", "slot", "dropout", "simulated")
OPTIONAL_COLUMNS = ("pilot", "language", "consent_face", "consent_voice", "consent_share")
RESERVED_COLUMNS = (*COLUMNS, *OPTIONAL_COLUMNS, "listed")
ID_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}"
Consent = Literal["face", "voice", "share"]
CONSENTS: tuple[Consent, ...] = ("face", "voice", "share")
_WORDS_FOR_CONSENT = {
    "face": "fac(e|ial)|video|camera|webcam",
    "voice": "voice|audio|sound|speech|microphone",
    "share": "shar(e|ing)",
}


@dataclass(frozen=True)
class Participant:
    """One row of the roster. `cells` holds the whole row as text."""

    id: str
    slot: int | None
    dropout: bool
    simulated: bool
    cells: dict[str, str]

    @property
    def columns(self) -> dict[str, str]:
        """The cells that the lab may fill in, as opposed to those that affectrig keeps."""
        return {name: value for name, value in self.cells.items() if name not in (*COLUMNS, "listed")}

    @property
    def language(self) -> str:
        return self.cells.get("language", "").lower()

    @property
    def pilot(self) -> bool:
        return is_yes(self.cells.get("pilot", ""))

    def agrees_to(self, what: Consent) -> bool:
        """Whether they have consented. Without such a column everyone has. With it, a real person needs a yes."""
        cell = self.cells.get(f"consent_{what}")
        return cell is None or is_yes(cell) or (self.simulated and not cell)

    def consent_is_unknown(self, what: Consent) -> bool:
        """Whether they need a yes, and their cell is still empty."""
        return not self.agrees_to(what) and not self.cells[f"consent_{what}"]


def check_id(participant: str) -> None:
    """Raise a UserError unless the ID can be used in a folder's name."""
    if re.search(r"[/\\]|\.\.|:", participant):
        raise UserError(f"the ID '{participant}' holds a path.", "Use letters, digits, - and _ only, as in 01.")
    if not re.fullmatch(ID_PATTERN, participant):
        raise UserError(f"'{participant}' cannot be an ID.", "Use up to 32 of A–Z, digits, - and _, as in 01.")


def canonical_id(participant: str) -> str:
    """Return an ID in lower case and without leading zeros, since Windows and spreadsheets ignore those."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", participant.lower())


def same_id(first: str, second: str) -> bool:
    return canonical_id(first) == canonical_id(second)


def id_in(cell: str) -> str:
    """Return the canonical ID in a table's cell, which may be written as a folder's name, such as sub-01."""
    return canonical_id(cell.removeprefix("sub-"))


def confusable(participant: str, known: str) -> UserError:
    """Return the error for an ID that differs from a known one only in case or leading zeros."""
    return UserError(
        f"the ID '{participant}' differs from '{known}' only in case or leading zeros.",
        f"If this is the same person, use '{known}'. If not, choose another ID.",
    )


class IdSet:
    """A set of IDs in which case and leading zeros are ignored."""

    def __init__(self, ids: Iterable[str]):
        self._ids = set(map(canonical_id, ids))

    def __contains__(self, participant: str) -> bool:
        return canonical_id(participant) in self._ids


class Roster:
    """Reads and changes participants.csv. The file is read again each time, since people edit it by hand."""

    def __init__(self, path: Path):
        self.path = path
        self._lock = FileLock(path.with_name(".participants.lock"))

    def read(self) -> list[Participant]:
        people: dict[str, Participant] = {}
        rows = read_table(self.path, required=["participant"]) if self.path.exists() else []
        if rows:
            self._check_consent_columns(rows[0].cells.keys())
        for row in rows:
            person = _participant(row)
            if earlier := people.get(canonical_id(person.id)):
                raise row.error(f"'{person.id}' is already listed, as '{earlier.id}'.", "Keep one of the rows.")
            people[canonical_id(person.id)] = person
        return list(people.values())

    def _check_consent_columns(self, columns: Collection[str]) -> None:
        """Refuse a heading such as consent_video, whose refusals would be ignored."""
        for what, words in _WORDS_FOR_CONSENT.items():
            similar = [name for name in columns if "consent" in name and re.search(words, name)]
            if similar and f"consent_{what}" not in similar:
                raise UserError(
                    f"the column '{similar[0]}' is not read, so everyone would be taken to have agreed.",
                    f"Rename it consent_{what}. If it means something else, add that column beside it.",
                    file=self.path,
                )

    def find(self, participant: str) -> Participant | None:
        """Return a participant's row. Case and leading zeros are ignored, since a spreadsheet saves 01 as 1."""
        return next((p for p in self.read() if same_id(p.id, participant)), None)

    def has_consent(self, participant: str, what: Consent) -> bool:
        """Whether a participant has agreed. Having no row counts as having an empty cell."""
        person = self.find(participant)
        return person.agrees_to(what) if person else f"consent_{what}" not in self._header()

    def pilots(self) -> IdSet:
        return IdSet(person.id for person in self.read() if person.pilot)

    def enrol(
        self,
        participant: str,
        simulated: bool,
        slot: int | None = None,
        columns: dict[str, str] | None = None,
        changes: dict[str, str] | None = None,
    ) -> Participant:
        """Add or update a participant's row. Someone without a slot gets `slot`, or else the lowest free one.

        Simulated participants and pilots have their own series of slots. `columns` fills a new row only, while
        `changes` is written to an existing row too.
        """
        with self._lock:
            people = self.read()
            known = next((p for p in people if same_id(p.id, participant)), None)
            cells = dict(known.cells) if known else dict.fromkeys(self._header(), "") | (columns or {})
            cells |= changes or {}
            pilot = is_yes(cells.get("pilot", ""))
            if known and known.slot and (known.simulated, known.pilot) == (simulated, pilot):
                slot = known.slot
            taken = {p.slot for p in people if (p.simulated, p.pilot) == (simulated, pilot) and not p.dropout}
            slot = slot or next(number for number in count(1) if number not in taken)
            cells |= {"participant": participant, "slot": str(slot), "simulated": "yes" if simulated else ""}
            if not known:
                self._write([*(person.cells for person in people), cells])
            elif cells | {"participant": known.id} != dict.fromkeys(COLUMNS, "") | known.cells:
                self._write([cells if person is known else person.cells for person in people])
            return Participant(participant, slot, False, simulated, cells)

    def add(self, participants: Iterable[str]) -> None:
        """List new participants in advance, each with the lowest free slot."""
        with self._lock:
            people = self.read()
            taken = {p.slot for p in people if not (p.simulated or p.pilot or p.dropout)}
            free = (str(number) for number in count(1) if number not in taken)
            rows = [{"participant": name, "slot": next(free), "listed": "yes"} for name in participants]
            self._write([person.cells for person in people] + rows)

    def set_cells(self, participant: str, changes: dict[str, str]) -> None:
        with self._lock:
            self._write([p.cells | (changes if same_id(p.id, participant) else {}) for p in self.read()])

    def refuse(self, participant: str, consents: Iterable[Consent]) -> None:
        """Record that a participant has withdrawn these consents, also if the roster had no row for them."""
        with self._lock:
            if not self.find(participant):
                self._write([*(person.cells for person in self.read()), {"participant": participant}])
            self.set_cells(participant, {f"consent_{what}": "no" for what in consents})

    def consent_notes(self, changes: Iterable[str]) -> list[str]:
        """Warn if writing these columns adds a consent column, since everyone else then needs a yes in it."""
        header, others = self._header(), len(self.read()) > 1
        added = [name for name in changes if name.startswith("consent_") and name not in header and others]
        return [
            f"Note: the roster gets the column {name}. Whoever has no 'yes' there is treated as not having agreed. "
            "Write yes there for the others who have agreed."
            for name in added
        ]

    def fill_in(self, participant: str, cells: Mapping[str, str]) -> list[str]:
        """Fill a participant's empty cells from another source, and return notes on conflicts.

        In a conflict the existing value stays, except that a refusal of consent always wins.
        """
        person = self.find(participant)
        assert person
        changes, notes = {}, []
        for name, theirs in cells.items():
            ours, is_consent = person.cells.get(name), name.startswith("consent_")
            if not ours and (theirs or (is_consent and ours is None)):
                changes[name] = theirs
            elif ours and theirs and (is_yes(ours) != is_yes(theirs) if is_consent else ours.lower() != theirs.lower()):
                kept = changes[name] = "no" if is_consent else ours
                notes.append(
                    f"Note: {participant}'s {name} is given as '{ours}' and as '{theirs}'. It is now '{kept}'."
                )
        notes += self.consent_notes(changes)
        if changes:
            self.set_cells(participant, changes)
        return notes

    def move(self, wrong: str, right: str, slot: int | None, moved_all: bool) -> None:
        """Update the roster after sessions were relabelled. `moved_all` says that `wrong` has no session left.

        The slot follows the sessions. What the lab entered in advance stays with its own ID.
        """
        with self._lock:
            old, new = self.find(wrong), self.find(right)
            was_listed = bool(old and is_yes(old.cells.get("listed", "")))
            kinds = {name: old.cells[name] for name in ("simulated", "pilot") if old and old.cells.get(name)}
            cells = (new.cells if new else old.cells if old and not was_listed else {}) | {"participant": right} | kinds
            if slot:
                cells["slot"] = str(slot)
            if was_listed:
                cells["listed"] = "yes"
            rows = []
            for person in self.read():
                if person != old or not moved_all:
                    rows.append(cells if person == new else person.cells)
                elif was_listed:
                    rows.append(person.cells | {"slot": "", "simulated": ""})
            self._write(rows if new else [*rows, cells])

    def _header(self) -> list[str]:
        return read_header(self.path, ["participant"]) if self.path.exists() else []

    def _write(self, rows: list[dict[str, str]]) -> None:
        write_table(self.path, rows, [*COLUMNS, *self._header()])

    def restore(self, participant: str, before: Participant | None) -> None:
        """Put back a participant's earlier row, or remove their row if `before` is None."""
        with self._lock:
            people = [before if same_id(p.id, participant) else p for p in self.read()]
            self._write([person.cells for person in people if person])


def _participant(row: TableRow) -> Participant:
    try:
        check_id(row["participant"])
    except UserError as error:
        raise row.error(str(error), "") from None
    for name in ("pilot", "listed", *(f"consent_{what}" for what in CONSENTS)):
        row.flag(name)
    if not re.fullmatch(r"[A-Za-z0-9_-]{0,64}", row["language"]):
        raise row.error(f"the language is '{row['language']}'.", "Give a code such as en, ja or pl.")
    slot = row.number("slot")
    if slot is not None and (slot < 1 or not slot.is_integer()):
        raise row.error(f"the slot is '{row['slot']}'.", "Give a whole number from 1, or leave it empty.")
    return Participant(
        row["participant"], int(slot) if slot else None, row.flag("dropout"), row.flag("simulated"), row.cells
    )
