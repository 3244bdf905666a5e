"""The state of a run as the operator sees it: alarms, progress, recent events and the health of each device."""

from collections import deque
from dataclasses import dataclass
from typing import Any

from affectrig.config.conditions import NO_ANSWER
from affectrig.config.rig_file import Device, Rig
from affectrig.phrases import counted, first_few
from affectrig.store.attempts import STEP_ENDED
from affectrig.store.journal import Entry
from affectrig.store.plan import Trial
from affectrig_experiment.design.estimates import duration_text, expected_seconds
from affectrig_experiment.messages import SOUND, CommandOutcome, trial_name
from affectrig_hardware.messages import StreamState
from affectrig_hardware.outputs.stimulator import NOT_ARMED

LISTED = 6
"""How many of the latest answers and notes the console lists."""
OUTCOME_SECONDS = 20
CHANNELS_NAMED = 4


@dataclass
class Alarm:
    """A present problem. It is `accepted` once the operator has chosen to continue despite it."""

    text: str
    accepted: bool = False


class Alarms:
    """The present alarms by subject, which is a device, a port or "device/channel"."""

    def __init__(self) -> None:
        self.active: dict[str, Alarm] = {}

    @property
    def blocking(self) -> bool:
        """Whether any alarm has not been accepted."""
        return any(not alarm.accepted for alarm in self.active.values())

    def update(self, problems: dict[str, str]) -> tuple[dict[str, str], list[str]]:
        """Replace the alarms by the present problems. Returns the new alarms, and the subjects that have recovered."""
        raised = {subject: text for subject, text in problems.items() if subject not in self.active}
        # While a whole device is disconnected, nothing is known of its channels.
        cleared = [s for s in self.active if s not in problems and s.partition("/")[0] not in problems]
        for subject in cleared:
            del self.active[subject]
        for subject, text in problems.items():
            self.active.setdefault(subject, Alarm(text)).text = text
        return raised, cleared

    def accept_all(self) -> list[str]:
        """Accept every alarm except the sound device's, and return the subjects that were newly accepted."""
        subjects = [subject for subject, alarm in self.active.items() if not alarm.accepted and subject != SOUND]
        for subject in subjects:
            self.active[subject].accepted = True
        return subjects


class RunProgress:
    """The present trial of a run, and an estimate of the time that is left."""

    def __init__(self, trials: tuple[Trial, ...]):
        self._trials = list(trials)
        self._indices = {(trial.block, trial.number): index for index, trial in enumerate(trials)}
        self._seconds = [expected_seconds(trial) for trial in trials]
        self._index: int | None = None
        self._since = 0.0

    @property
    def trial(self) -> Trial | None:
        return None if self._index is None else self._trials[self._index]

    def begin(self, trial_start: Entry) -> None:
        self._index = self._indices[trial_start["block"], trial_start["trial"]]
        self._since = trial_start["time"]

    def choose(self, choice: Entry) -> None:
        """Put the trial that a policy has chosen into its slot."""
        if self._trials[index := self._indices[choice["block"], choice["slot"]]].is_adaptive:
            self._trials[index] = Trial.model_validate(choice["chosen"])

    def fraction(self, now: float) -> float:
        return round(1 - self._left(now) / sum(self._seconds), 2)

    def text(self, now: float) -> str:
        return f"{self.position_text()}, {self.time_left(now)}"

    def time_left(self, now: float) -> str:
        return f"about {duration_text(self._left(now))} left"

    def position_text(self) -> str:
        if self._index is None:
            return f"{len(self._trials)} trials"
        trial = self._trials[self._index]
        name = " ".join(filter(None, (trial_name(trial), trial.stimulus_id, trial.recall)))
        return f"Trial {self._index + 1} of {len(self._trials)}: {name}"

    def _left(self, now: float) -> float:
        if self._index is None:
            return sum(self._seconds)
        return max(self._seconds[self._index] - (now - self._since), 0) + sum(self._seconds[self._index + 1 :])


def outcome_of(item: Entry) -> CommandOutcome | None:
    """Return what to tell the operator about a journal entry, if it concerns a command or an unfinished trial."""
    trial = f"{item.get('block')}/{item.get('trial')}"
    if item["type"] == "outcome":
        return CommandOutcome(item["text"], item["refused"])
    if item["type"] == "trial_end" and item["status"] != "complete":
        return CommandOutcome(f"{trial} is {item['status']}: {item['reason']}.")
    if item["type"] == "blanked":
        return CommandOutcome(f"The stimulus of {trial} will never be shown to this person again.")
    if item["type"] == "dropped" and item["reason"] not in (STEP_ENDED, NOT_ARMED):
        return CommandOutcome(f"In {trial}, {item['name']} was dropped: {item['reason']}.", is_refusal=True)
    if item["type"] == "block_end":
        text = f"{item['block']} has ended: {item['reason']}."
        return CommandOutcome(text, is_refusal=not item["met"])
    if item["type"] == "observation" and item["value"] is None:
        return CommandOutcome(
            f"There was no live estimate in {trial}, so the policy did not observe it.", is_refusal=True
        )
    if item["type"] == "arming":
        return CommandOutcome(
            f"The stimulator {', '.join(item['stimulators'])} is "
            f"{'ARMED' if item['armed'] else 'not armed, and gives no pulses'}."
        )
    return None


class RecentEvents:
    """The latest markers, answers, notes and outcomes, which the console shows."""

    def __init__(self) -> None:
        self._markers: deque[tuple[float, str]] = deque(maxlen=40)
        self._answers: deque[tuple[str, str]] = deque(maxlen=LISTED)
        self._notes: deque[tuple[str, str]] = deque(maxlen=LISTED)
        self._outcomes: deque[tuple[float, CommandOutcome]] = deque(maxlen=3)

    def take(self, item: Entry) -> None:
        """Update the lists with a journal entry."""
        trial = f"{item.get('block')}/{item.get('trial')}"
        if item["type"] == "event" and not item["value"].startswith("pulse/"):
            self._markers.append((item["time"], item["value"].partition("/")[0].removesuffix("_on").replace("_", " ")))
        elif item["type"] == "answer":
            self._answers.append(
                (
                    trial,
                    ", ".join(
                        f"{name}: {NO_ANSWER if value is None else value}" for name, value in item["values"].items()
                    ),
                )
            )
        elif item["type"] == "ratings" and (value := item["samples"][-1][2]) is not None:
            for earlier in [
                row for row in self._answers if row[0] == trial and row[1].startswith(f"{item['dimension']} now")
            ]:
                self._answers.remove(earlier)
            self._answers.append((trial, f"{item['dimension']} now {value:.1f}"))
        elif item["type"] == "observation" and item["value"] is not None:
            self._answers.append((trial, f"live estimate: {item['value']:.1f}"))
        elif item["type"] == "note":
            self._notes.append((item["clock"], item["text"]))
        elif outcome := outcome_of(item):
            self._outcomes.append((item["time"], outcome))

    def parts(self, now: float) -> dict[str, Any]:
        """Return the lists as parts of the page's state."""
        markers = [(round(time - now, 2), name) for time, name in self._markers]
        outcomes = [
            (outcome.text, outcome.is_refusal) for time, outcome in self._outcomes if now - time < OUTCOME_SECONDS
        ]
        lists: dict[str, list[Any]] = {"answers": list(self._answers), "notes": list(self._notes), "outcomes": outcomes}
        return {"markers": markers} | {name: rows[::-1] for name, rows in lists.items()}


def by_device(problems: dict[str, str]) -> dict[str, str]:
    """Merge the channels of a device that have the same problem into one entry."""
    grouped: dict[tuple[str, str], list[str]] = {}
    for subject, text in problems.items():
        grouped.setdefault((subject.partition("/")[0] or subject, text), []).append(subject)
    joined = {}
    for (device, text), subjects in grouped.items():
        names = [subject.partition("/")[2] for subject in subjects]
        joined[subjects[0] if len(names) == 1 else f"{device}/{first_few(names, CHANNELS_NAMED)}"] = text
    return joined


def rate_text(device: Device, state: StreamState) -> str:
    if state.level_db is not None:
        return f"{state.rate:.0f} Hz, level {state.level_db:.0f} dBFS".replace("-", "−")
    unit = "frames a second" if device.is_camera else f"Hz, {state.channels} channels"
    return f"{float(f'{state.rate:.3g}'):g} {unit}"


def health_rows(
    rig: Rig, streams: dict[str, StreamState], problems: dict[str, str], others: dict[str, str]
) -> list[tuple[str, bool, str]]:
    """Return the rows of the terminal's panel: a name, whether it is working, and a description."""
    working = others | dict.fromkeys(rig.file_devices, "records its own file")
    for name, state in streams.items():
        gaps = f", {counted(state.gaps, 'short gap')} so far" if state.gaps else ""
        working[name] = rate_text(rig.devices[name], state) + gaps
    working |= {trigger.label: "triggers" for trigger in rig.triggers}
    failing = {*problems, *(subject.partition("/")[0] for subject in problems)}
    rows = [(subject, False, text) for subject, text in by_device(problems).items()]
    return rows + [(name, True, text) for name, text in working.items() if name not in failing]
