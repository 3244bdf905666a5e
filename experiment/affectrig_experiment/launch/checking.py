"""`affectrig check`: finds the faults of a study and its rig, and estimates a session's duration and size."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from affectrig.checks.integrity import check_sessions
from affectrig.config.rig_file import Rig
from affectrig.config.steps import StimulusStep, TextStep
from affectrig.config.study_file import StudySettings
from affectrig.config.yaml_file import YamlFile
from affectrig.data.scorability import NOT_SCORED_REMEDY
from affectrig.errors import FaultList, UserError
from affectrig.io.files import typed_path
from affectrig.io.media.loudness import measure_loudness
from affectrig.io.media.probing import probe
from affectrig.people.roster import Participant
from affectrig.phrases import counted
from affectrig.store.delays import known_delays
from affectrig.store.plan import Plan, Stimulus
from affectrig.study import Study
from affectrig_experiment.design.balance import balance
from affectrig_experiment.design.counterbalancing import group_of
from affectrig_experiment.design.enrolment import example_roster_columns
from affectrig_experiment.design.estimates import duration_text, expected_bytes, expected_seconds
from affectrig_experiment.design.loudness import loudness_text
from affectrig_experiment.design.materials import Materials, load_materials
from affectrig_experiment.design.placeholders import names_in
from affectrig_experiment.launch.live_fit import live_misfits
from affectrig_experiment.launch.scoring_fit import (
    KnownStream,
    known_streams,
    listed_stream,
    scoring_problems,
    stream_problems,
)
from affectrig_experiment.launch.stimulator_fit import pulse_cautions, stimulator_faults
from affectrig_experiment.sequence.steering import load_live_model, load_steering, pool_cautions

FNIRS_SPACING_SECONDS = 20


def check_study(study: Study, rig_choice: str = "", participants: int | None = None) -> list[str]:
    """Return the lines of a summary, or raise one UserError that lists every fault.

    `participants` is the number over which the counterbalancing is counted.
    """
    faults = FaultList()
    rig = materials = None
    stored: list[str] = []
    streams: list[KnownStream] = []
    with faults.catching():
        stored = check_sessions(study, faults)
    with faults.catching():
        if study.settings.imported:
            study.rig(rig_choice)
            faults.raise_any()
            return [
                f"{study.settings.name}: {counted(len(study.roster.read()), 'participant')}, imported.",
                *stored,
                "No faults found.",
            ]
        materials = load_materials(study, "thorough", faults)
        for language in sorted({person.language for person in study.roster.read()} - {"", study.settings.language}):
            load_materials(study, "quick", faults, language)
    with faults.catching():
        rig, rig_path = study.rig(rig_choice)
        streams = _check_devices(rig_path, rig, faults)
    model = load_live_model(study, materials, faults) if materials else None
    steering = load_steering(study, materials, model, faults) if materials else {}
    if rig and materials:
        for cause in live_misfits(model, rig, streams) if model else ():
            faults.add(study.file.error(("live", "model"), cause))
        check_fit(materials, rig, rig_path, faults)
        for keys, cause in scoring_problems(materials.settings.scoring, streams):
            faults.add(study.file.error(keys, cause))
    faults.raise_any()
    assert rig and materials
    columns, sessions = example_roster_columns(study), study.settings.sessions
    plans = [materials.visit(Participant("", 1, False, False, columns), number).plan for number in sessions]
    count = sum(len(listing.stimuli) for listing in materials.listings.values())
    lines = [f"{study.settings.name}: all {count} stimuli can be opened."]
    for number, plan in zip(sessions, plans, strict=True):
        if len(sessions) > 1:
            lines.append(f"Session {number}:")
        lines += _summary(study, plan, rig)
    lines += _sounds_and_events(materials)
    lines += balance(materials, participants, columns)
    lines += dict.fromkeys(warning for plan in plans for warning in _warnings(plan, rig, rig_path, streams))
    for name, each in steering.items():
        block = study.settings.block(name)
        visits = 1 if "{" in str(block.manifest) else sum(name in plan.pools for plan in plans) or 1
        cautions = (
            text
            for listing in materials.listings_of(block)
            for text in pool_cautions(name, each, listing.stimuli, visits)
        )
        lines += [f"Note: {text}" for text in dict.fromkeys(cautions)]
    if fixed := [person.id for person in study.roster.read() if _has_group_from_roster(study.settings, person)]:
        lines.append(f"Note: the roster sets the group of {len(fixed)} people. The balance above counts slots only.")
    if materials.code:
        lines.append(f"Note: {', '.join(materials.code)} was not run. 'run' and 'score' need 'affectrig trust'.")
    return [*lines, *stored, "No faults found."]


def _has_group_from_roster(settings: StudySettings, person: Participant) -> bool:
    """Return whether the roster puts this participant in a group that their slot did not choose."""
    if not person.slot:
        return any(map(person.columns.get, settings.between))
    return group_of(settings, person.slot, person.columns) != group_of(settings, person.slot, {})


def check_fit(materials: Materials, rig: Rig, rig_path: Path, faults: FaultList) -> None:
    """Add a fault for each thing that the study needs and the rig cannot provide."""
    settings = materials.settings
    steps = [step for block in settings.blocks for step in block.trial]
    sized = any(isinstance(step, StimulusStep | TextStep) and step.degrees for step in steps)
    if sized and not (rig.screen.width_cm and rig.screen.distance_cm):
        remedy = "Give width_cm and distance_cm under 'screen'."
        faults.add(UserError("the study gives sizes in degrees, and the screen's is unknown.", remedy, file=rig_path))
    has_voice = any(device.media_kind == "voice" for device in rig.devices.values())
    if settings.has_speech and not has_voice:
        remedy = "Add 'mic: {kind: voice, audio_input: default}' under 'devices'."
        faults.add(UserError("the study has a 'speak' step, and the rig has no microphone.", remedy, file=rig_path))
    for cause, remedy in stimulator_faults(settings, rig):
        faults.add(UserError(cause, remedy, file=rig_path))
    stimuli = [stimulus for listing in materials.listings.values() for stimulus in listing.stimuli]
    if rig.silent and not rig.has_stand_ins and (materials.sound_paths or any(s.is_sound for s in stimuli)):
        faults.add(UserError("the study plays sounds, and the rig has 'audio: none'.", "Name a device.", file=rig_path))
    codes = {*settings.codes.model_dump().values(), *settings.event_codes.values(), *_step_codes(settings, stimuli)}
    for trigger in rig.triggers:
        if lost := sorted(code for code in codes if not code & trigger.mask):
            cause = f"the mask of {trigger.label} turns the codes {lost} into 0, which marks nothing."
            faults.add(UserError(cause, "Change the mask, or the study's codes.", file=rig_path))
    for name, device in rig.devices.items():
        if device.file and device.kind != "voice" and not rig.triggers:
            cause = f"{name} records its own file, and no trigger would mark the trials in it."
            faults.add(UserError(cause, "Add its port under 'triggers'.", file=rig_path))


def _step_codes(settings: StudySettings, stimuli: list[Stimulus]) -> Iterator[int]:
    """Yield the trigger codes that steps and their events name, directly or in a column of the manifest."""
    for block in settings.blocks:
        for code in (part.code for step in block.trial for part in (step, *step.during)):
            if isinstance(code, int):
                yield code
            for column in names_in(code) if isinstance(code, str) else ():
                cells = (stimulus.columns.get(column, "") for stimulus in stimuli if stimulus.block == block.name)
                yield from (int(cell) for cell in cells if cell.isdecimal())


def _check_devices(rig_path: Path, rig: Rig, faults: FaultList) -> list[KnownStream]:
    """Add the faults in each device's settings, and return what is known of the channels that they will record."""
    from affectrig_hardware.sources.lsl_source import visible_headers

    folder, headers, streams = rig_path.parent, visible_headers(rig), []
    for name, device in rig.devices.items():
        try:
            streams += known_streams(name, device, folder, headers.get(name))
            if isinstance(device.webcam, str):
                probe(typed_path(folder, device.webcam))
        except UserError as error:
            faults.add(YamlFile(rig_path).error(("devices", name), f"{name}: {error}"))
            streams.append(listed_stream(name, device))
    for name, refusal in stream_problems(streams, rig)[0].items():
        faults.add(YamlFile(rig_path).error(("devices", name), f"{name}: {refusal}", NOT_SCORED_REMEDY))
    return streams


def _summary(study: Study, plan: Plan, rig: Rig) -> list[str]:
    lines = []
    for block in plan.blocks:
        trials = [trial for trial in plan.trials if trial.block == block]
        lines.append(f"  {block:<16}{len(trials):>4} trials, {duration_text(sum(map(expected_seconds, trials)))}")
        lines[-1] += " at most" if study.settings.block(block).until else ""
    length = duration_text(sum(map(expected_seconds, plan.trials)))
    need, free = expected_bytes(plan.trials, rig) / 1e6, shutil.disk_usage(study.folder).free / 1e6
    return [*lines, f"A session takes about {length} and {need:,.0f} MB of disk; {free:,.0f} MB are free."]


def _sounds_and_events(materials: Materials) -> list[str]:
    """Describe the loudness of the stimuli and of the timed sounds, and give the timed events' trigger codes."""
    lines = []
    for (block, manifest), listing in materials.listings.items():
        if text := loudness_text(listing.stimuli, listing.loudness, materials.settings.block(block).loudness):
            lines.append(f"Loudness in {block} ({manifest}): {text}.")
    for name, path in materials.sound_paths.items():
        loudness, seconds = measure_loudness(path), materials.sound_seconds[name]
        level = "silent" if loudness.is_silent else f"{loudness.lufs:.1f} LUFS, peak {loudness.peak_db:.1f} dBFS"
        lines.append(f"Loudness of {name} ({seconds:.3g} s): {level}.")
    if codes := materials.settings.event_codes:
        lines.append(f"Trigger codes of timed events: {', '.join(f'{name} {code}' for name, code in codes.items())}.")
    return lines


def _warnings(plan: Plan, rig: Rig, rig_path: Path, streams: list[KnownStream]) -> list[str]:
    warnings = stream_problems(streams, rig)[1]
    for block in plan.blocks:
        trials = [t for t in plan.trials if t.block == block and t.stimulus and not t.recall and not t.practice]
        spacing = statistics.median(map(expected_seconds, trials)) if len(trials) > 1 else FNIRS_SPACING_SECONDS
        if rig.has_fnirs and spacing < FNIRS_SPACING_SECONDS:
            warnings.append(
                f"in {block}, onsets are about {spacing:.0f} s apart. Below {FNIRS_SPACING_SECONDS} s an fNIRS "
                "baseline still contains the previous response: lengthen the rest."
            )
    if rig.silent and any(stimulus.has_sound for stimulus in plan.stimuli()):
        warnings.append("the clips have sound, and 'audio: none' plays them mute.")
    warnings += [caution[0].lower() + caution[1:] for caution in pulse_cautions(plan.trials, rig, {})]
    if rig.has_stand_ins:
        warnings.append("the rig has simulated or replayed devices, so its sessions are marked as simulated.")
    if unseen := [stream.device for stream in streams if not stream.is_described and rig.devices[stream.device].lsl]:
        warnings.append(
            f"the LSL stream of {', '.join(unseen)} was not found. Check again while its program runs, to learn "
            "whether its channels can be scored."
        )
    if (
        rig.triggers
        or rig.stimulators
        or any(not (device.is_stand_in or device.file or device.lsl) for device in rig.devices.values())
    ):
        warnings.append("no board, camera or port was tried. 'affectrig rig list' shows those that are attached.")
    measured = known_delays(rig_path, rig)
    if unmeasured := [
        name for name, device in rig.devices.items() if name not in measured and not device.is_microphone
    ]:
        warnings.append(f"the delay of {', '.join(unmeasured)} is unmeasured: see 'affectrig rig test'.")
    return [f"Note: {warning}" for warning in warnings]
