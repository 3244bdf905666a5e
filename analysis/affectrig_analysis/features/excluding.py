"""Applies exclusions.csv to a run's channels, and makes sure that each of its rows has met something."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from affectrig.data.recording import Contents, Recording
from affectrig.errors import FaultList
from affectrig.io.tables import TableRow
from affectrig.people.exclusions import Exclusion
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.results import FeatureResults, RunTrials

Met = tuple[Exclusion, str, int]
"""With the block and the session in which it met a trial."""


def score_without_channels(
    score: Callable[[RunTrials, Contents, FeatureResults], None],
    run: RunTrials,
    contents: Contents,
    exclusions: list[Exclusion],
    findings: FeatureResults,
) -> None:
    """Cleaning learns from the whole run, so it is scored whole once for each set of channels that some trial lacks."""
    channels = [channel for recording in contents for channel in recording.channels]
    present = [one for one in exclusions if one.channel and any(map(one.names, channels))]
    groups: dict[tuple[Exclusion, ...], list[Attempt]] = {}
    for attempt in run.attempts:
        groups.setdefault(tuple(one for one in present if one.covers(attempt.trial)), []).append(attempt)
    for number, (lacking, attempts) in enumerate(sorted(groups.items(), key=lambda pair: -len(pair[1]))):
        own = FeatureResults()
        score(run, _without(contents, lacking), own)
        findings.take(own, [run.keys(attempt) for attempt in attempts], with_the_rest=not number)
        for attempt in attempts:
            for one in lacking:
                findings.leave_out(run.keys(attempt), f"channel {one.channel}", f"excluded: {one.reason}")


def _without(contents: Contents, exclusions: tuple[Exclusion, ...]) -> Contents:
    def kept(recording: Recording) -> Recording:
        channels = [replace(c, kind="other") if any(e.names(c) for e in exclusions) else c for c in recording.channels]
        return replace(recording, channels=channels)

    return replace(contents, streams=list(map(kept, contents))) if exclusions else contents


def require_met(exclusions: dict[Exclusion, TableRow], met: Iterable[Met], unscored: Iterable[tuple[str, int]]) -> None:
    """A misspelt row would otherwise leave in what the lab believes to be out."""
    places: dict[Exclusion, set[tuple[str, int]]] = {}
    for exclusion, block, session in met:
        places.setdefault(exclusion, set()).add((block, session))
    faults, others = FaultList(), list(unscored)
    for one, row in exclusions.items():
        if one not in places and not (one.participant and any(one.is_about(*other) for other in others)):
            faults.add(row.error("no session has what this row names.", "Check its spelling, or remove it."))
        elif one.trial and len(places.get(one, ())) > 1 and one.participant:
            faults.add(row.error(f"there is more than one trial {one.trial}.", "Give its block and its session."))
    faults.raise_any()
