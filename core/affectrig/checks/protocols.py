"""Compares the protocols that sessions were run with, with each other and with the study as it is now."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from affectrig.config.study_file import StudySettings
from affectrig.own_code import files_of
from affectrig.phrases import first_few
from affectrig.session import Session
from affectrig.store.plan import Stimulus
from affectrig.store.stored import SessionInfo

_NOT_PRESENTED = {"name", "scoring", "assignment"}


def changes_since(
    info: SessionInfo,
    settings: StudySettings,
    stimuli: Iterable[Stimulus],
    hashes: dict[str, str],
    files: dict[str, str],
    is_same_person: bool = True,
) -> list[str]:
    """List how a study's settings, stimuli and files differ from those that a session was begun with.

    If `is_same_person` is false, differences that the design makes between participants are ignored.
    """
    # Validating the stored settings adds the defaults that later releases have introduced.
    earlier = StudySettings.model_validate(info.study)
    before = earlier.model_dump(mode="json", exclude=_NOT_PRESENTED)
    now = settings.model_dump(mode="json", exclude=_NOT_PRESENTED)
    changes = [f"study.yaml has changed at {place}" for place in _differences(before, now, "")]
    # A session that has begun follows its stored plan, however the study now assigns.
    if not is_same_person and not changes and earlier.ran_together != settings.ran_together:
        changes.append("the blocks' assignment has changed between crossed and together")
    planned = {stimulus.key: stimulus for stimulus in info.plan.stimuli()}
    # The hashes cover the whole manifest, while the plan may hold a sample. Another person may have had another list.
    common = {b.name for b in settings.blocks if is_same_person or not (b.when or "{" in (b.manifest or ""))}
    listed, current = (
        {key for key in keys if key.partition("/")[0] in common} for keys in (info.stimulus_hashes, hashes)
    )
    present = {stimulus.key: stimulus for stimulus in stimuli}
    changes += [f"{key} was removed from its manifest" for key in sorted(listed - current)]
    changes += [f"{key} was added to its manifest" for key in sorted(current - listed)]
    scoring_code = files_of(settings.calls) - files_of(settings.step_calls)
    changed = (name for name, digest in files.items() if info.file_hashes.get(name, digest) != digest)
    changes += [f"{name} has changed" for name in changed if name not in scoring_code]
    described = {"label", "valence", "arousal", "columns"}
    for key in sorted(planned.keys() & present.keys()):
        lists = {planned[key].manifest, present[key].manifest} - {""}
        if key.partition("/")[0] not in common and (len(lists) > 1 or planned[key].file != present[key].file):
            continue  # two lists may use the same ids, and give one file different labels
        if hashes.get(key) != info.stimulus_hashes.get(key):
            changes.append(f"the stimulus file {present[key].file} has changed")
        elif planned[key].model_dump(include=described) != present[key].model_dump(include=described):
            changes.append(f"the manifest row of {key} has changed")
    return changes


def _differences(before: Any, now: Any, place: str) -> Iterator[str]:
    """Yield the key paths at which two nested settings differ."""
    if isinstance(before, dict) and isinstance(now, dict):
        for key in sorted(before.keys() | now.keys()):
            yield from _differences(before.get(key), now.get(key), f"{place} > {key}" if place else key)
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        for number, (old, new) in enumerate(zip(before, now, strict=True), 1):
            yield from _differences(old, new, f"{place} {number}")
    elif before != now:
        yield place if isinstance(before, dict | list) else f"{place} (it was {before})"


CHANGES_NAMED = 6


@dataclass(frozen=True)
class Protocol:
    """One version of a study's protocol, with the sessions that had it."""

    number: int
    """Counted from 1, in the order in which the versions were first run."""
    sessions: list[Session]
    changes: list[str]
    """How it differs from the first version."""


def protocol_changes(earlier: SessionInfo, later: SessionInfo) -> list[str]:
    """List how two sessions' protocols differ, apart from what the design varies between people and visits."""
    settings = StudySettings.model_validate(later.study)
    return changes_since(
        earlier, settings, later.plan.stimuli(), later.stimulus_hashes, later.file_hashes, is_same_person=False
    )


def protocols_of(sessions: Iterable[Session]) -> list[Protocol]:
    """Group sessions by the version of the protocol that they had."""
    protocols: list[Protocol] = []
    for session in sorted(sessions, key=lambda session: session.info.created):
        for protocol in protocols:
            # A block that only some visits have can be compared only within those.
            same_visit = (other for other in protocol.sessions if other.number == session.number)
            if not protocol_changes(next(same_visit, protocol.sessions[0]).info, session.info):
                protocol.sessions.append(session)
                break
        else:
            first = protocols[0].sessions if protocols else [session]
            compared = next((other for other in first if other.number == session.number), first[0])
            protocols.append(Protocol(len(protocols) + 1, [session], protocol_changes(compared.info, session.info)))
    return protocols


def protocol_notes(protocols: list[Protocol]) -> list[str]:
    """Say who had which protocol. The list is empty if everyone had the same."""
    has_visits = len({session.number for protocol in protocols for session in protocol.sessions}) > 1

    def names(protocol: Protocol) -> str:
        return ", ".join(
            f"{s.participant} (session {s.number})" if has_visits else s.participant for s in protocol.sessions
        )

    if len(protocols) < 2:
        return []
    first, *later = protocols
    return [f"Protocol 1 was run by {names(first)}."] + [
        f"{names(protocol)} had another protocol, number {protocol.number}: "
        f"{first_few(protocol.changes, CHANGES_NAMED)}."
        for protocol in later
    ]
