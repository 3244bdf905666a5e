"""Writes simulated sessions without a window, from the same plan that a real run would follow."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from affectrig.config.channel_map import map_channels
from affectrig.config.rig_file import Device, Rig
from affectrig.config.steps import KeyStep, SpeakStep, StimulusStep, TimedEvent
from affectrig.config.trigger_codes import pulse_pattern
from affectrig.errors import FaultList, UserError
from affectrig.io.formats.xdf_writer import XdfWriter
from affectrig.session import Run, Session, software_versions, utc_now
from affectrig.store.attempts import STEP_ENDED, Attempt
from affectrig.store.event_logger import EventLogger
from affectrig.store.journal import Entry, encode, entry
from affectrig.store.plan import Trial
from affectrig.store.register import Register
from affectrig.store.stored import RunInfo
from affectrig.study import Study
from affectrig_experiment.design.enrolment import enrol, example_roster_columns, new_session_info
from affectrig_experiment.design.estimates import expected_seconds, response_lag
from affectrig_experiment.design.materials import Materials, load_materials
from affectrig_experiment.messages import journal_chunks
from affectrig_experiment.sequence.remaining import seen_stimuli
from affectrig_experiment.sequence.sequencer import Sequencer, SequenceRules, due_events, due_steps, sequence_rules
from affectrig_experiment.sequence.steering import load_steering
from affectrig_experiment.sequence.yoking import with_partners
from affectrig_experiment.simulation import respondent
from affectrig_hardware.messages import Shown, Speaking
from affectrig_hardware.simulation import voice
from affectrig_hardware.simulation.body import Body
from affectrig_hardware.simulation.face import face
from affectrig_hardware.simulation.feelings import Feelings, seeded
from affectrig_hardware.simulation.signals import SIGNALS as STREAMED
from affectrig_hardware.simulation.signals import simulated_signal
from affectrig_hardware.sources.voice_writer import VoiceWriter

SIGNALS = STREAMED | {"face": face}
START_CLOCK = 1000.0
RATING_HZ = 20
CHUNK_SECONDS = 30


def simulate(study: Study, participants: int, effect: float = 1.0, seed: int | None = None) -> Iterator[Session]:
    """Add simulated participants sim01, sim02 … with a session for every visit, and yield each one's last session.

    `effect` scales the planted effects. `seed` draws other participants than the study's seed does.
    """
    if not np.isfinite(effect):
        raise UserError("the effect must be a number.", "Give 0 for none, or 1 for the usual size.")
    faults = FaultList()
    materials = load_materials(study, "optional", faults)
    steering = load_steering(study, materials, None, faults)
    faults.raise_any()
    rig, columns = _rig(study), example_roster_columns(study)
    for name in islice(study.unused_ids("sim"), participants):
        seen: frozenset[str] = frozenset()
        for number in study.settings.sessions:
            session = study.session(name, number)
            with session.locked():
                person = enrol(study, name, simulated=True)
                person = replace(person, cells=person.cells | {k: v for k, v in columns.items() if not person.cells[k]})
                visit = with_partners(study, materials.visit(person, number), person, number, simulated=True)
                session.create(new_session_info(materials, visit, person, simulated=True))
                rules = sequence_rules(session, (), study.settings.blocks, steering, seen)
                info = RunInfo(
                    session_uuid=session.info.uuid,
                    blocks=tuple(session.info.plan.blocks),
                    rig=rig,
                    delays={},
                    simulated=True,
                    autopilot=True,
                    software=software_versions(),
                    anchor_utc=utc_now(),
                    anchor_clock=START_CLOCK,
                )
                feelings = Feelings(study.settings.seed if seed is None else seed, session.info.slot, effect, number)
                _SimulatedRun(session, session.add_run(info), feelings, materials, rules).write()
                seen |= seen_stimuli(session) if steering else set()
                session.seal()
                Register(study.folder).record([session])
        yield session


def _rig(study: Study) -> Rig:
    """Return the simulated counterpart of the study's rig."""
    stimulators = study.rig("simulated")[0].stimulators  # only for the lengths of their pulses
    if (study.folder / "rig.yaml").exists() and not study.rig()[0].devices:
        return Rig(format=1, stimulators=stimulators)
    # With no window there is no camera, so a tracker's points stand in for it.
    devices = {
        name: Device.model_validate({"kind": "face", "lsl": f"simulated-{name}"}) if device.is_camera else device
        for name, device in study.rig("simulated")[0].devices.items()
    }
    return Rig(format=1, devices=devices, stimulators=stimulators)


class _SimulatedRun:
    """Steps through a plan on a simulated clock, and writes the run's journal and XDF file."""

    def __init__(self, session: Session, run: Run, feelings: Feelings, materials: Materials, rules: SequenceRules):
        self._info = session.info
        self._run = run
        self._feelings = feelings
        self._entries: list[Entry] = [entry("simulation", START_CLOCK, seed=feelings.seed, effect=feelings.effect)]
        self._event_logger = EventLogger(session.info.codes, self._entries.extend)
        self._rng = seeded(feelings.seed, feelings.person, "pace" + "+" * (feelings.visit - 1))
        self._shown: list[Shown] = []
        self._probes: list[float] = []
        self._measures = list(materials.settings.scoring.measures.values())
        self._event_seconds = materials.event_seconds(run.info.rig)
        self._time = self._record_until = START_CLOCK + 5
        self._patterns = 0
        self._voice = voice.SimulatedVoice(feelings)
        self._sequencer = Sequencer(self._info.plan.trials, rules, self._event_logger, lambda: self._time)

    def write(self) -> None:
        self._sequencer.decide()
        while self._sequencer.upcoming:
            trial = self._sequencer.take()
            if trial.number == 1:
                self._pulses()
            if trial.preface:
                self._event_logger.begin_screen("instructions")
                self._advance(self._rng.uniform(5, 15))
            self._trial(trial)
        self._pulses()
        self._time = max(self._time, self._record_until)
        self._entries.append(entry("run_end", self._time, complete=True, error=""))
        self._write_streams()
        # The journal is written last, so that an interrupted simulation leaves a session with no trials.
        self._run.journal_path.write_bytes(b"".join(map(encode, self._entries)))

    def _advance(self, seconds: float) -> None:
        """Show the pending screen, and advance the clock."""
        self._event_logger.flip(self._time)
        self._time += float(seconds)

    def _pulses(self) -> None:
        """Log the next pattern of synchronisation pulses."""
        self._advance(0.1)
        self._patterns += 1
        for number, offset in enumerate(pulse_pattern(self._run.name, self._patterns), 1):
            self._event_logger.signal(self._time + offset, f"pulse/{self._patterns}/{number}")
        self._advance(4)  # the same for every pattern, so that one seed gives the same signals

    def _trial(self, trial: Trial) -> None:
        attempt = self._sequencer.begin(trial)
        for index in due_steps(attempt, stop=trial.scored_steps):
            self._step(attempt, index)
        self._event_logger.end_trial(trial, "complete")
        self._sequencer.observe_live(attempt, lambda: respondent.live_estimate(self._feelings, trial))
        self._sequencer.review(trial.block)
        self._sequencer.decide()
        for index in due_steps(attempt, start=trial.scored_steps):
            self._step(attempt, index)

    def _step(self, attempt: Attempt, index: int) -> None:
        trial, step, onset = attempt.trial, attempt.trial.steps[index], self._time
        values = respondent.answer(self._feelings, trial, step)
        response_time: float | None
        if isinstance(step, KeyStep) and step.keys:
            key, pressed_after = respondent.key_press(self._feelings, trial, step)
            seconds = step.duration if step.duration and not (key and step.ends_on_key) else pressed_after
            response_time = pressed_after if key else None
        else:
            usual = expected_seconds(trial.model_copy(update={"steps": (step,), "preface": "", "deciding_answers": ()}))
            seconds = response_time = step.duration or usual * self._rng.lognormal(0, 0.25)
        self._event_logger.begin_step(trial, index)
        self._advance(seconds)
        for event in due_events(attempt, index):
            self._timed_event(trial, index, event, onset)
        if values:
            attempt.answers |= self._event_logger.answer(self._time, trial, step, values, response_time)
        if isinstance(step, StimulusStep):
            self._stimulus(trial, step, onset, seconds)
        elif isinstance(step, SpeakStep):
            self._speech(replace(respondent.speaking(trial, index, onset), end=self._time))
        self._event_logger.end_step(trial, index, True, late_flips=0, answered=seconds < (step.duration or 0))
        lag = response_lag(trial, index, self._run.info.rig, self._measures)
        self._record_until = max(self._record_until, self._time + lag)

    def _speech(self, speaking: Speaking) -> None:
        self._voice.speaks(speaking)
        for name in (name for name, device in self._run.info.rig.devices.items() if device.is_microphone):
            writer = VoiceWriter(self._run.folder, voice.RATE, speaking.start, name, self._info.uuid)
            writer.add(self._voice.sound(speaking.start, speaking.end - speaking.start))
            writer.finish()
            writer.file.close()

    def _timed_event(self, trial: Trial, index: int, event: TimedEvent, step_onset: float) -> None:
        length = self._event_seconds[event.source]
        if (time := step_onset + event.delay(trial.steps[index].duration or 0, length)) > self._time:
            self._event_logger.drop(self._time, trial, event, STEP_ENDED)
            return
        self._event_logger.timed_event(time, trial, index, event, length)
        if event.sound:
            self._probes.append(time - START_CLOCK)

    def _stimulus(self, trial: Trial, step: StimulusStep, onset: float, seconds: float) -> None:
        if trial.stimulus and not trial.recall:
            self._shown.append(respondent.shown(trial, onset - START_CLOCK, seconds))
        for scale in step.rate:
            (low, high), times = scale.range, np.arange(0, seconds, 1 / RATING_HZ, dtype=np.float64).round(4)
            values = (low + (high - low) * respondent.positions(self._feelings, trial, scale.name, times)).round(3)
            samples = [
                (round(onset + time, 4), time, value if time > respondent.REACTION_SECONDS else None)
                for time, value in zip(times.tolist(), values.tolist(), strict=True)
            ]
            self._event_logger.ratings(trial, scale.name, samples)

    def _write_streams(self) -> None:
        seconds = self._time - START_CLOCK
        body = Body(self._feelings, seconds)
        for shown in self._shown:
            body.sees(shown)
        for probe in self._probes:
            body.hears(probe)
        with (self._run.folder / "streams.xdf").open("xb") as file:
            writer = XdfWriter(file.write, self._info.uuid)
            for chunk in journal_chunks(self._entries):
                writer.samples(chunk.header, chunk.times, chunk.values)
            for name, device in self._run.info.rig.devices.items():
                if device.is_microphone:
                    continue
                signal = simulated_signal(name, device, body, SIGNALS)
                header = replace(
                    signal.header, device=name, channels=tuple(map_channels(device, signal.header.channels))
                )
                total, step = int(seconds * header.rate), int(CHUNK_SECONDS * header.rate)
                for start in range(0, total, step):
                    stop = min(start + step, total)
                    writer.samples(
                        header,
                        START_CLOCK + np.arange(start, stop) / header.rate,
                        signal.samples(start, stop),
                    )
                    writer.boundary()
            writer.finish()
