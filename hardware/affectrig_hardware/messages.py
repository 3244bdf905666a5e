"""The messages that the supervisor and the device processes exchange."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from affectrig.io.formats.xdf_layout import StreamHeader

if TYPE_CHECKING:
    from affectrig_signals.causal.model import SavedModel


LIVE_ESTIMATE = "live estimate"
"""The name of its process, its alarms and its trace."""


@dataclass(frozen=True)
class DeviceIdentity:
    """Identifies the camera or microphone that was first opened. After a disconnection, no other is accepted."""

    name: str
    address: str = ""


@dataclass(frozen=True)
class Begin:
    """Tells a process to start work. Until then it is a spare, which is loaded and ready to take over at once."""

    written: dict[str, float] = field(default_factory=dict)
    """For a replacement recorder or microphone: the last timestamp of each stream that has been saved."""
    device: DeviceIdentity | None = None
    """For the replacement of a camera's or microphone's process: the device that the previous one recorded."""
    calibration: tuple[Any, ...] = ()
    """For the live estimate: the sums and the counts of its calibration so far."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive samples of one stream: their timestamps, and their values as samples × channels."""

    header: StreamHeader
    times: Any
    values: Any
    secondary: bool = False
    """Whether the stream is one of a device's additional streams, and not its main one."""


@dataclass(frozen=True)
class ClockOffset:
    """One measurement of the seconds to add to a stream's timestamps to put them on the run's clock."""

    header: StreamHeader
    source_time: float
    offset: float


@dataclass(frozen=True)
class SourceIdentity:
    """Identifies the LSL source that was first connected. After a disconnection, no other source is accepted."""

    source_id: str
    hostname: str
    channels: int
    other_uids: frozenset[str] = frozenset()
    """The UIDs of other streams that matched while this one was running, and so must be other devices."""


@dataclass(frozen=True)
class StreamState:
    """The recorder's current view of one device."""

    connected: bool = False
    on_disk: bool = False
    rate: float = 0.0
    channels: int = 0
    gaps: int = 0
    cautions: tuple[str, ...] = ()
    """Warnings about results that cannot be computed from this device."""
    identity: SourceIdentity | None = None
    refusal: str | None = None
    """The reason why the session must not start with this stream, if there is one."""
    contacts: dict[str, str] = field(default_factory=dict)
    """The text that the console shows for each electrode or optode. It is empty if the contact is good."""
    level_db: float | None = None
    """A microphone's present level, in dBFS."""


@dataclass(frozen=True)
class SignalPreview:
    """The minimum and maximum of a few channels in short time bins, which the console draws as traces."""

    device: str
    names: list[str]
    units: list[str]
    times: Any
    low: Any
    high: Any
    stream: str = ""
    """The name of a secondary stream. It is empty for a device's main stream."""


@dataclass(frozen=True)
class Snapshot:
    """A small camera image for the console."""

    device: str
    time: float
    jpeg: bytes


@dataclass(frozen=True)
class Report:
    """The status that a process sends to the supervisor. Each report replaces the one before."""

    problems: dict[str, str] = field(default_factory=dict)
    """The text of each active alarm, by its subject: a device, "device/channel", a port or "disk"."""
    unsaved_bytes: int = 0
    streams: dict[str, StreamState] = field(default_factory=dict)
    written: dict[str, float] = field(default_factory=dict)
    """The last saved timestamp of each stream."""
    previews: list[SignalPreview | Snapshot] = field(default_factory=list)


@dataclass(frozen=True)
class Marker:
    """A trigger code for a device that stores markers among its samples."""

    code: int


@dataclass(frozen=True)
class Shown:
    """Tells the simulated participant that a stimulus was shown, so that their signals respond to it."""

    start: float
    seconds: float
    stimulus: str
    label: str
    is_regulated: bool = False
    norm: float | None = None
    """In an adaptive block, its norm from −1 to 1."""


@dataclass(frozen=True)
class Startled:
    """Tells the simulated participant that a sound came during a step, so that they blink."""

    start: float


@dataclass(frozen=True)
class Speaking:
    """Tells the microphone of a `speak` step. It comes at the onset with the latest end, and again at the end."""

    start: float
    end: float
    step: str = ""
    label: str = ""
    """The simulated participant's voice depends on these two."""


@dataclass(frozen=True)
class LiveJob:
    """What the live estimate works from."""

    model: "SavedModel"
    publish: bool
    delays: dict[str, float]
    """Each device's known delay in seconds."""


@dataclass(frozen=True)
class Estimate:
    """The live estimate at one tick. Its value is None during a gap or an artifact, and until it is calibrated."""

    time: float
    value: float | None
    is_calibrated: bool


@dataclass(frozen=True)
class Calibrating:
    """Tells the live estimate whether the present trial belongs to the calibration block."""

    is_calibrating: bool


@dataclass(frozen=True)
class CalibrationTrial:
    """A complete trial of the calibration block."""

    start: float
    end: float


@dataclass(frozen=True)
class Frame:
    """A camera's frame for the live estimate."""

    time: float
    bgr: Any


def face_stream_of(camera: str) -> str:
    """Return the name of the stream of landmarks that are tracked live in a camera's frames."""
    return f"{camera} landmarks"
