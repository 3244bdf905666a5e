"""Where a run stands."""

from affectrig.store.journal import Entry
from affectrig.store.plan import Trial
from affectrig_experiment.design.planner import expected_seconds
from affectrig_experiment.launch.demands import clock_text


class Progress:
    def __init__(self, trials: tuple[Trial, ...]):
        self._trials = trials
        self._indices = {(trial.block, trial.number): index for index, trial in enumerate(trials)}
        self._seconds = [expected_seconds(trial) for trial in trials]
        self._index: int | None = None
        self._since = 0.0

    @property
    def trial(self) -> Trial | None:
        return None if self._index is None else self._trials[self._index]

    def begin(self, trial_start: Entry) -> None:
        self._index, self._since = (
            self._indices[trial_start["block"], trial_start["trial"]],
            trial_start["time"],
        )

    def fraction(self, now: float) -> float:
        return round(1 - self._left(now) / sum(self._seconds), 2)

    def text(self, now: float) -> str:
        return f"{self.place()}, {self.time_left(now)}"

    def time_left(self, now: float) -> str:
        return f"about {clock_text(self._left(now))} left"

    def place(self) -> str:
        if self._index is None:
            return f"{len(self._trials)} trials"
        trial = self._trials[self._index]
        name = " ".join(filter(None, (f"{trial.block}/{trial.number}", trial.stimulus_id, trial.recall)))
        return f"Trial {self._index + 1} of {len(self._trials)}: {name}"

    def _left(self, now: float) -> float:
        if self._index is None:
            return sum(self._seconds)
        return max(self._seconds[self._index] - (now - self._since), 0) + sum(self._seconds[self._index + 1 :])
