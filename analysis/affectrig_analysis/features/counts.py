"""counts.csv: what became of each session's trials. The report and `score` take their totals from it."""

from dataclasses import dataclass
from typing import Literal, get_args

import pandas as pd

TrialOutcome = Literal["scored", "excluded", "repeated", "incomplete"]


@dataclass(frozen=True)
class Totals:
    """A participant or a session counts if at least one of its trials was scored."""

    participants: int
    sessions: int
    trials: int
    trials_begun: int

    @classmethod
    def of(cls, counts: pd.DataFrame) -> "Totals":
        scored = counts[counts["scored"] > 0]
        return cls(
            scored["participant"].nunique(), len(scored), int(scored["scored"].sum()), int(counts["begun"].sum())
        )


def count_row(participant: str, session: int, outcomes: list[TrialOutcome]) -> dict[str, str | int]:
    """One session's row, from the outcome of each attempt that was not practice."""
    row: dict[str, str | int] = {"participant": participant, "session": session, "begun": len(outcomes)}
    return row | {outcome: outcomes.count(outcome) for outcome in get_args(TrialOutcome)}
