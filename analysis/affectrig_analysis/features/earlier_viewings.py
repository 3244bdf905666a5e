"""How often a person had seen a stimulus before: by its content, in any block and any visit."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig.store.plan import stimulus_identity

AttemptKey = tuple[Any, ...]
"""Participant, session, block, trial and attempt."""


class Presentation(NamedTuple):
    key: AttemptKey
    identity: str
    appeared: bool


def presentations(session: Session, attempts: Iterable[Attempt]) -> list[Presentation]:
    """In the order in which they were begun, practice and recall too."""
    return [
        Presentation(
            (session.participant, session.number, attempt.trial.block, attempt.trial.number, attempt.number),
            stimulus_identity(attempt.trial.stimulus, session.info.stimulus_hashes),
            attempt.onset is not None,
        )
        for attempt in attempts
        if attempt.trial.stimulus
    ]


def earlier_viewings(everyones: Iterable[Presentation]) -> dict[AttemptKey, int]:
    """A stimulus with neither a file nor a name has no count."""
    seen: Counter[tuple[str, str]] = Counter()
    counts = {}
    for key, identity, appeared in sorted(everyones, key=lambda presentation: presentation.key[1]):
        if identity:
            counts[key] = seen[key[0], identity]
            seen[key[0], identity] += appeared
    return counts
