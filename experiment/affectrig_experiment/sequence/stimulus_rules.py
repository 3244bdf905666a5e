"""Which stimuli must not be shown: those that were blanked, and in cued recall those not seen to their end."""

from affectrig.store.attempts import BLANKED, WITHHELD
from affectrig.store.plan import Trial, stimulus_identity
from affectrig_experiment.presentation.window.messages import Job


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
