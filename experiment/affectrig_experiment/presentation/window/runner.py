"""Runs a job's blocks, trials and steps in order, with the instructions, pauses and repeats between trials."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from affectrig.config.steps import AnyStep, StimulusStep
from affectrig.config.trigger_codes import pulse_pattern
from affectrig.store.attempts import Attempt, Status
from affectrig.store.plan import Trial, TrialKey
from affectrig_experiment.design.estimates import response_lag
from affectrig_experiment.messages import Command, CommandOutcome, Job, Responding, Waiting, trial_name
from affectrig_experiment.presentation.screens.base import Equipment, Page, Screen
from affectrig_experiment.presentation.screens.building import build_screen
from affectrig_experiment.presentation.screens.text import TextScreen
from affectrig_experiment.presentation.window.controls import Controls
from affectrig_experiment.presentation.window.flip_loop import FlipLoop, StimulusError
from affectrig_experiment.presentation.window.trial_player import TrialPlayer, first_quiet_step
from affectrig_experiment.sequence.sequencer import Sequencer, due_steps
from affectrig_hardware.lsl import now
from affectrig_hardware.outputs.triggers import spacing

GOODBYE_SECONDS = 1.5
AFTER_PULSES_SECONDS = 0.1
SKIPPED = "skipped by the operator"


class Runner:
    """Shows each trial through the flip loop, while another thread builds the screens of the next."""

    def __init__(self, flip_loop: FlipLoop, controls: Controls, job: Job, page: Page, equipment: Equipment, run: str):
        self._flip_loop = flip_loop
        self._controls = controls
        self._event_logger = controls.event_logger
        self._requests = controls.requests
        self._job = job
        self._page = page
        self._equipment = equipment
        self._run = run
        self._patterns = 0
        self._record_until = 0.0
        self._last_shown: Trial | None = None
        self._last_failed = False
        self._unread_preface = ""
        self._builder = ThreadPoolExecutor(max_workers=1)
        self._built: dict[TrialKey, Future[list[Screen]]] = {}
        self._sequencer = Sequencer(job.trials, job.sequence_rules, controls.event_logger, now)

    def run(self) -> bool:
        """Run the job, and return whether every trial was reached."""
        block, complete = None, True
        self._unread_preface = self._job.opening
        self._decide()
        while complete and (trial := self._sequencer.upcoming):
            self._build(trial)
            if trial.block != block and not self._controls.ending:
                block = trial.block
                self._send_pulses()
            complete = self._run_trial(trial)
        if self._requests.repeat and complete:
            self._between_trials(None, "")
        self._requests.latest = self._requests.upcoming = self._requests.repeat = None
        self._flip_loop.show(Screen(self._page), lambda: self._controls.hurried or now() >= self._record_until)
        if not self._controls.link.stopping.is_set():
            self._send_pulses()
        if complete and not self._controls.blanked:
            self._event_logger.begin_screen("goodbye")
            self._flip_loop.show(self._text(self._page.words["goodbye"], False), self._should_stop, GOODBYE_SECONDS)
        if self._controls.is_blank_unrecorded:
            self._record_blank()
            self._show_empty()
        return complete

    def _run_trial(self, trial: Trial) -> bool:
        """Wait until a trial may begin, and show or skip it. Returns False if the run ends before it is finished."""
        controls, requests = self._controls, self._requests
        # The instructions of a skipped trial are shown before the next one.
        preface = self._unread_preface = trial.preface or self._unread_preface
        if not controls.rules.skip_reason(trial) or requests.repeat:
            self._unread_preface = self._between_trials(self._built[trial.key], preface)
        if controls.ending:
            return False
        self._decide()
        if trial is not self._sequencer.upcoming:  # a repeat or a blank has changed what comes next
            self._unread_preface = ""
            return True
        # The rules are asked again, because a repeat may just have shown a withheld stimulus to its end.
        reason = SKIPPED if requests.skips_upcoming else controls.rules.skip_reason(trial)
        self._sequencer.take()
        requests.upcoming, requests.skips_upcoming = self._sequencer.upcoming, False
        if not reason:
            return self._show_trial(trial)
        self._discard(trial)
        self._end_trial(self._sequencer.begin(trial), "skipped", reason, False)
        if self._unread_preface and requests.upcoming and requests.upcoming.block != trial.block:
            self._unread_preface = self._page.words["ready"]
        self._show_empty()
        return True

    def _show_trial(self, trial: Trial) -> bool:
        """Show a trial, which a faulty stimulus interrupts. Returns False if the run ends before it is finished."""
        built = self._built.pop(trial.key)
        self._requests.running = self._requests.latest = trial
        attempt = self._sequencer.begin(trial)
        try:
            is_finished = self._show_steps(attempt, built.result())
        except StimulusError as error:
            self._controls.scheduler.cancel(str(error))
            self._end_trial(attempt, "interrupted", str(error), False)
            self._show_empty()
            # Two failures in a row may mean that the drive is gone, so pause before every trial is used up.
            if self._last_failed and not self._job.autopilot:
                self._controls.held = True
                self._controls.link.send(Command("pause"))
            self._last_failed = True
            return True
        finally:
            _close_screens(built)
        self._last_failed = False
        return is_finished

    def _show_steps(self, attempt: Attempt, screens: list[Screen]) -> bool:
        """Show a trial's steps, and log how it ended. Returns False if the run ends before it is finished."""
        trial, controls = attempt.trial, self._controls
        player = TrialPlayer(self._flip_loop, controls, attempt, screens, self._should_stop)
        build_from = first_quiet_step(trial, screens)
        steps = due_steps(attempt, stop=trial.scored_steps)
        stopped_at = next((index for index in steps if not self._show_step(player, trial, index, build_from)), None)
        if stopped_at is None:
            self._end_trial(attempt, "complete", "", True)
        elif controls.ending or controls.blanked:
            reason = "the screen was blanked" if controls.blanked else "the run was stopped"
            player.abort(reason)
            self._end_trial(attempt, "interrupted", reason, stopped_at > (trial.stimulus_index or 0))
            self._record_blank()
            self._show_empty()
            return not controls.ending
        else:
            player.abort("its trial was skipped")
            self._end_trial(attempt, "skipped", SKIPPED, stopped_at > (trial.stimulus_index or 0))
        for rest in due_steps(attempt, start=trial.scored_steps):
            self._show_step(player, trial, rest, build_from)
        return True

    def _show_step(self, player: TrialPlayer, trial: Trial, index: int, build_from: int) -> bool:
        """Show one step, and return whether it reached its end. From `build_from` on, the next trial is built."""
        player.wait_until_queued(index)
        if self._should_stop():
            return False
        if index == trial.stimulus_index and trial.stimulus:
            self._record_blank()
            self._last_shown = trial
        completed = player.show(index, lambda: self._build(self._sequencer.upcoming if index >= build_from else None))
        if completed and (lag := response_lag(trial, index, self._job.rig, self._job.measures)):
            self._record_until = max(self._record_until, now() + lag)
            self._controls.link.send(Responding(self._record_until))
        return completed

    def _end_trial(self, attempt: Attempt, status: Status, reason: str, seen_to_end: bool) -> None:
        trial, requests = attempt.trial, self._requests
        self._event_logger.end_trial(trial, status, reason)
        self._controls.rules.note_viewing(trial, seen_to_end)
        if requests.skips_running and status != "skipped":
            self._controls.tell(CommandOutcome(f"{trial_name(trial)} is not skipped: it had ended.", is_refusal=True))
        requests.running, requests.skips_running = None, False
        self._sequencer.observe_live(attempt, lambda: self._controls.estimates.mean_during(attempt.span))
        self._sequencer.review(trial.block)
        self._decide()

    def _decide(self) -> None:
        """Let the sequencer choose the next trial, and release what was built for another."""
        requests = self._requests
        self._sequencer.decide(self._controls.rules.blanked)
        if requests.upcoming is not (upcoming := self._sequencer.upcoming):
            if requests.upcoming:
                self._discard(requests.upcoming)
            requests.skips_upcoming &= trial_name(requests.upcoming) == trial_name(upcoming)
            requests.upcoming = upcoming

    def _record_blank(self) -> None:
        """Log a blank against the stimulus shown last, even if its trial is over, because distress outlasts a trial."""
        if self._controls.is_blank_unrecorded and (trial := self._last_shown):
            self._event_logger.blank(trial)
            self._controls.rules.note_blank(trial)
        self._controls.is_blank_unrecorded = False

    def _between_trials(self, built: Future[list[Screen]] | None, preface: str) -> str:
        """Do all that comes between two trials: pauses, a repeat, the instructions, and waiting for the screens.

        Returns the preface if the participant has not finished reading it, and otherwise an empty text.
        """
        controls, requests, words = self._controls, self._requests, self._page.words

        def must_hold() -> bool:
            return controls.held or controls.blanked

        def must_leave() -> bool:
            return controls.ending or (requests.skips_upcoming and not controls.blanked)

        def should_stop() -> bool:
            return must_leave() or must_hold()

        def hold(blanked: bool) -> None:
            self._event_logger.begin_screen("pause")
            controls.link.send(Waiting())
            screen = Screen(self._page) if blanked else self._text(words["pause"], False)
            self._flip_loop.show(screen, lambda: must_leave() or not must_hold() or controls.blanked != blanked)

        while not must_leave():
            self._record_blank()
            if must_hold():
                hold(controls.blanked)
                preface = preface or words["ready"]
            elif requests.repeat:
                preface = "" if self._repeat(requests.repeat, should_stop) and preface == words["ready"] else preface
            elif preface:
                self._event_logger.begin_screen("instructions")
                if self._flip_loop.show(
                    self._text(preface, True), lambda: should_stop() or bool(requests.repeat)
                ).completed:
                    preface = ""
            elif built and not built.done():
                self._flip_loop.show(Screen(self._page), lambda: built.done() or should_stop())
            else:
                break
        return preface

    def _repeat(self, trial: Trial, should_stop: Callable[[], bool]) -> bool:
        """Repeat a trial once the participant is ready. Returns whether it was shown."""
        requests = self._requests
        if reason := self._controls.rules.skip_reason(trial):
            requests.repeat = None
            self._controls.tell(CommandOutcome(f"{trial_name(trial)} is not repeated: {reason}.", is_refusal=True))
            return False
        self._build(trial)
        self._event_logger.begin_screen("instructions")
        ready = self._flip_loop.show(
            self._text(self._page.words["ready"], True), lambda: should_stop() or not requests.repeat
        )
        if not ready.completed or requests.repeat is not trial:
            return False
        requests.repeat = None
        self._show_trial(trial)
        return True

    def _send_pulses(self) -> None:
        """Send the next pattern of synchronisation pulses, by which a vendor's file is aligned later."""
        rig = self._job.rig
        if not (rig.devices or rig.triggers):
            return
        self._show_empty()
        self._patterns += 1
        shortest = 1.5 * max(map(spacing, rig.triggers), default=0.0)
        start = now() + max(AFTER_PULSES_SECONDS, 2 * shortest)
        for number, offset in enumerate(pulse_pattern(self._run, self._patterns, shortest), 1):
            self._controls.poll()
            time.sleep(max(0.0, start + offset - now()))
            self._event_logger.signal(now(), f"pulse/{self._patterns}/{number}")
        time.sleep(max(AFTER_PULSES_SECONDS, shortest))

    def _build(self, trial: Trial | None) -> None:
        """Start building a trial's screens in the background, unless that has been done."""
        if trial and not trial.is_undecided and trial.key not in self._built:
            self._built[trial.key] = self._builder.submit(lambda: [self._screen(step, trial) for step in trial.steps])

    def _discard(self, trial: Trial) -> None:
        """Release the screens of a trial that will not be shown."""
        if built := self._built.pop(trial.key, None):
            built.add_done_callback(_close_screens)

    def _screen(self, step: AnyStep, trial: Trial) -> Screen:
        try:
            return build_screen(self._page, step, trial, self._equipment)
        except Exception as error:  # decoders raise whatever they meet
            if isinstance(step, StimulusStep) and trial.stimulus:
                raise StimulusError(error) from error
            raise

    def _text(self, text: str, waits: bool) -> Screen:
        return TextScreen(self._page, text, waits, self._page.words["simulated"] if self._job.simulated else "")

    def _show_empty(self) -> None:
        self._flip_loop.show(Screen(self._page), lambda: True)

    def _should_stop(self) -> bool:
        return self._controls.ending or self._controls.blanked or self._requests.skips_running


def _close_screens(built: Future[list[Screen]]) -> None:
    for screen in [] if built.exception() else built.result():
        screen.close()
