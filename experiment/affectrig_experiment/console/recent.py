"""What the console tells of a run's devices and of its last moments."""

from collections import deque
from typing import Any

from affectrig.config.rig_file import Device, Rig
from affectrig.store.journal import Entry
from affectrig_experiment.presentation.window.messages import Outcome
from affectrig_experiment.supervision.status import rate_text
from affectrig_hardware.messages import StreamState

LISTED = 6
OUTCOME_SECONDS = 20


def outcome_of(item: Entry) -> Outcome | None:
    """What a line of the journal tells the operator of a command, or of a trial that did not go as planned."""
    trial = f"{item.get('block')}/{item.get('trial')}"
    if item["type"] == "outcome":
        return Outcome(item["text"], item["refused"])
    if item["type"] == "trial_end" and item["status"] != "complete":
        return Outcome(f"{trial} is {item['status']}: {item['reason']}.")
    if item["type"] == "blanked":
        return Outcome(f"The stimulus of {trial} will never be shown to this person again.")
    return None


class Recent:
    def __init__(self) -> None:
        self._markers: deque[tuple[float, str]] = deque(maxlen=40)
        self._answers: deque[tuple[str, str]] = deque(maxlen=LISTED)
        self._notes: deque[tuple[str, str]] = deque(maxlen=LISTED)
        self._outcomes: deque[tuple[float, Outcome]] = deque(maxlen=3)

    def take(self, item: Entry) -> None:
        trial = f"{item.get('block')}/{item.get('trial')}"
        if item["type"] == "event" and not item["value"].startswith("pulse"):
            self._markers.append((item["time"], item["value"].partition("/")[0].removesuffix("_on").replace("_", " ")))
        elif item["type"] == "answer":
            self._answers.append((trial, ", ".join(f"{name}: {value}" for name, value in item["values"].items())))
        elif item["type"] == "ratings" and (value := item["samples"][-1][2]) is not None:
            for earlier in [
                row for row in self._answers if row[0] == trial and row[1].startswith(f"{item['dimension']} now")
            ]:
                self._answers.remove(earlier)
            self._answers.append((trial, f"{item['dimension']} now {value:.1f}"))
        elif item["type"] == "note":
            self._notes.append((item["clock"], item["text"]))
        elif outcome := outcome_of(item):
            self._outcomes.append((item["time"], outcome))

    def parts(self, now: float) -> dict[str, Any]:
        markers = [(round(time - now, 2), name) for time, name in self._markers]
        outcomes = [(one.text, one.is_refusal) for time, one in self._outcomes if now - time < OUTCOME_SECONDS]
        lists: dict[str, list[Any]] = {"answers": list(self._answers), "notes": list(self._notes), "outcomes": outcomes}
        return {"markers": markers} | {name: rows[::-1] for name, rows in lists.items()}


def device_cards(rig: Rig, streams: dict[str, StreamState], problems: dict[str, str]) -> list[dict[str, Any]]:
    cards = []
    for name, device in rig.devices.items():
        state = streams.get(name, StreamState())
        cards.append(
            {"name": name, "identity": _identity(device, state), "contacts": state.contacts}
            | {"rate": rate_text(device, state) if state.rate else "", "is_camera": device.is_camera}
            | {"problem": problems.get(name, "")}
            | {"well": (bool(device.file) or state.on_disk) and not any(p.partition("/")[0] == name for p in problems)}
        )
    return cards


def _identity(device: Device, state: StreamState) -> str:
    if device.file:
        return "records its own file"
    if device.simulated or device.replay:
        return "simulated" if device.simulated else "replayed"
    if device.brainflow:
        return f"BrainFlow {device.brainflow.board}"
    if device.lsl:
        found = f", from {state.identity.hostname} ({state.identity.source_id})" if state.identity else ""
        return f"LSL {' '.join(device.lsl.wanted.values())}{found}"
    return device.driver or f"camera {device.webcam}"
