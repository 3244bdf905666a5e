"""Writes the events of a session as journal entries, in the same way for real, simulated and imported sessions."""

from collections.abc import Callable
from typing import Any

from affectrig.config.steps import AnyStep, KeyStep, StimulusStep, TimedEvent, answer_scales
from affectrig.config.trigger_codes import CodeTable
from affectrig.store.attempts import Status
from affectrig.store.journal import Entry, entry
from affectrig.store.plan import Trial

# When events share a flip, a port sends the first at once and the others after it.
_PRIORITY = {"stimulus_on": 0, "stimulus_off": 1}


class EventLogger:
    """Queues the events of the next frame, and gives them the time of the screen flip that shows it."""

    def __init__(self, codes: CodeTable, emit: Callable[[list[Entry]], None]):
        self._codes = codes
        self._emit = emit
        self._waiting: list[tuple[str, dict[str, Any]]] = []

    def flip(self, time: float, onset: float | None = None) -> None:
        """Emit the queued entries with this flip's time. A sound gives its own `onset` for the step that begins."""
        if self._waiting:
            entries = [
                entry(kind, onset if onset and kind == "event" and "step" in fields else time, **fields)
                for kind, fields in self._waiting
            ]
            self._waiting = []
            events = sorted((e for e in entries if e["type"] == "event"), key=_priority)
            self._emit([item for item in entries if item["type"] != "event"] + events)

    def choose(self, time: float, trial: Trial) -> None:
        """Log at once the whole trial that is about to be shown."""
        chosen = trial.model_dump(mode="json", exclude_defaults=True)
        chosen["steps"] = [{"step": step.step} | keys for step, keys in zip(trial.steps, chosen["steps"], strict=True)]
        self._emit([entry("choice", time, block=trial.block, slot=trial.number, chosen=chosen)])

    def observe(self, time: float, trial: Trial, value: float | None) -> None:
        """Log at once the mean of the live estimate during a trial's stimulus."""
        self._emit([entry("observation", time, **_trial_fields(trial, value=value))])

    def end_block(self, time: float, block: str, is_met: bool, reason: str) -> None:
        """Log at once that a block with a criterion is over, or that an adaptive one has run out of stimuli."""
        self._emit([entry("block_end", time, block=block, met=is_met, reason=reason)])

    def begin_trial(self, trial: Trial) -> None:
        self._waiting.append(("trial_start", _trial_fields(trial)))

    def end_trial(self, trial: Trial, status: Status, reason: str = "") -> None:
        self._waiting.append(("trial_end", _trial_fields(trial, status=status, reason=reason)))

    def blank(self, trial: Trial) -> None:
        """Log that the operator blanked the screen in this trial."""
        self._waiting.append(("blanked", _trial_fields(trial)))

    def begin_step(self, trial: Trial, index: int) -> None:
        step = trial.steps[index]
        name = f"{step.step}_on"
        code = step.code or self._codes.of(name)
        self._waiting.append(("event", _trial_fields(trial, value=trial.event(name), code=code, step=index)))

    def end_step(self, trial: Trial, index: int, whole: bool, **counts: int) -> None:
        """Log a step's end. `whole` says whether it ran to its end, and `counts` are those of late flips and frames."""
        if isinstance(trial.steps[index], StimulusStep):
            off = _trial_fields(trial, value=trial.event("stimulus_off"), code=self._codes.stimulus_off)
            self._waiting.append(("event", off))
        self._waiting.append(("step_end", _trial_fields(trial, step=index, whole=whole, **counts)))

    def begin_screen(self, name: str) -> None:
        """Log a screen between trials, such as instructions or a pause."""
        self._waiting.append(("event", {"value": f"{name}_on", "code": self._codes.other_on}))

    def signal(self, time: float, value: str) -> None:
        """Log at once an event that does not change the screen: a synchronisation pulse, or the test marker."""
        self._emit([entry("event", time, value=value, code=self._codes.of(value.partition("/")[0]))])

    def timed_event(self, time: float, trial: Trial, index: int, event: TimedEvent, seconds: float) -> None:
        """Log at once a sound or a pulse that began at this time, during the step with this index."""
        marker = {"value": trial.event(f"{event.title}_on"), "code": event.code}
        fields = _trial_fields(trial, name=event.title, during=index, seconds=seconds, stimulator=event.pulse)
        self._emit([entry("event", time, **marker, **fields)])

    def drop(self, time: float, trial: Trial, event: TimedEvent, reason: str) -> None:
        """Log at once that a timed event did not take place."""
        fields = _trial_fields(trial, name=event.title, stimulator=event.pulse, reason=reason)
        self._emit([entry("dropped", time, **fields)])

    def answer(self, time: float, trial: Trial, step: AnyStep, values: list[Any], rt: float | None) -> dict[str, Any]:
        """Log at once the values of an answer and its response time, and return them by their columns."""
        scales = answer_scales(step)
        if isinstance(step, KeyStep) and step.correct:
            values = [*values, "yes" if step.is_correct(values[0]) else "no"]
        answers = dict(zip(scales, values, strict=True))
        fields = _trial_fields(trial, name=step.name, values=answers, ranges=scales, rt=rt and round(rt, 4))
        self._emit([entry("answer", time, **fields)])
        return answers | {f"{step.name}_rt": fields["rt"]}

    def ratings(self, trial: Trial, dimension: str, samples: list[tuple[float, float, float | None]]) -> None:
        """Log samples of a continuous rating. Each is the flip's time, the clip's time and the value."""
        axis = {"axis": 2} if not trial.imported and dimension in [s.name for s in trial.scales[1:]] else {}
        if samples:
            self._emit(
                [entry("ratings", samples[-1][0], **_trial_fields(trial, dimension=dimension, samples=samples), **axis)]
            )


def _trial_fields(trial: Trial, **fields: Any) -> dict[str, Any]:
    return {"block": trial.block, "trial": trial.number, **fields}


def _priority(event: Entry) -> int:
    return _PRIORITY.get(event["value"].partition("/")[0], len(_PRIORITY))
