"""Gives each distinct stimulus of a block one name, by which the analyses group, hold out and count it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig.store.plan import stimulus_identity

StimulusKey = tuple[str, int, str, str]
"""Participant, session, block and stimulus id."""


@dataclass(frozen=True)
class ListedStimulus:
    """A stimulus as one session listed it."""

    key: StimulusKey
    file: str
    identity: str
    has_hash: bool


def listed_stimuli(session: Session, attempts: Iterable[Attempt]) -> list[ListedStimulus]:
    """The named stimuli of the session's plan, and of any run that followed another PC's plan."""
    hashes, listed = session.info.stimulus_hashes, {}
    for trial in (*session.info.plan.trials, *(attempt.trial for attempt in attempts)):
        if (stimulus := trial.stimulus) and stimulus.id:
            key = (session.participant, session.number, trial.block, stimulus.id)
            identity = stimulus_identity(stimulus, hashes)
            listed[key] = ListedStimulus(key, stimulus.file, identity, bool(hashes.get(stimulus.key)))
    return list(listed.values())


def name_stimuli(stimuli: Sequence[ListedStimulus]) -> dict[StimulusKey, str]:
    """A file with several ids is named by the first in alphabetical order. Files that share an id are numbered."""
    identities = _identities(stimuli)
    ids: dict[tuple[str, str], set[str]] = {}
    for (*_, block, stimulus_id), identity in identities.items():
        ids.setdefault((block, identity), set()).add(stimulus_id)
    names: dict[tuple[str, str], str] = {}
    taken: set[tuple[str, str]] = set()
    for (block, identity), known_as in ids.items():
        first = min(known_as)
        candidates = (first if number == 1 else f"{first} ({number})" for number in count(1))
        names[block, identity] = next(name for name in candidates if (block, name) not in taken)
        taken.add((block, names[block, identity]))
    return {key: names[key[2], identity] for key, identity in identities.items()}


def _identities(stimuli: Sequence[ListedStimulus]) -> dict[StimulusKey, str]:
    """A session with no hash takes another's for the same path or id. Otherwise one stimulus would count as two."""
    by_path: dict[str, str] = {}
    by_id: dict[tuple[str, str], str] = {}
    identities = {}
    for stimulus in sorted(stimuli, key=lambda stimulus: (not stimulus.has_hash, not stimulus.file)):
        identity = stimulus.identity
        if stimulus.file:
            known = by_path.setdefault(stimulus.file, identity)
            identity = identity if stimulus.has_hash else known
        known = by_id.setdefault(stimulus.key[2:], identity)
        identities[stimulus.key] = identity if stimulus.file else known
    return identities
