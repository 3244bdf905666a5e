"""Plays the sounds and asks for the pulses that come during a step, and logs when each really began."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from affectrig.config.steps import TimedEvent
from affectrig.io.media.sound import load_sound
from affectrig.store.event_logger import EventLogger
from affectrig.store.plan import Trial
from affectrig_experiment.messages import Job
from affectrig_hardware.lsl import now
from affectrig_hardware.outputs.speaker import Playback, Speaker
from affectrig_hardware.outputs.stimulator import NO_REPLY, PulseCancellation, PulseOutcome, PulseRequest

HAND_OVER_SECONDS = 0.25
"""An event is passed on only this long before it is due, so that a window that has hung fires nothing."""
PULSE_LEAD_SECONDS = 0.05
PATIENCE_SECONDS = 1.0


@dataclass(eq=False)
class _Scheduled:
    number: int
    trial: Trial
    step: int
    event: TimedEvent
    delay: float
    due: float
    is_handed_over: bool = False
    playback: Playback | None = None
    overdue_since: float | None = None
    cancelled: str | None = None
    """Why it is not to take place, if it has been cancelled."""


class EventScheduler:
    """Holds the timed events of the steps that are showing or about to.

    The drawing thread hands each to the sound device or to its stimulator's process, which do the exact timing. Other
    threads then log it, which also sends its trigger code. In a simulated session a pulse is logged, and never given.
    """

    def __init__(self, job: Job, event_logger: EventLogger, speaker: Speaker | None, stimulators: dict[str, Any]):
        self._lengths = job.event_seconds
        self._event_logger = event_logger
        self._speaker = speaker
        self._stimulators = stimulators
        self._sounds = {
            name: load_sound(path, None, job.event_seconds[name], speaker.rate)
            for name, path in job.sound_paths.items()
            if speaker
        }
        self._numbers = count()
        self._of_trial: list[_Scheduled] = []
        self._unsettled: dict[int, _Scheduled] = {}
        """The events that have been neither logged nor dropped. Whichever thread removes one logs it."""
        for connection in stimulators.values():
            threading.Thread(target=self._read_outcomes, args=(connection,), daemon=True).start()

    def lead_seconds(self, events: list[TimedEvent], step_seconds: float) -> float:
        """Return how long before their step's onset these events must be scheduled. It is 0 unless one comes early."""
        sound_lead = self._speaker.lead_seconds if self._speaker else 0
        leads = ((sound_lead if e.sound else PULSE_LEAD_SECONDS) - self._delay(e, step_seconds) for e in events)
        return max([0, *leads])

    def begin_trial(self) -> None:
        self._of_trial = []

    def schedule(self, trial: Trial, index: int, events: list[TimedEvent], onset: float, step_seconds: float) -> None:
        """Plan a step's events from its onset. If that was only predicted, call this again with the real one."""
        if not (planned := [item for item in self._of_trial if item.step == index]):
            planned = [
                _Scheduled(next(self._numbers), trial, index, e, self._delay(e, step_seconds), 0) for e in events
            ]
            self._of_trial += planned
            self._unsettled |= {item.number: item for item in planned}
        for item in (item for item in planned if not item.is_handed_over):
            item.due = onset + item.delay
        self.advance()

    def advance(self) -> None:
        """Hand over the events that are soon due."""
        lead = max(HAND_OVER_SECONDS, self._speaker.lead_seconds if self._speaker else 0)
        for item in list(self._unsettled.values()):
            if not item.is_handed_over and item.due - now() <= lead:
                self._hand_over(item)
            elif item.event.pulse in self._stimulators and now() > item.due + PATIENCE_SECONDS / 2:
                # The wait is counted from here, because after a stall of this process the answer may lie unread.
                item.overdue_since = item.overdue_since or now()
                if now() > item.overdue_since + PATIENCE_SECONDS / 2:
                    self._settle(item, None, NO_REPLY)

    def cancel(self, reason: str, index: int | None = None) -> None:
        """Drop the events of one step, or of the whole trial, that have not begun, and end a pulse that has."""
        for item in (item for item in self._of_trial if index in (None, item.step)):
            if not item.is_handed_over:
                self._settle(item, None, reason)
            elif item.event.pulse in self._stimulators:
                self._send(item, PulseCancellation(item.number, reason))
            elif self._speaker and item.playback:
                self._speaker.stop(item.playback, unless_begun=index is not None)
            item.cancelled = reason

    def finish(self) -> None:
        """Drop what is still pending, and wait until every event is in the journal."""
        self.cancel("the run had ended")
        deadline = now() + 2 * PATIENCE_SECONDS
        while self._unsettled and now() < deadline:
            self.advance()
            time.sleep(0.01)

    def _delay(self, event: TimedEvent, step_seconds: float) -> float:
        return event.delay(step_seconds, self._lengths[event.source])

    def _hand_over(self, item: _Scheduled) -> None:
        item.is_handed_over = True
        if item.event.pulse in self._stimulators:
            self._send(item, PulseRequest(item.number, item.due))
            return
        if self._speaker and item.event.sound:
            item.playback = Playback(self._sounds[item.event.sound], item.due, is_never_cut=True)
            self._speaker.play(item.playback)
        threading.Thread(target=self._follow, args=(item,), daemon=True).start()

    def _follow(self, item: _Scheduled) -> None:
        """Log a sound at its onset. Without a sound device or a stimulator, log the event when it is due."""
        playback = item.playback

        def has_begun() -> bool:
            return playback.has_begun if playback else now() >= item.due

        while not (has_begun() or item.cancelled or now() > item.due + PATIENCE_SECONDS):
            time.sleep(0.002)
        if self._speaker and playback:
            self._speaker.stop(playback, unless_begun=True)
        if has_begun():
            onset = playback.start if playback else item.due
            time.sleep(max(onset - now(), 0))
            self._settle(item, onset)
        else:
            self._settle(item, None, item.cancelled or "the sound device did not take it")

    def _send(self, item: _Scheduled, message: object) -> None:
        with suppress(OSError):  # the supervisor raises the alarm for a process that has died
            self._stimulators[item.event.source].send(message)

    def _read_outcomes(self, connection: Any) -> None:
        with suppress(EOFError, OSError):
            while True:
                outcome: PulseOutcome = connection.recv()
                if item := self._unsettled.get(outcome.number):
                    self._settle(item, outcome.sent, outcome.reason)

    def _settle(self, item: _Scheduled, onset: float | None, reason: str = "") -> None:
        if not self._unsettled.pop(item.number, None):
            return
        if onset is None:
            self._event_logger.drop(now(), item.trial, item.event, reason)
        else:
            self._event_logger.timed_event(onset, item.trial, item.step, item.event, self._lengths[item.event.source])
