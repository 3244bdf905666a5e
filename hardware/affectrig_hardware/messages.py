"""What the supervisor and the device processes tell each other."""

from dataclasses import dataclass, field
from typing import Any

from affectrig.io.formats.xdf_layout import StreamHeader


@dataclass(frozen=True)
class CameraIdentity:
    """Which camera a device's number turned out to mean. Only that camera is taken for it again."""

    name: str
    address: str


@dataclass(frozen=True)
class Begin:
    """Start work. Until it comes, a process is a spare: loaded, and ready to take over at once."""

    written: dict[str, float] = field(default_factory=dict)
    """For a recorder: the last timestamp of each stream that its predecessor saved."""
    camera: CameraIdentity | None = None
    """For a camera's process: the camera that its predecessor recorded."""


@dataclass(frozen=True)
class Chunk:
    header: StreamHeader
    times: Any
    values: Any
    secondary: bool = False
    """It belongs to a further stream of its device, beside the main one."""


@dataclass(frozen=True)
class ClockOffset:
    header: StreamHeader
    source_time: float
    offset: float


@dataclass(frozen=True)
class Identity:
    """Which LSL source a device turned out to be. Only that one is taken for it again."""

    source_id: str
    hostname: str
    channels: int
    strangers: frozenset[str] = frozenset()
    """Streams that matched too while it was running, and so are not it."""


@dataclass(frozen=True)
class StreamState:
    connected: bool = False
    on_disk: bool = False
    rate: float = 0.0
    channels: int = 0
    gaps: int = 0
    cautions: tuple[str, ...] = ()
    """What its results will lack."""
    identity: Identity | None = None
    refusal: str = ""
    """Why the session must not start with this stream."""
    contacts: dict[str, str] = field(default_factory=dict)
    """For each electrode or optode, what is wrong with it, or ''."""


@dataclass(frozen=True)
class SignalPreview:
    """For the console: the extremes of a few channels in short bins."""

    device: str
    names: list[str]
    units: list[str]
    times: Any
    low: Any
    high: Any
    stream: str = ""
    """The stream's name, unless it is the main stream of its device."""


@dataclass(frozen=True)
class Snapshot:
    """For the console: a camera's picture."""

    device: str
    time: float
    jpeg: bytes


@dataclass(frozen=True)
class Report:
    problems: dict[str, str] = field(default_factory=dict)
    """By subject: a device, a channel as device/channel, a port, or 'disk'."""
    unsaved_bytes: int = 0
    streams: dict[str, StreamState] = field(default_factory=dict)
    written: dict[str, float] = field(default_factory=dict)
    sights: list[SignalPreview | Snapshot] = field(default_factory=list)


@dataclass(frozen=True)
class Marker:
    code: int


@dataclass(frozen=True)
class Shown:
    """Lets the simulated participant respond."""

    start: float
    seconds: float
    stimulus: str
    label: str
    is_regulated: bool = False
