"""The rows of the operator's panel: one for each device and port, however many channels it has."""

from affectrig.config.rig_file import Device, Rig
from affectrig.phrases import counted, first_few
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
        joined[subjects[0] if len(names) == 1 else f"{device}/{first_few(names, CHANNELS_NAMED)}"] = text
    return joined


def rate_text(device: Device, state: StreamState) -> str:
    unit = "frames a second" if device.is_camera else f"Hz, {state.channels} channels"
    return f"{float(f'{state.rate:.3g}'):g} {unit}"


def health_rows(rig: Rig, streams: dict[str, StreamState], problems: dict[str, str]) -> list[tuple[str, bool, str]]:
    well = {name: "records its own file" for name, device in rig.devices.items() if device.file}
    for name, state in streams.items():
        gaps = f", {counted(state.gaps, 'short gap')} so far" * bool(state.gaps)
        well[name] = rate_text(rig.devices[name], state) + gaps
    well |= {trigger.label: "triggers" for trigger in rig.triggers}
    troubled = {*problems, *(subject.partition("/")[0] for subject in problems)}
    rows = [(subject, False, text) for subject, text in by_device(problems).items()]
    return rows + [(name, True, text) for name, text in well.items() if name not in troubled]
