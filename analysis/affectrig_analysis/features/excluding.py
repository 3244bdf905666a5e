"""Applies exclusions.csv to a run's channels, and makes sure that each of its rows matches something."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from affectrig.data.recording import Contents, Recording
from affectrig.errors import FaultList
from affectrig.io.tables import TableRow
from affectrig.people.exclusions import Exclusion
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.trials import AttemptKey

Met = tuple[Exclusion, str, int]
"""An exclusion, with the block and the session in which it matched a trial."""


def score_without_channels(
    score: Callable[[RunTrials, Contents, FeatureResults], None],
    run: RunTrials,
    contents: Contents,
    exclusions: list[Exclusion],
    results: FeatureResults,
) -> None:
    """Score a run without its excluded channels.

    Cleaning learns from the whole run, so the run is scored once for each set of channels that some trial lacks.
    """
    channels = [channel for recording in contents for channel in recording.channels]
    of_channels = [rule for rule in exclusions if rule.channel and any(map(rule.names, channels))]
    groups: dict[frozenset[str], list[tuple[Attempt, tuple[Exclusion, ...]]]] = {}
    for attempt in run.attempts:
        applied = tuple(rule for rule in of_channels if rule.covers(attempt.trial))
        groups.setdefault(frozenset(rule.channel for rule in applied), []).append((attempt, applied))
    for number, group in enumerate(sorted(groups.values(), key=lambda group: -len(group))):
        whole_run = FeatureResults()
        score(run, without_channels(contents, group[0][1]), whole_run)
        results.take(whole_run, {AttemptKey.of(run.session, attempt) for attempt, _ in group}, number == 0)
        for attempt, applied in group:
            for rule in applied:
                results.leave_out(run.keys(attempt), f"channel {rule.channel}", f"excluded: {rule.reason}")


def without_channels(contents: Contents, exclusions: tuple[Exclusion, ...]) -> Contents:
    """Give the excluded channels the kind 'other', which no modality scores."""

    def kept(recording: Recording) -> Recording:
        channels = [replace(c, kind="other") if any(e.names(c) for e in exclusions) else c for c in recording.channels]
        return replace(recording, channels=channels)

    return replace(contents, streams=list(map(kept, contents))) if exclusions else contents


def require_met(exclusions: dict[Exclusion, TableRow], met: Iterable[Met], unscored: Iterable[tuple[str, int]]) -> None:
    """Refuse a row that matches no trial, or several. A misspelt row would leave in what the lab takes to be out."""
    places: dict[Exclusion, set[tuple[str, int]]] = {}
    for exclusion, block, session in met:
        places.setdefault(exclusion, set()).add((block, session))
    faults, unscored_sessions = FaultList(), list(unscored)
    for exclusion, row in exclusions.items():
        is_of_unscored = exclusion.participant and any(exclusion.is_about(*session) for session in unscored_sessions)
        if exclusion not in places and not is_of_unscored:
            faults.add(row.error("no session has what this row names.", "Check its spelling, or remove it."))
        elif exclusion.trial and exclusion.participant and len(places.get(exclusion, ())) > 1:
            cause = f"there is more than one trial {exclusion.trial}."
            faults.add(row.error(cause, "Give its block and its session."))
    faults.raise_any()
