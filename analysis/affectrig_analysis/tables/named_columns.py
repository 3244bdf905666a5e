"""Makes factors and answers of the columns that `scoring.factors` and `scoring.answers` name."""

from dataclasses import replace

import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.errors import suggest
from affectrig.io.tables import column_name
from affectrig.parsing import parse_number
from affectrig.people.roster import Participant, canonical_id
from affectrig.phrases import counted, first_few
from affectrig_analysis.features.cohort_scores import KEYS, CohortScores

_OWN_COLUMNS = (*KEYS, "status", "onset", "duration", "reason", "dimension", "simulated")
_TAKEN = {"visit", "time", "value", "measure", "trials", "trials_left_out", "sme", "of", "excluded", "missing"}
"""The tables of results have columns of these names."""


def factor_name(column: str) -> str:
    """The name of the factor that a column becomes. A colon would make it read as an interaction."""
    return f"{column}_factor" if column in _TAKEN else column.replace(":", "_")


def roster_columns(trials: pd.DataFrame, people: list[Participant]) -> pd.DataFrame:
    """Return the lab's own columns of participants.csv, with a row for each trial."""
    roster = {canonical_id(person.id): person.columns for person in people}
    return pd.DataFrame([roster.get(canonical_id(name), {}) for name in trials["participant"]], trials.index)


def with_named_columns(scores: CohortScores, scoring: Scoring, people: list[Participant]) -> CohortScores:
    """A factor may be a column of the trials or of participants.csv. An answer is a column of the trials."""
    trials, notes = scores.trials.copy(), list(scores.notes)
    about_people = roster_columns(trials, people)
    of_trials = {column_name(name): trials[name] for name in trials.columns.difference(_OWN_COLUMNS)}
    of_people = {column_name(name): about_people[name] for name in about_people}

    def find(setting: str, names: tuple[str, ...], known: dict[str, pd.Series]) -> list[pd.Series]:
        for name in (name for name in names if column_name(name) not in known):
            advice = suggest(name, [str(column.name) for column in known.values()])
            notes.append(f"'{name}' in scoring.{setting} had no effect, because there is no such column. {advice}")
        return [known[name] for name in dict.fromkeys(map(column_name, names)) if name in known]

    further = tuple(name for name in scoring.factors if column_name(name) not in ("label", "session"))
    factors = find("factors", further, of_people | of_trials)
    for column in factors:
        # People type "Control" in one row and "control" in the next.
        texts = _as_text(column)
        trials[column.name] = texts.groupby(texts.str.casefold()).transform("first")
    answers = find("answers", scoring.answers, of_trials)
    for column in answers:
        texts = _as_text(column)
        trials[column.name] = numbers = texts.map(parse_number).astype(float)
        if len(unread := texts[numbers.isna() & (texts != "")]):
            examples = first_few([f"'{text}'" for text in unread.unique()], 3)
            notes.append(f"{column.name} is missing in {counted(len(unread), 'trial')} without a number: {examples}.")
    named_factors, named_answers = ([str(column.name) for column in columns] for columns in (factors, answers))
    named = replace(scores, trials=trials, notes=notes, named_factors=named_factors, named_answers=named_answers)
    return _with_free_names(named)


def _with_free_names(scores: CohortScores) -> CohortScores:
    """Copy each factor whose name the tables use for something else, and make the copy the factor."""
    return replace(
        scores,
        trials=scores.trials.assign(**{factor_name(name): scores.trials[name] for name in scores.conditions}),
        sessions=[replace(each, conditions=list(map(factor_name, each.conditions))) for each in scores.sessions],
        named_factors=list(map(factor_name, scores.named_factors)),
    )


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), "").astype(str).str.strip()
