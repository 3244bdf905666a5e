"""Counts how often a person had seen a stimulus before: by its content, in any block and any visit."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig.store.plan import stimulus_identity
from affectrig_analysis.features.trials import AttemptKey


class Presentation(NamedTuple):
    key: AttemptKey
    identity: str
    appeared: bool


def presentations(session: Session, attempts: Iterable[Attempt]) -> list[Presentation]:
    """List the stimuli of a session in the order of their attempts, including practice and cued recall."""
    return [
        Presentation(
            AttemptKey.of(session, attempt),
            stimulus_identity(attempt.trial.stimulus, session.info.stimulus_hashes),
            attempt.onset is not None,
        )
        for attempt in attempts
        if attempt.trial.stimulus
    ]


def earlier_viewings(presented: Iterable[Presentation]) -> dict[AttemptKey, int]:
    """Count the earlier viewings for each attempt. A stimulus with neither a file nor a name has no count."""
    seen: Counter[tuple[str, str]] = Counter()
    counts = {}
    for key, identity, appeared in sorted(presented, key=lambda presentation: presentation.key.session):
        if identity:
            counts[key] = seen[key.participant, identity]
            seen[key.participant, identity] += appeared
    return counts
