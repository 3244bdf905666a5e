"""Decides which trials a new run shows, and which stimuli must not be shown again.

A stimulus is *blanked* if the operator blanked the screen during or after it. That participant never sees it again. A
stimulus is *withheld* from cued recall if it was blanked, or was not seen to its end.
"""

from collections.abc import Collection, Mapping, Sequence

from affectrig.session import Session
from affectrig.store.attempts import BLANKED, WITHHELD, Attempt
from affectrig.store.plan import Plan, Trial, stimulus_identity


def open_blocks(session: Session, blocks: Sequence[str]) -> list[str]:
    """Leave out the blocks that have met their criterion. Not even their interrupted trials are shown again."""
    ended = session.ended_blocks()
    return [block for block in blocks if not ended.get(block)]


def remaining_trials(plan: Plan, attempts: list[Attempt], blocks: Sequence[str], repeat: bool) -> list[Trial]:
    """List the trials of these blocks that have not been started.

    With `repeat`, interrupted trials are included too, unless their stimulus was blanked.
    """
    last = {attempt.trial.key: attempt for attempt in attempts}
    blanked, withheld = _blanked_keys(attempts), withheld_stimuli(plan, attempts)
    trials: list[Trial] = []
    coming: set[str] = set()
    for trial in plan.trials:
        if (attempt := last.get(trial.key)) and trial.is_undecided:
            trial = attempt.trial  # what was once chosen stays chosen
        stimulus = trial.stimulus.key if trial.stimulus else ""
        if attempt is None:
            due = True
        elif attempt.reason == WITHHELD:  # its film may have been seen since, or be about to
            due = stimulus not in withheld or stimulus in coming
        else:
            due = repeat and attempt.status == "interrupted" and stimulus not in blanked
        if due and trial.block in blocks:
            trials.append(trial)
            if not trial.recall:
                coming.add(stimulus)
    # A resumed block begins with its instructions again.
    if trials and not trials[0].preface:
        instructions = next(trial.preface for trial in plan.trials if trial.block == trials[0].block)
        trials[0] = trials[0].model_copy(update={"preface": instructions})
    return trials


def withheld_stimuli(plan: Plan, attempts: list[Attempt]) -> frozenset[str]:
    """Return the keys of the stimuli that cued recall must not show."""
    seen = {a.trial.stimulus.key for a in attempts if a.trial.stimulus and a.span and not a.trial.recall}
    # A block that was never begun here may have been shown on another PC.
    begun = {attempt.trial.block for attempt in attempts}
    return frozenset(s.key for s in plan.stimuli() if s.block in begun and s.key not in seen) | _blanked_keys(attempts)


def blanked_stimuli(session: Session) -> set[str]:
    """Return a session's blanked stimuli, identified by file content so that they match in any block or visit."""
    stimuli = (attempt.trial.stimulus for attempt in session.attempts() if attempt.blanked)
    return {stimulus_identity(stimulus, session.info.stimulus_hashes) for stimulus in stimuli if stimulus}


def seen_stimuli(session: Session) -> set[str]:
    """Return the identities of the stimuli of every trial that a session has begun."""
    stimuli = (attempt.trial.stimulus for attempt in session.attempts())
    return {stimulus_identity(stimulus, session.info.stimulus_hashes) for stimulus in stimuli if stimulus}


def viewed_elsewhere(trials: Sequence[Trial], attempts: list[Attempt]) -> list[str]:
    """Name the blocks that these trials recall, but of which this computer has no record."""
    known = {trial.block for trial in (*trials, *(attempt.trial for attempt in attempts))}
    return sorted({trial.stimulus.block for trial in trials if trial.recall and trial.stimulus} - known)


def _blanked_keys(attempts: list[Attempt]) -> set[str]:
    return {attempt.trial.stimulus.key for attempt in attempts if attempt.trial.stimulus and attempt.blanked}


class StimulusRules:
    """Keeps track of blanked and withheld stimuli during a run."""

    def __init__(self, hashes: Mapping[str, str], withheld: Collection[str], blanked: Collection[str]):
        self._hashes = hashes
        self._withheld = set(withheld)
        self.blanked = set(blanked)
        self._seen_to_end: set[str] = set()

    def skip_reason(self, trial: Trial) -> str | None:
        """Return why this trial must not be shown, or None if it may be."""
        if not trial.stimulus:
            return None
        if stimulus_identity(trial.stimulus, self._hashes) in self.blanked:
            return BLANKED
        return WITHHELD if trial.recall and trial.stimulus.key in self._withheld - self._seen_to_end else None

    def note_viewing(self, trial: Trial, seen_to_end: bool) -> None:
        """Record a viewing. A stimulus that was once seen to its end stays so, even if a repeat is interrupted."""
        if trial.stimulus and not trial.recall:
            (self._seen_to_end if seen_to_end else self._withheld).add(trial.stimulus.key)

    def note_blank(self, trial: Trial) -> None:
        if trial.stimulus:
            self.blanked.add(stimulus_identity(trial.stimulus, self._hashes))
