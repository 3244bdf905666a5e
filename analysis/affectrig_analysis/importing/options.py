"""The options of `affectrig import`, and checks that they are consistent."""

from dataclasses import dataclass, fields
from math import inf, isfinite
from pathlib import Path

from affectrig.config.channel_map import parse_channel_map, parse_kind
from affectrig.config.rig_file import Device, Rig
from affectrig.errors import UserError, suggest
from affectrig.store.imports import Reading


@dataclass(frozen=True)
class ImportOptions:
    """The command's options, as they were typed. `kind` is --as. docs/importing.md describes them."""

    device: str = ""
    kind: str = ""
    channels: str = ""
    """A channel map, such as '4=zygomaticus,5=corrugator,1=palm:eda:uS'."""
    rate: float | None = None
    unit: str = ""
    gain: float | None = None
    spacing_mm: float | None = None
    events: Path | None = None
    codes: Path | None = None
    ratings: Path | None = None
    rating_range: tuple[float, float] | None = None
    rating_gaps: str = ""
    """Either 'hold' or 'missing', if it is given."""
    first_onset: float | None = None
    columns: str = ""
    """A column map, such as 'onset=image.started,stimulus=file,time=jstime:ms'."""


def check_table_options(options: ImportOptions) -> None:
    """Raise UserError for table options that contradict each other, or that have no table to apply to."""
    if options.events and options.codes:
        raise UserError("--events and --codes both list the trials.", "Give one of them.")
    for name, value in {"--rating-range": options.rating_range, "--rating-gaps": options.rating_gaps}.items():
        if value and not options.ratings:
            raise UserError(f"{name} has no effect without --ratings.", "Give the table, or leave it out.")
    if options.columns and not (options.events or options.codes or options.ratings):
        remedy = "For the columns of a recording, give --channels."
        raise UserError("--columns is for the tables of --events, --codes and --ratings.", remedy)
    if options.rating_range and not -inf < options.rating_range[0] < options.rating_range[1] < inf:
        raise UserError("--rating-range gives no range.", "Give the low end first, as in --rating-range 1 9.")
    if options.first_onset is not None and not isfinite(options.first_onset):
        raise UserError(f"--first-onset cannot be {options.first_onset}.", "Give seconds from the recording's start.")


def check_without_recording(options: ImportOptions) -> None:
    """Check the options of an import without a recording. Raise UserError for any that needs one."""
    check_table_options(options)
    for option in fields(options):
        is_about_tables = option.name.startswith("rating") or option.name in ("events", "columns")
        if not is_about_tables and getattr(options, option.name) != option.default:
            name = "--as" if option.name == "kind" else f"--{option.name.replace('_', '-')}"
            raise UserError(f"{name} has no effect without a recording.", "Give the recording, or leave it out.")


def reading_for(options: ImportOptions, rig: Rig) -> Reading:
    """Combine the options and the rig's device into the stored description of how to read the file."""
    if options.device and options.kind:
        raise UserError("--device and --as both say what the file holds.", "Give one of them.")
    if options.device and options.device not in rig.devices:
        raise UserError(f"rig.yaml has no device '{options.device}'.", suggest(options.device, rig.devices))
    if any(value is not None and not 0 < value < 1e9 for value in (options.gain, options.spacing_mm)):
        raise UserError("--gain and --spacing-mm must be above 0.")
    known = {"kind", "channels", "unit", "limits", "delay_ms", "reference"}
    settings = rig.devices[options.device].model_dump(include=known) if options.device else {}
    if options.device and not rig.devices[options.device].file:
        settings["delay_ms"] = None  # the rig's delay was set for the live stream, not for a file
    settings["file"] = "import"
    if options.kind:
        settings["kind"] = parse_kind(options.kind)
    if options.unit:
        settings["unit"] = options.unit
    if options.channels:
        settings["channels"] = parse_channel_map(options.channels)
    device = Device.model_validate(settings)
    return Reading(
        name=options.device, device=device, rate=options.rate, gain=options.gain, spacing_mm=options.spacing_mm
    )
