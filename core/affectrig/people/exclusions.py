"""exclusions.csv: what the lab has decided to leave out, and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from affectrig.data.channels import Channel
from affectrig.data.electrodes import is_same_electrode
from affectrig.errors import FaultList, UserError, suggest
from affectrig.io.tables import TableRow, read_table
from affectrig.people.roster import canonical_id, id_in
from affectrig.store.plan import Trial

NAME = "exclusions.csv"
_SELECTORS = ("participant", "session", "block", "trial", "stimulus", "channel")
_REMARKS = ("reason", "note", "notes", "comment", "comments", "remark", "remarks", "date", "by")


@dataclass(frozen=True)
class Exclusion:
    """An empty field stands for all."""

    participant: str
    session: int
    block: str
    trial: int
    stimulus: str
    channel: str
    reason: str

    def is_about(self, participant: str, session: int) -> bool:
        return self.participant in ("", canonical_id(participant)) and self.session in (0, session)

    def covers(self, trial: Trial) -> bool:
        in_block = self.block in ("", trial.block.casefold()) and self.trial in (0, trial.number)
        return in_block and self.stimulus in ("", trial.stimulus_id.casefold())

    def names(self, channel: Channel) -> bool:
        """An fNIRS pair such as S1_D1 stands for all its wavelengths."""
        pair = channel.name.partition(" ")[0] if channel.kind == "fnirs" else channel.name
        is_electrode = channel.kind == "eeg" and is_same_electrode(self.channel, channel.name)
        return is_electrode or self.channel in (channel.name.casefold(), pair.casefold(), channel.kind)


def reasons_for(trial: Trial, exclusions: Iterable[Exclusion]) -> str:
    """Why the whole trial is left out, or ''."""
    return "; ".join(dict.fromkeys(one.reason for one in exclusions if not one.channel and one.covers(trial)))


def read_exclusions(folder: Path) -> dict[Exclusion, TableRow]:
    faults, found = FaultList(), {}
    rows = read_table(folder / NAME, ["participant", "reason"]) if (folder / NAME).exists() else []
    # A misspelt 'trial' would exclude the whole participant.
    for name in rows[0].cells.keys() - {*_SELECTORS, *_REMARKS} if rows else ():
        raise UserError(f"there is a column '{name}'.", suggest(name, _SELECTORS + _REMARKS), file=folder / NAME)
    for row in rows:
        with faults.catching():
            if not (row["reason"] and any(row[name] for name in _SELECTORS)):
                raise row.error("the row must say what is left out, and why.", "Fill it in, or remove it.")
            person = id_in(row["participant"])
            block, stimulus, channel = (row[name].casefold() for name in ("block", "stimulus", "channel"))
            one = Exclusion(
                person, _count(row, "session"), block, _count(row, "trial"), stimulus, channel, row["reason"]
            )
            found[one] = row
    faults.raise_any()
    return found


def _count(row: TableRow, column: str) -> int:
    number = row.number(column)
    if row[column] and not (number and number >= 1 and number.is_integer()):
        raise row.error(f"the {column} is '{row[column]}'.", "Give one whole number from 1 in each row.")
    return int(number or 0)
