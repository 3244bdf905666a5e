"""The operator's requests to skip or repeat a trial.

Each request names its trial. One that arrives too late is refused, so that it never acts on another trial.
"""

from affectrig.store.plan import Trial
from affectrig_experiment.messages import CommandOutcome, trial_name
from affectrig_experiment.sequence.remaining import StimulusRules


class TrialRequests:
    """The pending skips and the pending repeat, with the trials that a new request can apply to."""

    def __init__(self, rules: StimulusRules):
        self._rules = rules
        self.running: Trial | None = None
        """The trial in progress, from its first screen until its closing rest begins."""
        self.latest: Trial | None = None
        """The trial in progress, or between trials the previous one."""
        self.upcoming: Trial | None = None
        self.repeat: Trial | None = None
        self.skips_running = self.skips_upcoming = False

    @property
    def to_skip(self) -> str:
        """The name of the trial that a skip would apply to now."""
        return trial_name(self.running or self.repeat or (None if self.skips_upcoming else self.upcoming))

    def ask_skip(self, name: str) -> CommandOutcome | None:
        """Request a skip. Returns None for the trial in progress, whose outcome is reported when it ends."""
        if self.running and name == trial_name(self.running):
            self.skips_running = True
            return None
        if self.repeat and name == trial_name(self.repeat):
            return self.cancel_repeat(name)
        if self.upcoming and name == trial_name(self.upcoming):
            self.skips_upcoming = True
            return CommandOutcome(f"{name} will be skipped.")
        cause = f"{name} is not skipped: it is already over." if name else "There is no trial to skip."
        return CommandOutcome(cause, is_refusal=True)

    def ask_repeat(self, name: str) -> CommandOutcome:
        if not self.latest or name != trial_name(self.latest):
            cause = "only the present or the last trial can be"
        elif self.repeat not in (None, self.latest):
            cause = f"{trial_name(self.repeat)} is waiting for its repeat"
        elif reason := self._rules.skip_reason(self.latest):
            cause = reason
        else:
            self.repeat = self.latest
            return CommandOutcome(f"{name} will be repeated.")
        return CommandOutcome(f"{name} is not repeated: {cause}.", is_refusal=True)

    def cancel_repeat(self, name: str) -> CommandOutcome:
        if not self.repeat or name != trial_name(self.repeat):
            return CommandOutcome(f"The repeat of {name} is not cancelled: it is no longer waiting.", is_refusal=True)
        self.repeat = None
        return CommandOutcome(f"The repeat of {name} is cancelled.")
