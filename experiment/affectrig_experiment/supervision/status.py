"""The rows of the operator's panel: one for each device and port, however many channels it has."""

from affectrig.settings.rig_file import Rig
from affectrig_hardware.messages import StreamState

CHANNELS_NAMED = 4


def by_device(problems: dict[str, str]) -> dict[str, str]:
    """Joins the channels of a device that have the same problem."""
    grouped: dict[tuple[str, str], list[str]] = {}
    for subject, text in problems.items():
        grouped.setdefault((subject.partition("/")[0] or subject, text), []).append(subject)
    joined = {}
    for (device, text), subjects in grouped.items():
        names = [subject.partition("/")[2] for subject in subjects]
        more = f" and {len(names) - CHANNELS_NAMED} more" * (len(names) > CHANNELS_NAMED)
        joined[subjects[0] if len(names) == 1 else f"{device}/{', '.join(names[:CHANNELS_NAMED])}{more}"] = text
    return joined


def health_rows(rig: Rig, streams: dict[str, StreamState], problems: dict[str, str]) -> list[tuple[str, bool, str]]:
    well = {name: "records its own file" for name, device in rig.devices.items() if device.file}
    for name, state in streams.items():
        unit = "frames a second" if rig.devices[name].is_camera else f"Hz, {state.channels} channels"
        gaps = f", {state.gaps} short gap{'s' * (state.gaps > 1)} so far" * bool(state.gaps)
        well[name] = f"{float(f'{state.rate:.3g}'):g} {unit}{gaps}"
    well |= {trigger.label: "triggers" for trigger in rig.triggers}
    troubled = {*problems, *(subject.partition("/")[0] for subject in problems)}
    rows = [(subject, False, text) for subject, text in by_device(problems).items()]
    return rows + [(name, True, text) for name, text in well.items() if name not in troubled]
