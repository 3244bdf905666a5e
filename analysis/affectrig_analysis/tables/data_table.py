"""Builds data.csv, which has a row for each trial and suits a mixed model, with its codebook and timecourses.csv."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from affectrig.config.scoring import Scoring
from affectrig.people.roster import OPTIONAL_COLUMNS, Participant
from affectrig.store.trial_rows import yes_no
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.measures.methods import column_meanings
from affectrig_analysis.features.modalities import MODALITIES, MainFeature
from affectrig_analysis.features.response_times import RESPONSES, rule_in_words, speeded_names
from affectrig_analysis.features.time_courses import LEAST_RATED_SHARE, RatingTrace, rating_groups
from affectrig_analysis.features.trials import ATTEMPT_KEYS, REDONE, REPEATED, AttemptKey
from affectrig_analysis.tables.named_columns import roster_columns

_KEYS = {
    "participant": "The participant's ID.",
    "session": "The number of the visit, counted from 1.",
    "block": "The block's name.",
    "trial": "The trial's position in its block, counted from 1.",
    "attempt": "The attempt at this trial. It is above 1 if the trial had been started before.",
    "stimulus": "The stimulus's id in its manifest.",
    "label": "The stimulus's label in its manifest.",
    "status": "Whether the trial was complete, interrupted or skipped.",
    "earlier_viewings": "How often this person had been shown the same file before, in any block or visit.",
    "norm_valence": "The stimulus's normative valence, from its manifest.",
    "norm_arousal": "The stimulus's normative arousal, from its manifest.",
}
_LAST = {
    "excluded": "Why this row has no answers or measures. It is empty for a row that is analysed.",
    "missing": "Why individual measures are missing in this row.",
    "simulated": "Whether the data are simulated.",
}
_TIMING = ["run", "onset", "duration", "reason", "dimension", "late_flips", "frames_shown", "dropped_frames"]
MOST_LEVELS, MOST_WORDINGS = 12, 4


class _Builder:
    """Collects the columns of data.csv, each with its meaning, unit and role for the codebook."""

    def __init__(self, scores: CohortScores):
        self.scores = scores
        self.trials = scores.trials[scores.trials["dimension"].fillna("") == ""].reset_index(drop=True)
        self.keys = list(self.trials[ATTEMPT_KEYS].itertuples(index=False, name=None))
        self.columns: dict[str, pd.Series] = {}
        self.meanings: dict[str, tuple[str, str, str]] = {}
        excluded = {AttemptKey.in_row(row): row["reason"] for s in scores.sessions for row in s.excluded}
        counts = self.trials.index.isin(scores.without_repeats(self.trials).index)
        repeats = np.where(counts, "", np.where(self.trials["stimulus"] == "", REDONE, REPEATED)).tolist()
        self.excluded = pd.Series([excluded.get(key, why) for key, why in zip(self.keys, repeats, strict=True)])

    def add(self, name: str, values: pd.Series, meaning: str, unit: str = "", role: str = "") -> None:
        """Add a column. A name that is taken gets a number, and a response is left empty in excluded rows."""
        free = next(
            n for n in (name, *(f"{name}_{i}" for i in range(2, 99))) if n not in self.columns and n not in _LAST
        )
        self.columns[free] = values.where(self.excluded == "") if role not in ("", "factor", "covariate") else values
        self.meanings[free] = meaning, unit, role

    def by_key(self, values: dict[tuple[object, ...], object]) -> pd.Series:
        return pd.Series([values.get(key) for key in self.keys])


def data_tables(
    scores: CohortScores, scoring: Scoring, people: list[Participant]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the tables of data.csv, codebook.csv and timecourses.csv."""
    table = _Builder(scores)
    for name, meaning in _KEYS.items():
        table.add(name, table.trials[name], meaning)
    by_content = scores.named_by_content(table.trials)["stimulus"]
    if not by_content.equals(table.trials["stimulus"].astype(str)):
        table.add("stimulus_content", by_content, "One name for each distinct file. The tests take it as the stimulus.")
    if scores.protocols:
        numbers = pd.Series([scores.protocols[key[:2]] for key in table.keys])
        table.add("protocol", numbers, "Which version of the study this session had. The report says how they differ.")
    _add_measures(table, scoring)
    _add_speeded_responses(table, scoring)
    _add_trial_columns(table)
    _add_continuous_ratings(table)
    _add_main_features(table)
    _add_once_a_session(table, [*scoring.measures, *(name for s in scores.sessions for name in s.subscales)])
    rows = roster_columns(table.trials, people)
    for name in rows.columns.difference([*OPTIONAL_COLUMNS, *scores.conditions], sort=False):
        table.add(name, rows[name], "A column of participants.csv.", role="covariate")
    missing: dict[tuple[object, ...], object] = {}
    measures = {name for name, (*_, role) in table.meanings.items() if role == "measure"}
    for row in (row for row in scores.left_out if row["what"] in measures and "attempt" in row):
        key = AttemptKey.in_row(row)
        missing[key] = f"{missing.get(key, '')}; {row['what']}: {row['reason']}".removeprefix("; ")
    last = {"excluded": table.excluded, "missing": table.by_key(missing), "simulated": yes_no(scores.simulated)}
    data = pd.DataFrame(table.columns | last)
    data = data[list(dict.fromkeys([*_KEYS, *scores.conditions, *data]))]
    meanings = table.meanings | {name: (meaning, "", "") for name, meaning in _LAST.items()}
    codebook = pd.DataFrame([_codebook_entry(name, data[name], *meanings[name]) for name in data])
    return data, codebook, _timecourses(scores, data)


def _add_trial_columns(table: _Builder) -> None:
    scores = table.scores
    wordings = dict.fromkeys(pair for session in scores.sessions for pair in session.answers)
    answers = {
        name: " Or: ".join([text for column, text in wordings if column == name][:MOST_WORDINGS])
        for name, _ in wordings
    }
    timing = {name: about for session in scores.sessions for name, about in session.timing_columns.items()}
    speeded = {f"{name}_rt" for name in speeded_names(scores)}
    for name in table.trials.columns.difference([*_KEYS, *_TIMING, "sound_dropouts", "simulated"], sort=False):
        scales = scores.scales[(scores.scales["name"] == name) & (scores.scales["type"] != "continuous")]
        ranges = " or ".join(dict.fromkeys(f"{row.low:g} to {row.high:g}" for row in scales.itertuples()))
        if name in speeded:
            meaning = f"The value of {name} as it was measured, with errors and outliers."
            table.add(f"{name}_raw", table.trials[name], meaning, "s", "detail")
        elif name in timing:
            table.add(name, table.trials[name], *timing[name], role="factor" if name in scores.conditions else "")
        elif name in answers:
            unit = ranges or ("s" if name.endswith("_rt") else "")
            role = "answer" if (scales["type"] != "item").any() or name in scores.named_answers else "other answer"
            table.add(name, table.trials[name], answers[name], unit, role)
        elif name in scores.named_answers:
            table.add(name, table.trials[name], "An answer that another program recorded.", role="answer")
        else:
            origin = "A factor of the design." if name in scores.conditions else "A column of the manifest."
            table.add(name, table.trials[name], origin, role="factor" if name in scores.conditions else "")


def _add_continuous_ratings(table: _Builder) -> None:
    rated: dict[tuple[str, str], list[RatingTrace]] = {}
    for group in rating_groups(table.scores.traces):
        rated.setdefault((group[0].dimension, group[0].mode), []).extend(group)
    for (dimension, mode), traces in rated.items():
        name, rating = f"{dimension}_{mode}", f"continuous {mode} rating of {dimension}"
        means = table.by_key({trace.viewing.key: trace.mean for trace in traces})
        meaning = f"The mean of the {rating}, where there is one. Empty if under {LEAST_RATED_SHARE:.0%} was rated."
        table.add(f"{name}_mean", means.astype(float), meaning, role="rating")
        shares = table.by_key({trace.viewing.key: trace.rated_share for trace in traces})
        meaning = f"The share of the stimulus's duration, from 0 to 1, that has a {rating}."
        table.add(f"{name}_share", shares.astype(float), meaning, role="detail")


def _add_measures(table: _Builder, scoring: Scoring) -> None:
    features = table.scores.features.get("measures", table.trials[ATTEMPT_KEYS].iloc[:0])
    joined = table.trials[ATTEMPT_KEYS].merge(features, "left", ATTEMPT_KEYS)
    for name, measure in scoring.measures.items():
        for column, (meaning, unit) in column_meanings(name, measure, table.scores.units.get(name, "")).items():
            values = joined.reindex(columns=[column])[column].astype(float)
            table.add(column, values, meaning, unit, "measure" if column == name else "detail")


def _add_speeded_responses(table: _Builder, scoring: Scoring) -> None:
    if not (names := speeded_names(table.scores)):
        return
    joined = table.trials[ATTEMPT_KEYS].merge(table.scores.features[RESPONSES], "left", ATTEMPT_KEYS)
    for name in names:
        meaning = f"The response time of {name}. It is left out if {rule_in_words(scoring.response_times)}."
        table.add(f"{name}_rt", joined[f"{name}_rt"], meaning, "s", "measure")
        if f"{name}_accuracy" in joined:
            meaning = (
                f"1 if {name} got the right response, and 0 if it got a wrong one or a miss. Its mean is the accuracy."
            )
            table.add(f"{name}_accuracy", joined[f"{name}_accuracy"], meaning, role="measure")


def _add_main_features(table: _Builder) -> None:
    for modality in (modality for modality in MODALITIES if modality.name in table.scores.features):
        features = table.trials[ATTEMPT_KEYS].merge(table.scores.features[modality.name], "left", ATTEMPT_KEYS)
        if hasattr(modality.adapter, "main_features"):
            main = modality.adapter.main_features(features)
        else:
            meaning = f"The mean {modality.title} during the stimulus, minus that in the baseline."
            changes = features.filter(regex="_change$").items()
            main = {name: MainFeature(values, meaning, table.scores.units.get(name, "")) for name, values in changes}
        for name, feature in main.items():
            if feature.values.notna().any():
                table.add(name, feature.values.astype(float), feature.meaning, feature.unit, "feature")


def _add_once_a_session(table: _Builder, names: list[str]) -> None:
    """Copy the values of a questionnaire or a resting block into every row of its session, for use as covariates."""
    trials, visit = table.trials, ["participant", "session"]
    single = trials[(trials["stimulus"] == "") & (trials["trial"] == 1) & (table.excluded == "")]
    has_one_trial = trials.groupby("block")["trial"].max() == 1
    for block, rows in single.groupby("block", sort=False):
        for name in filter(table.columns.__contains__, dict.fromkeys(names)) if has_one_trial[block] else ():
            values = table.columns[name][rows.index].groupby([rows[key] for key in visit]).first().rename("value")
            if values.notna().any():
                meaning, unit, _ = table.meanings[name]
                repeated = trials[visit].join(values, on=visit)["value"]
                meaning = f"This session's {name} in the block {block}. {meaning}"
                table.add(f"{block}_{name}", repeated, meaning, unit, "covariate")


def _codebook_entry(name: str, values: pd.Series, meaning: str, unit: str, role: str) -> dict[str, object]:
    known = values.dropna()
    known = known[known.astype(str) != ""]
    is_number = pd.api.types.is_numeric_dtype(values)
    levels = "; ".join(sorted(map(str, known.unique()))) if known.nunique() <= MOST_LEVELS else ""
    seen = f"from {known.min():.4g} to {known.max():.4g}" if is_number and len(known) else levels
    kind = "number" if is_number else "text"
    return {
        "column": name,
        "type": kind,
        "unit": unit,
        "values": seen,
        "empty": len(values) - len(known),
        "meaning": meaning,
        "role": role,
    }


def _timecourses(scores: CohortScores, data: pd.DataFrame) -> pd.DataFrame:
    epochs = [epoch for session in scores.sessions for epoch in session.results.epochs if epoch.modality == "measure"]
    about = data.loc[data["excluded"] == "", [*ATTEMPT_KEYS, "stimulus", "label", *scores.conditions]]
    if not epochs:
        return pd.DataFrame(columns=[*about, "measure", "time", "value", "simulated"])
    heads = pd.DataFrame([asdict(epoch.viewing) | {"measure": epoch.names[0]} for epoch in epochs])
    rows = heads.loc[heads.index.repeat([len(epoch.times) for epoch in epochs]), [*ATTEMPT_KEYS, "measure"]].assign(
        time=np.concatenate([epoch.times for epoch in epochs]),
        value=np.concatenate([epoch.values[0] for epoch in epochs]),
        simulated=yes_no(scores.simulated),
    )
    return about.merge(rows, on=ATTEMPT_KEYS)
