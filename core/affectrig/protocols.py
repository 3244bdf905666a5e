"""Which sessions had the same protocol: the same study.yaml, manifests, stimuli and questionnaires."""

from collections.abc import Iterable
from dataclasses import dataclass

from affectrig.changes import changes_since
from affectrig.phrases import first_few
from affectrig.session import Session
from affectrig.settings.study_file import StudySettings
from affectrig.stored import SessionInfo

CHANGES_NAMED = 6


@dataclass(frozen=True)
class Protocol:
    number: int
    """From 1, in the order in which they were first run."""
    sessions: list[Session]
    changes: list[str]
    """How it differs from the first."""


def protocol_changes(earlier: SessionInfo, later: SessionInfo) -> list[str]:
    """How the protocols of two sessions differ, apart from what the design varies between people and visits."""
    settings = StudySettings.model_validate(later.study)
    return changes_since(
        earlier, settings, later.plan.stimuli(), later.stimulus_hashes, later.file_hashes, is_same_person=False
    )


def protocols_of(sessions: Iterable[Session]) -> list[Protocol]:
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
    """Who had what. Empty if everyone had the same."""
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
