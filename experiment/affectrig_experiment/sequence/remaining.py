"""Which of a plan's trials a new run is to show."""

from collections.abc import Sequence

from affectrig.session import Session
from affectrig.store.attempts import BLANKED, WITHHELD, Attempt
from affectrig.store.plan import Plan, Trial, stimulus_identity
from affectrig_experiment.messages import Job


def remaining_trials(plan: Plan, attempts: list[Attempt], blocks: Sequence[str], repeat: bool) -> list[Trial]:
    """Those never begun. With `repeat`, also the interrupted ones, unless their stimulus was blanked for distress."""
    last = {attempt.trial.key: attempt for attempt in attempts}
    blanked, withheld = _blanked(attempts), withheld_stimuli(plan, attempts)
    trials: list[Trial] = []
    coming: set[str] = set()
    for trial in plan.trials:
        attempt, stimulus = last.get(trial.key), trial.stimulus.key if trial.stimulus else ""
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
    # After a break in the session, a block's instructions are worth seeing again.
    if trials and not trials[0].preface:
        instructions = next(trial.preface for trial in plan.trials if trial.block == trials[0].block)
        trials[0] = trials[0].model_copy(update={"preface": instructions})
    return trials


def withheld_stimuli(plan: Plan, attempts: list[Attempt]) -> frozenset[str]:
    """Those that cued recall must not show: it would be their first whole viewing, or a distressing second."""
    seen = {a.trial.stimulus.key for a in attempts if a.trial.stimulus and a.span and not a.trial.recall}
    # A block that was never begun here may have been shown on another PC.
    begun = {attempt.trial.block for attempt in attempts}
    return frozenset(s.key for s in plan.stimuli() if s.block in begun and s.key not in seen) | _blanked(attempts)


def blanked_stimuli(session: Session) -> set[str]:
    """By their content, so that they are known in any block and any visit."""
    stimuli = (attempt.trial.stimulus for attempt in session.attempts() if attempt.blanked)
    return {stimulus_identity(stimulus, session.info.stimulus_hashes) for stimulus in stimuli if stimulus}


def viewed_elsewhere(trials: Sequence[Trial], attempts: list[Attempt]) -> list[str]:
    """The blocks that these trials recall, and of which this PC knows no viewing."""
    known = {trial.block for trial in (*trials, *(attempt.trial for attempt in attempts))}
    return sorted({trial.stimulus.block for trial in trials if trial.recall and trial.stimulus} - known)


def _blanked(attempts: list[Attempt]) -> set[str]:
    return {attempt.trial.stimulus.key for attempt in attempts if attempt.trial.stimulus and attempt.blanked}


class StimulusRules:
    def __init__(self, job: Job):
        self._hashes = job.stimulus_hashes
        self._withheld = set(job.withheld)
        self._blanked = set(job.blanked)
        self._seen_whole: set[str] = set()

    def objection(self, trial: Trial) -> str:
        """Why this trial must not be shown, or ''."""
        if not trial.stimulus:
            return ""
        if stimulus_identity(trial.stimulus, self._hashes) in self._blanked:
            return BLANKED
        return WITHHELD if trial.recall and trial.stimulus.key in self._withheld - self._seen_whole else ""

    def note_viewing(self, trial: Trial, was_whole: bool) -> None:
        """A repeat that is cut short does not undo a whole viewing."""
        if trial.stimulus and not trial.recall:
            (self._seen_whole if was_whole else self._withheld).add(trial.stimulus.key)

    def note_blank(self, trial: Trial) -> None:
        if trial.stimulus:
            self._blanked.add(stimulus_identity(trial.stimulus, self._hashes))
