"""The window process's link to the supervisor, and its trigger ports, sound device and timed events."""

from typing import Any

from affectrig.store.event_logger import EventLogger
from affectrig.store.journal import Entry
from affectrig_experiment.messages import SOUND, Command, CommandOutcome, Job
from affectrig_experiment.presentation.display.estimates import RecentEstimates
from affectrig_experiment.presentation.window.timed_events import EventScheduler
from affectrig_experiment.presentation.window.trial_requests import TrialRequests
from affectrig_experiment.sequence.remaining import StimulusRules
from affectrig_hardware.lsl import now
from affectrig_hardware.messages import Begin, Estimate, Report
from affectrig_hardware.outputs.speaker import Speaker
from affectrig_hardware.outputs.trigger_sender import TriggerSender
from affectrig_hardware.processes import Link, Stop

REPORT_SECONDS = 0.25


class Controls:
    """Keeps the state that the supervisor's commands set, and sends each event to the ports and the journal."""

    def __init__(self, link: Link, job: Job, speaker: Speaker | None, stimulators: dict[str, Any]):
        self.link = link
        self.speaker = speaker
        self.senders = [TriggerSender(trigger, lambda item: link.send([item])) for trigger in job.rig.triggers]
        self.event_logger = EventLogger(job.codes, self._emit)
        self.scheduler = EventScheduler(job, self.event_logger, speaker, stimulators)
        self.begun = self.held = self.blanked = self.ending = self.hurried = self.wants_focus = False
        self.is_blank_unrecorded = False
        """Whether the screen was blanked and the journal does not yet say which stimulus that concerns."""
        self.rules = StimulusRules(job.stimulus_hashes, job.withheld, job.blanked)
        self.estimates = RecentEstimates()
        self.requests = TrialRequests(self.rules)
        self._reported_at = 0.0

    def poll(self, timeout: float = 0.0) -> None:
        """Handle the supervisor's messages, and regularly report the state of the ports and the sound device."""
        for message in self.link.messages(timeout):
            self.begun |= isinstance(message, Begin)
            if isinstance(message, Stop):
                self.ending = self.hurried = True
            if isinstance(message, Estimate):
                self.estimates.add(message)
            if isinstance(message, Command):
                self.handle(message)
        if now() - self._reported_at > REPORT_SECONDS:
            self._reported_at = now()
            problems = {sender.trigger.label: sender.problem for sender in self.senders if sender.problem}
            if self.speaker and not self.speaker.works:
                problems[SOUND] = "it has stopped"
            self.link.send(Report(problems))

    def handle(self, command: Command) -> None:
        match command.name:
            case "test_marker":
                self.event_logger.signal(now(), "test_marker")
            case "hold" | "release":
                self.held = command.name == "hold"
            case "focus":
                self.wants_focus = True
            case "skip":
                self.tell(self.requests.ask_skip(command.trial))
            case "repeat":
                self.tell(self.requests.ask_repeat(command.trial))
            case "cancel repeat":
                self.tell(self.requests.cancel_repeat(command.trial))
            case "blank":
                self.is_blank_unrecorded |= not self.blanked
                self.blanked = True
                if self.speaker:  # a sound may have outlasted its trial
                    self.speaker.stop()
            case "unblank":
                self.blanked = False
            case "hurry":
                self.hurried = True
            case "end" | "close":
                self.ending = True

    def tell(self, outcome: CommandOutcome | None) -> None:
        """Send a command's outcome to the supervisor, which shows it to the operator."""
        if outcome:
            self.link.send(outcome)

    def close(self) -> None:
        self.scheduler.finish()
        for sender in self.senders:
            sender.close()
        if self.speaker:
            self.speaker.close()

    def _emit(self, entries: list[Entry]) -> None:
        """Send the trigger codes of these entries, and then pass the entries on to the journal."""
        for item in entries:
            if item["type"] == "event":
                for sender in self.senders:
                    sender.send(item["value"], item["code"], item["time"])
        self.link.send(entries)
