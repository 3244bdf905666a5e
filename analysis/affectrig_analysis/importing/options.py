"""The options of `affectrig import`."""

from dataclasses import dataclass
from pathlib import Path

from affectrig.channel_map import parse_channel_map, parse_kind
from affectrig.errors import UserError, suggest
from affectrig.imports import Reading
from affectrig.settings.rig_file import Device, Rig


@dataclass(frozen=True)
class ImportOptions:
    device: str = ""
    kind: str = ""
    channels: str = ""
    """Such as '4=zygomaticus,5=corrugator,1=palm:eda:uS'."""
    rate: float | None = None
    unit: str = ""
    gain: float | None = None
    spacing_mm: float | None = None
    events: Path | None = None
    codes: Path | None = None
    ratings: Path | None = None
    rating_range: tuple[float, float] | None = None
    rating_gaps: str = ""
    """'hold' or 'missing'."""
    first_onset: float | None = None


def reading_for(options: ImportOptions, rig: Rig) -> Reading:
    if options.device and options.kind:
        raise UserError("--device and --as both say what the file holds.", "Give one of them.")
    if options.device and options.device not in rig.devices:
        raise UserError(f"rig.yaml has no device '{options.device}'.", suggest(options.device, rig.devices))
    if any(value is not None and not 0 < value < 1e9 for value in (options.gain, options.spacing_mm)):
        raise UserError("--gain and --spacing-mm must be above 0.")
    known = {"kind", "channels", "unit", "limits", "delay_ms", "reference"}
    settings = rig.devices[options.device].model_dump(include=known) if options.device else {}
    if options.device and not rig.devices[options.device].file:
        settings["delay_ms"] = None  # that is the delay of its live stream
    settings |= {"file": "import"} | ({"kind": parse_kind(options.kind)} if options.kind else {})
    settings |= {"unit": options.unit} if options.unit else {}
    settings |= {"channels": parse_channel_map(options.channels)} if options.channels else {}
    device = Device.model_validate(settings)
    return Reading(
        name=options.device, device=device, rate=options.rate, gain=options.gain, spacing_mm=options.spacing_mm
    )
