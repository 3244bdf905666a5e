"""The supervisor's side of the live estimate: it says when to calibrate, and keeps the state that the operator sees."""

from affectrig.store.journal import Entry, entry
from affectrig_experiment.messages import Job
from affectrig_experiment.supervision.process_manager import ProcessManager
from affectrig_hardware.messages import LIVE_ESTIMATE, Calibrating, CalibrationTrial, Estimate

LAG_SECONDS = 3.0
CALIBRATING_SECONDS = 2.0
"""The time that the live process gets to finish calibrating, once a block needs its estimate."""


class LiveRelay:
    """Tells the live process which trials calibrate it, and raises the alarms about its estimates."""

    def __init__(self, job: Job, processes: ProcessManager):
        self._job = job
        self._processes = processes
        self._latest: Estimate | None = None
        self._is_calibrating = True
        self._trial_start = 0.0
        self._was_calibrated = False
        self._needed_since: float | None = None
        self._live_blocks = {name for name, each in job.sequence_rules.steering.items() if each.settings.is_live} | {
            trial.block for trial in job.possible_trials if any(step.step == "feedback" for step in trial.steps)
        }

    @property
    def is_ready(self) -> bool:
        """Whether the estimate has all its inputs, or is not needed."""
        return not self._job.live or (self._latest is not None and LIVE_ESTIMATE not in self._processes.problems())

    def follow(self, item: Entry) -> None:
        """Act on a journal entry of the window or of the live estimate."""
        if item["type"] == "calibration":
            self._processes.calibration = item["sums"], item["counts"]
        elif item["type"] == "trial_start":
            self._is_calibrating, self._trial_start = item["block"] == self._job.calibration_block, item["time"]
            self._processes.tell_live_estimate(Calibrating(self._is_calibrating))
            self._needed_since = (self._needed_since or item["time"]) if item["block"] in self._live_blocks else None
        elif item["type"] == "trial_end" and self._is_calibrating and item["status"] == "complete":
            self._processes.tell_live_estimate(CalibrationTrial(self._trial_start, item["time"]))

    def take(self, estimate: Estimate) -> list[Entry]:
        """Note an estimate, and return its journal entry once it is calibrated."""
        self._latest = estimate
        self._was_calibrated |= estimate.is_calibrated
        if not (estimate.is_calibrated or self._is_calibrating):  # a process that has taken over does not know yet
            self._processes.tell_live_estimate(Calibrating(False))
        return [entry("estimate", estimate.time, value=estimate.value)] if estimate.is_calibrated else []

    def problems(self, now: float) -> dict[str, str]:
        if self._latest and (lag := now - self._latest.time) > LAG_SECONDS:
            return {
                LIVE_ESTIMATE: f"it is over {min(int(lag), 10)} s behind, and so counts as "
                "missing. The recording goes on"
            }
        is_due = self._latest and self._needed_since and self._latest.time > self._needed_since + CALIBRATING_SECONDS
        if is_due and not self._was_calibrated:
            return {
                LIVE_ESTIMATE: f"it is not calibrated, as '{self._job.calibration_block}' has given under 2 s of "
                "usable signal. If you go on, nothing is steered or shown by it"
            }
        return {}

    def descriptions(self, now: float) -> dict[str, str]:
        """Say what the estimate is now, if the run has one."""
        if not self._job.live:
            return {}
        latest, name = self._latest, self._job.live.model.target
        if not (latest and latest.is_calibrated):
            return {LIVE_ESTIMATE: f"{name} is not calibrated yet"}
        is_known = latest.value is not None and now - latest.time < 1
        return {LIVE_ESTIMATE: f"{name} {latest.value:.1f}" if is_known else f"{name} is missing"}
