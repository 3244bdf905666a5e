"""exclusions.csv: the participants, trials and channels that the lab leaves out or keeps, with the reasons."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from affectrig.data.channels import Channel
from affectrig.data.electrodes import is_same_electrode
from affectrig.errors import FaultList, UserError, suggest
from affectrig.io.tables import TableRow, read_table, write_table
from affectrig.parsing import parse_number
from affectrig.people.roster import canonical_id, id_in
from affectrig.store.plan import Trial

NAME = "exclusions.csv"
_SELECTORS = ("participant", "session", "block", "trial", "stimulus", "channel")
_REMARKS = ("reason", "decision", "note", "notes", "comment", "comments", "remark", "remarks", "date", "by")


@dataclass(frozen=True)
class Exclusion:
    """One row of exclusions.csv. An empty text or a 0 matches everything."""

    participant: str
    session: int
    block: str
    trial: int
    stimulus: str
    channel: str
    reason: str
    is_kept: bool = False
    """Whether the row keeps trials that an artifact rule would reject, in place of excluding anything."""

    def is_about(self, participant: str, session: int) -> bool:
        """Whether the row applies to this session."""
        return self.participant in ("", canonical_id(participant)) and self.session in (0, session)

    def covers(self, trial: Trial) -> bool:
        """Whether the row applies to this trial."""
        return self.covers_row(trial.block, trial.number, trial.stimulus_id)

    def covers_row(self, block: str, trial: int, stimulus: str) -> bool:
        """Whether the row applies to the trial that has these keys in a result table."""
        in_block = self.block in ("", block.casefold()) and self.trial in (0, trial)
        return in_block and self.stimulus in ("", stimulus.casefold())

    def names(self, channel: Channel) -> bool:
        """Whether the row names this channel or its kind.

        An fNIRS pair such as S1_D1 stands for all its wavelengths.
        """
        pair = channel.name.partition(" ")[0] if channel.kind == "fnirs" else channel.name
        is_electrode = channel.kind == "eeg" and is_same_electrode(self.channel, channel.name)
        return is_electrode or self.channel in (channel.name.casefold(), pair.casefold(), channel.kind)


def reasons_for(trial: Trial, exclusions: Iterable[Exclusion]) -> str:
    """Join the reasons for which a whole trial is excluded. The text is empty if it is not."""
    of_trials = (row for row in exclusions if not row.channel and not row.is_kept)
    return "; ".join(dict.fromkeys(row.reason for row in of_trials if row.covers(trial)))


def read_exclusions(folder: Path) -> dict[Exclusion, TableRow]:
    """Read and validate a study's exclusions, each with its row for error messages."""
    faults, found = FaultList(), {}
    rows = read_table(folder / NAME, ["participant", "reason"]) if (folder / NAME).exists() else []
    # A misspelt 'trial' would exclude the whole participant.
    for name in rows[0].cells.keys() - {*_SELECTORS, *_REMARKS} if rows else ():
        raise UserError(f"there is a column '{name}'.", suggest(name, _SELECTORS + _REMARKS), file=folder / NAME)
    for row in rows:
        with faults.catching():
            found[exclusion_in(row)] = row
    faults.raise_any()
    return found


def exclusion_in(row: TableRow) -> Exclusion:
    """Interpret one row. Raises a UserError if it is invalid."""
    if not (row["reason"] and any(row[name] for name in _SELECTORS)):
        raise row.error("the row must say what is left out, and why.", "Fill it in, or remove it.")
    block, stimulus, channel, decision = (row[name].casefold() for name in ("block", "stimulus", "channel", "decision"))
    if decision not in ("", "exclude", "keep"):
        raise row.error(f"the decision is '{row['decision']}'.", "Write exclude or keep, or leave it empty to exclude.")
    if decision == "keep" and channel:
        raise row.error("only a whole trial can be kept.", "Empty the row's channel.")
    session, trial = _whole_number(row, "session"), _whole_number(row, "trial")
    return Exclusion(
        id_in(row["participant"]), session, block, trial, stimulus, channel, row["reason"], decision == "keep"
    )


def _whole_number(row: TableRow, column: str) -> int:
    number = row.number(column)
    if row[column] and not (number and number >= 1 and number.is_integer()):
        raise row.error(f"the {column} is '{row[column]}'.", "Give one whole number from 1 in each row.")
    return int(number or 0)


def exclusion_rows(folder: Path) -> list[TableRow]:
    """Read the rows of a study's exclusions.csv without interpreting them."""
    return read_table(folder / NAME, ["participant"]) if (folder / NAME).exists() else []


def rewrite_exclusions(folder: Path, participant: str, new_id: str | None, sessions: Sequence[int] = ()) -> None:
    """Give a participant's rows to `new_id`, or delete them if that is None. `sessions` limits this to those visits."""
    rows, kept = exclusion_rows(folder), []
    for row in rows:
        is_theirs = id_in(row["participant"]) == canonical_id(participant)
        if not is_theirs or (sessions and parse_number(row["session"]) not in sessions):
            kept.append(row.cells)
        elif new_id:
            kept.append(row.cells | {"participant": new_id})
    if kept != [row.cells for row in rows]:
        write_table(folder / NAME, kept, list(rows[0].cells))
