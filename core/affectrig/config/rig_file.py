"""The settings in rig.yaml: the screen, the devices and the triggers."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from affectrig.config.base import AnyCase, Colour, Format, Name, Settings, Text
from affectrig.config.simulated_devices import CAP, HEADSET, MUSCLES, OPTODES, SIMULATED_KINDS, WITHOUT_A_RIG
from affectrig.data.channels import Kind, bookkeeping_kind
from affectrig.parsing import parse_number

Positive = Annotated[float, Field(gt=0)]
Pixels = Annotated[int, Field(ge=16, le=16384)]


class Patch(Settings):
    """A corner of the screen that is white while a stimulus is shown, for a photodiode."""

    short_for = "corner"

    corner: Annotated[Literal["top-left", "top-right", "bottom-left", "bottom-right"], AnyCase] = "top-left"
    """Where it is."""
    pixels: Annotated[int, Field(ge=2, le=500)] = 60
    """The length of its sides."""


class ScreenSettings(Settings):
    """The participant's screen."""

    index: Annotated[int, Field(ge=0)] = 0
    """The number of the participant's screen. It is an error if that screen is not attached."""
    fullscreen: bool = True
    """If false, a window of `size` is used."""
    size: tuple[Pixels, Pixels] = (1280, 720)
    """The window's width and height in pixels."""
    background: Colour = "black"
    """A colour's name, or `"#808080"`."""
    width_cm: Positive | None = None
    """The screen's width. It is needed for sizes in degrees of visual angle."""
    distance_cm: Positive | None = None
    """The viewing distance. It is needed for sizes in degrees of visual angle."""
    patch: Patch | None = None
    """A square for a photodiode."""
    rating_screen: Annotated[int, Field(ge=0)] | None = None
    """The number of a second screen for the continuous rating scale, so that the stimulus can fill the first. This has
    been tried only on virtual screens, so run `rig test` and check that no flips are late.
    """

    @model_validator(mode="after")
    def _check_screens(self) -> Self:
        if self.fullscreen and self.rating_screen == self.index:
            raise ValueError("rating_screen is the stimuli's own screen. Give another, or remove it")
        return self


class LslSelector(Settings):
    """Identifies an LSL stream by any of its properties."""

    short_for = "name"

    name: str | None = None
    """The stream's name."""
    type: str | None = None
    """The stream's type, such as EEG."""
    source_id: str | None = None
    """The ID that its program gives the device."""
    hostname: str | None = None
    """The PC that sends it."""

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not self.wanted:
            raise ValueError("say which stream: give its name, type, source_id or hostname")
        return self

    @property
    def wanted(self) -> dict[str, str]:
        """The properties that a stream must have."""
        return self.model_dump(exclude_none=True)


class Board(Settings):
    """A BrainFlow board, and how to connect to it."""

    short_for = "board"

    board: Annotated[str, AfterValidator(str.upper)]
    """BrainFlow's name of the board, such as CYTON_BOARD."""
    serial_port: str = ""
    """The port of its dongle, such as COM4."""
    mac_address: str = ""
    """Its Bluetooth address."""
    ip_address: str = ""
    """Its network address."""
    ip_port: int = 0
    """Its network port."""
    serial_number: str = ""
    """Chooses one of several boards."""
    other_info: str = ""
    """What else its BrainFlow driver asks for."""
    config: tuple[str, ...] = ()
    """Commands to send to the board."""


class Replay(Settings):
    """A recording that is played back as if it were a device."""

    short_for = "file"

    file: str
    """Any file that `import` reads."""
    rate: Annotated[float, Field(gt=0, le=100_000)] | None = None
    """The sampling rate of a table with no time column."""
    loop: bool = False
    """Whether it begins again at its end."""


class ChannelSettings(Settings):
    """One channel of a device."""

    short_for = "name"

    name: str | None = None
    """Its name in the results."""
    kind: Annotated[Kind, AnyCase] | None = None
    """What it records, if not the device's kind."""
    unit: str | None = None
    """Its unit, if not the device's."""


def _webcam(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise ValueError("give the camera's number, from 0, or the path of a video file")
    return value


DRIVER = object()
"""Marks a source that is read in its own process, by the module of that name in affectrig_hardware.sources."""


class Device(Settings):
    """One recording device. It has exactly one source. See docs/rig.md."""

    kind: Annotated[Kind, AnyCase] | None = None
    """What it records."""
    lsl: LslSelector | None = None
    """The LSL stream to record. Exactly one must match."""
    brainflow: Annotated[Board | None, DRIVER] = None
    """The BrainFlow board to record."""
    replay: Replay | None = None
    """A file to play back."""
    simulated: bool | Literal["cap", "listed"] = False
    """`true` simulates it. `cap` gives EEG with midline electrodes, and `listed` exactly the `channels`."""
    webcam: Annotated[int | str, BeforeValidator(_webcam)] | None = None
    """A camera's number, or a video file."""
    audio_input: Text | None = None
    """A microphone: `default`, or a name from `affectrig rig list`."""
    record: Annotated[Literal["speak", "session"], AnyCase] = "speak"
    """When a microphone's sound is saved: only during `speak` steps, or throughout."""
    file: str | None = None
    """The name of the vendor's program that makes its own recording, which is imported afterwards."""
    channels: dict[str, ChannelSettings] = Field(default_factory=dict)
    """Names each channel by its number or label. `EXG1-EXG2: corrugator` derives a bipolar one."""
    unit: str | None = None
    """The unit, such as uV, if the stream gives none or a wrong one."""
    limits: tuple[float, float] | None = None
    """The values at which the amplifier saturates."""
    clock: Annotated[Literal["lsl", "arrival"], AnyCase] = "lsl"
    """`arrival` is for a program that does not timestamp with LSL's clock."""
    reference: str | None = None
    """The position of the reference electrode, for the BIDS export."""
    delay_ms: Annotated[float, Field(ge=-5000, le=5000)] | None = None
    """The device's delay, if you know it. It overrides a measured one."""
    photodiode: str | None = None
    """The channel in which `rig test` looks for flashes."""
    microphone: str | None = None
    """The channel in which `rig test` looks for beeps."""
    size: tuple[Pixels, Pixels] = (640, 480)
    """The width and height that a camera is asked for."""
    fps: Annotated[float, Field(gt=0, le=240)] = 30
    """The frame rate that a camera is asked for."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        given = [key for key in SOURCES if getattr(self, key) is not None and getattr(self, key) is not False]
        if len(given) != 1:
            raise ValueError(f"a device needs exactly one of: {', '.join(SOURCES)}")
        if self.simulated == "listed" and (not self.channels or self.kind in ("face", "voice")):
            raise ValueError("'simulated: listed' needs a list of signals under 'channels'")
        if self.simulated and self.simulated != "listed" and self.kind not in SIMULATED_KINDS:
            raise ValueError(
                "a simulated device needs kind: eeg, fnirs, emg, eda, ecg, face or voice. "
                "For any other kind, write 'simulated: listed' and list its channels"
            )
        named = self.channels and all(channel.kind for channel in self.channels.values())
        if not (self.kind or named or self.is_camera or self.is_microphone or self.file):
            raise ValueError("say what it records: add 'kind' to the device or to each of its channels")
        return self

    @property
    def driver(self) -> str:
        """The name of its source if that is one of DRIVERS, or else an empty text."""
        return next((name for name in DRIVERS if getattr(self, name) is not None), "")

    @property
    def is_camera(self) -> bool:
        return self.webcam is not None or (bool(self.simulated) and self.kind == "face")

    @property
    def is_microphone(self) -> bool:
        return self.audio_input is not None or (bool(self.simulated) and self.kind == "voice")

    @property
    def media_kind(self) -> Kind | None:
        """Its kind, which a camera and a microphone need not state."""
        return "face" if self.is_camera else "voice" if self.is_microphone else self.kind

    @property
    def simulated_signal(self) -> str:
        """Which signal the simulator generates for it: its kind, or 'cap' for a full EEG cap."""
        return "cap" if self.simulated == "cap" and self.kind == "eeg" else str(self.kind)

    @property
    def is_stand_in(self) -> bool:
        """Whether its signal is simulated or replayed, and so does not come from the participant."""
        board = self.brainflow.board if self.brainflow else ""
        generated = board.startswith(("SYNTHETIC", "PLAYBACK"))
        return bool(self.simulated) or generated or self.replay is not None or isinstance(self.webcam, str)


DRIVERS = [name for name, field in Device.model_fields.items() if DRIVER in field.metadata]
SOURCES = ("lsl", *DRIVERS, "replay", "simulated", "webcam", "audio_input", "file")

BoxName = Literal[
    "raw",
    "brainproducts",
    "brainproducts-plus",
    "biosemi",
    "mmbt-s-pulse",
    "mmbt-s-simple",
    "cedrus",
    "arduino",
]


class Trigger(Settings):
    """An output for event markers: a serial port or an LSL stream."""

    serial: str | None = None
    """The serial port."""
    box: Annotated[BoxName, AnyCase] = "raw"
    """The type of trigger box."""
    baud: Annotated[int, Field(gt=0)] | None = None
    """The default is the box's."""
    reset: bool | None = None
    """Whether 0 is sent after each pulse. The default is the box's."""
    pulse_ms: Annotated[int, Field(ge=1, le=500)] = 20
    """The pulse width. A pulse that an amplifier samples must last two samples."""
    mask: Annotated[int, Field(ge=1, le=255)] = 255
    """The bits that the connection carries."""
    lsl: Annotated[Literal["events", "codes", "emotiv"], AnyCase] | None = None
    """Publishes an LSL marker stream, in place of `serial`."""

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if (self.serial is None) == (self.lsl is None):
            raise ValueError("a trigger needs either 'serial' or 'lsl'")
        if self.box.startswith("mmbt") and self.baud == 1200:
            raise ValueError("1200 baud puts an MMBT-S into its bootloader. Use 9600")
        return self

    @property
    def label(self) -> str:
        return self.serial or f"lsl {self.lsl}"


class Stimulator(Settings):
    """A line of a serial trigger box that fires a stimulator. Its port carries nothing else."""

    serial: str
    """The serial port."""
    box: Annotated[BoxName, AnyCase] = "raw"
    """The type of trigger box."""
    baud: Annotated[int, Field(gt=0)] | None = None
    """The default is the box's."""
    code: Annotated[int, Field(ge=1, le=255)]
    """The byte that raises its line."""
    pulse_ms: Annotated[int, Field(ge=1, le=500)] = 10
    """The pulse width."""
    min_interval: Annotated[float, Field(ge=0.01, le=3600)] = 5
    """The least seconds from the onset of one pulse to that of the next."""
    max_pulses: Annotated[int, Field(ge=1, le=10_000)] = 30
    """The most pulses in a session, over all its runs."""

    @model_validator(mode="after")
    def _check_pulses(self) -> Self:
        if self.min_interval < 2 * self.pulse_seconds:
            raise ValueError("min_interval is in seconds, and must be at least twice as long as a pulse")
        Trigger.model_validate(self.model_dump(include={"serial", "box", "baud"}))
        return self

    @property
    def pulse_seconds(self) -> float:
        return self.pulse_ms / 1000

    @property
    def port(self) -> Trigger:
        """The settings of its serial port."""
        return Trigger(serial=self.serial, box=self.box, baud=self.baud, pulse_ms=self.pulse_ms, reset=True)


class Network(Settings):
    """Where LSL looks for streams, beyond this machine."""

    peers: tuple[Annotated[str, Field(pattern=r"^[\w.:-]+$")], ...] = ()
    """The names or addresses of other PCs."""
    lab: bool = False
    """Whether the lab's whole network is searched, by multicast."""


class Rig(Settings):
    """The contents of rig.yaml. See docs/rig.md."""

    format: Format
    """The version of the file format, which is 1."""
    screen: ScreenSettings = ScreenSettings()
    """The participant's screen."""
    audio: str = "default"
    """The name of a sound device, or `none` to play clips without sound. A real session with any sound does not start
    if the device cannot be opened.
    """
    mains_hz: Annotated[Literal[50, 60], BeforeValidator(lambda hz: parse_number(str(hz)) or hz)] = 50
    """The line frequency. Scoring removes it from EMG and the ECG."""
    devices: Annotated[dict[Name, Device], Field(max_length=32)] = Field(default_factory=dict)
    """The recording devices, by names of your choice."""
    triggers: Annotated[tuple[Trigger, ...], Field(max_length=16)] = ()
    """The outputs for event markers. Every event is sent to each."""
    stimulators: Annotated[dict[Name, Stimulator], Field(max_length=8)] = Field(default_factory=dict)
    """The stimulators, by names of your choice. See docs/stimulators.md."""
    network: Network = Network()
    """Where LSL searches for streams. The default is this PC only."""
    wait_seconds: Annotated[float, Field(ge=1, le=3600)] = 30
    """How long the autopilot, or a run without a terminal, waits for its devices or for an alarm to clear."""

    @model_validator(mode="after")
    def _check_triggers(self) -> Self:
        if len({trigger.label for trigger in self.triggers}) < len(self.triggers):
            raise ValueError("a trigger is listed twice. Remove one")
        if sum(device.is_microphone for device in self.devices.values()) > 1:
            raise ValueError("a rig can have one microphone. Remove the others")
        return self

    @property
    def silent(self) -> bool:
        return self.audio.lower() == "none"

    @property
    def has_stand_ins(self) -> bool:
        return any(device.is_stand_in for device in self.devices.values())

    @property
    def file_devices(self) -> list[str]:
        """The names of the devices whose own programs record them."""
        return [name for name, device in self.devices.items() if device.file]

    @property
    def has_fnirs(self) -> bool:
        return any("fnirs" in (d.kind, *(c.kind for c in d.channels.values())) for d in self.devices.values())

    def simulated(self, electrodes: Collection[str] = (), has_speech: bool = False) -> "Rig":
        """Return this rig with a simulated device in place of each real one, and without triggers.

        `electrodes` are the channels that the study's measures name, in lower case.
        """
        real = self.devices
        if self.model_fields_set == {"format"}:  # the study describes no rig
            real = {name: Device(kind=kind, simulated=True) for name, kind in WITHOUT_A_RIG.items()}
            real |= {"mic": Device(kind="voice", simulated=True)} if has_speech else {}
        written = {name: _simulated_settings(device, electrodes) for name, device in real.items()}
        devices = {name: Device.model_validate(settings) for name, settings in written.items() if settings}
        return self.model_copy(update={"devices": devices, "triggers": (), "network": Network()})


def _simulated_settings(device: Device, measured: Collection[str]) -> dict[str, Any] | None:
    """Describe a simulated device with the same kinds and channel names. Return None if the rig names no kind.

    `measured` holds the channels that the study's measures name, in lower case.
    """
    if device.media_kind in ("face", "voice"):
        return {"kind": device.media_kind, "simulated": True, "record": device.record}
    needs_cap = device.simulated == "cap" or any(name.lower() in measured for name in CAP if name not in HEADSET)
    channels = _listed_channels(device)
    if not channels and device.kind in SIMULATED_KINDS:
        return {"kind": device.kind, "simulated": "cap" if needs_cap and device.kind == "eeg" else True}
    if device.kind and device.kind not in channels.values():
        usual = {"eeg": CAP if needs_cap else HEADSET, "fnirs": OPTODES, "emg": MUSCLES, "emg-envelope": MUSCLES}
        names = usual.get(device.kind, (device.kind,))
        channels = dict.fromkeys(names, device.kind) | channels
    elif device.kind == "eeg" and not device.brainflow:
        # A stream or a file may have labelled electrodes that the map leaves out.
        lacking = set(measured) - {name.lower() for name in channels}
        channels |= {name: "eeg" for name in (*CAP, *HEADSET) if name.lower() in lacking}
    listed = {number: {"name": name, "kind": kind} for number, (name, kind) in enumerate(channels.items(), 1)}
    return {"kind": device.kind, "simulated": "listed", "channels": listed} if listed else None


def _listed_channels(device: Device) -> dict[str, str]:
    """Return the kind of each channel in the device's map, by the name under which it would be recorded."""
    sensors = {key.lower() for key in (device.photodiode, device.microphone) if key}
    channels: dict[str, str] = {}
    for key, settings in device.channels.items():
        name = settings.name or (f"ch{key}" if key.isdigit() else key)
        kind = settings.kind or bookkeeping_kind(key) or device.kind
        if kind:
            channels[name] = "other" if sensors & {key.lower(), name.lower()} else kind
    return channels
