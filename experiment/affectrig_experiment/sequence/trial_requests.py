"""The operator's requests to skip or repeat. Each names its trial, and acts on that one or is refused."""

from affectrig.store.plan import Trial
from affectrig_experiment.messages import Outcome, trial_name
from affectrig_experiment.sequence.remaining import StimulusRules


class TrialRequests:
    def __init__(self, rules: StimulusRules):
        self._rules = rules
        self.running: Trial | None = None
        """From its first screen until its closing rests."""
        self.latest: Trial | None = None
        """The running trial, or else the one before."""
        self.upcoming: Trial | None = None
        self.repeat: Trial | None = None
        self.skips_running = self.skips_upcoming = False

    @property
    def to_skip(self) -> str:
        """The trial that a skip would mean now."""
        return trial_name(self.running or self.repeat or (None if self.skips_upcoming else self.upcoming))

    def ask_skip(self, name: str) -> Outcome | None:
        """A running trial has its outcome once it has ended."""
        if self.running and name == trial_name(self.running):
            self.skips_running = True
            return None
        if self.repeat and name == trial_name(self.repeat):
            return self.cancel_repeat(name)
        if self.upcoming and name == trial_name(self.upcoming):
            self.skips_upcoming = True
            return Outcome(f"{name} will be skipped.")
        cause = f"{name} is not skipped: it is already over." if name else "There is no trial to skip."
        return Outcome(cause, is_refusal=True)

    def ask_repeat(self, name: str) -> Outcome:
        if not self.latest or name != trial_name(self.latest):
            cause = "only the present or the last trial can be"
        elif self.repeat not in (None, self.latest):
            cause = f"{trial_name(self.repeat)} is waiting for its repeat"
        elif not (cause := self._rules.objection(self.latest)):
            self.repeat = self.latest
            return Outcome(f"{name} will be repeated.")
        return Outcome(f"{name} is not repeated: {cause}.", is_refusal=True)

    def cancel_repeat(self, name: str) -> Outcome:
        if not self.repeat or name != trial_name(self.repeat):
            return Outcome(f"The repeat of {name} is not cancelled: it is no longer waiting.", is_refusal=True)
        self.repeat = None
        return Outcome(f"The repeat of {name} is cancelled.")
