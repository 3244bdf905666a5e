"""The steps of a trial, as written in study.yaml. A bare number or range is short for `seconds`."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from affectrig.config.base import AnyCase, Call, Colour, Name, Settings, Text, as_list, rising
from affectrig.config.conditions import NO_ANSWER, WhenOrBounds
from affectrig.errors import suggest
from affectrig.parsing import parse_number

LONGEST_STEP = 7200
KEY_NAMES = ("left", "right", "up", "down", "space", "enter")
NOMINAL_HZ = 60
"""The refresh rate that is assumed for `frames` until a screen has been measured."""


def _seconds(value: Any) -> float | tuple[float, float]:
    parts = [parse_number(str(part)) for part in (value if isinstance(value, list | tuple) else [value])]
    numbers = [part for part in parts if part is not None and 0 < part <= LONGEST_STEP]
    if len(numbers) != len(parts) or len(numbers) not in (1, 2) or numbers != sorted(numbers):
        raise ValueError(
            f"'{value}' is no duration. Give seconds above 0 and up to {LONGEST_STEP}, or a range such as [8, 12]"
        )
    return numbers[0] if len(numbers) == 1 else (numbers[0], numbers[1])


def _moment(value: Any) -> float | tuple[float, float] | str:
    if str(value).lower() == "end":
        return "end"
    numbers = [parse_number(str(part)) for part in as_list(value)]
    known = [number for number in numbers if number is not None and 0 <= number <= LONGEST_STEP]
    if len(known) != len(numbers) or len(known) not in (1, 2) or known != sorted(known):
        raise ValueError(f"'{value}' is no time. Give seconds from the step's onset, a range such as [3, 5], or end")
    return known[0] if len(known) == 1 else (known[0], known[1])


def _code(value: Any) -> int | str:
    text = str(value)
    if text.isascii() and text.isdigit() and 1 <= int(text) <= 255:
        return int(text)
    if isinstance(value, str) and "{" in value:
        return text
    raise ValueError(f"'{value}' is no trigger code. Give 1 to 255, or \"{{column}}\" in quotes")


Seconds = Annotated[float | tuple[float, float], BeforeValidator(_seconds)]


StepCode = Annotated[int | str, BeforeValidator(_code)]


class TimedEvent(Settings):
    """A sound or a stimulator's pulse during a step."""

    at: Annotated[float | tuple[float, float] | Literal["end"], BeforeValidator(_moment)]
    """Seconds from the step's onset, or a range such as `[3, 5]` to draw from. With `end`, it ends with the step."""
    sound: str | None = None
    """A sound file, relative to the study."""
    pulse: Name | None = None
    """The name of a stimulator in rig.yaml."""
    name: Name | None = None
    """What measures call it. The default is `sound`, or the stimulator's name."""
    code: StepCode | None = None
    """Its trigger code. By default each name gets the next free one of 14, 22, 30 …"""
    when: WhenOrBounds = Field(default_factory=dict)
    """The conditions in which it occurs, as in `{probed: picture}`."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if bool(self.sound) == bool(self.pulse):
            raise ValueError("an event needs either 'sound' with a file, or 'pulse' with a stimulator's name")
        if self.title.lower() in STEP_KINDS:
            raise ValueError(f"'{self.title}' is a kind of step. Give this event another name")
        return self

    @property
    def title(self) -> str:
        """Its name, or else that of its stimulator, or else 'sound'."""
        return self.name or self.pulse or "sound"

    @property
    def source(self) -> str:
        """The name of its sound file or its stimulator."""
        return self.sound or self.pulse or ""

    def delay(self, step_seconds: float, length: float) -> float:
        """Return the seconds from its step's onset to its own, given how long it lasts. For a range, the latest."""
        if self.at == "end":
            return max(step_seconds - length, 0)
        return self.at[1] if isinstance(self.at, tuple) else self.at


class BaseStep(Settings):
    """The keys that every step has."""

    short_for = "seconds"

    seconds: Seconds | None = None
    """The duration, or a range such as `[8, 12]` to draw it from. On a question or scale it is a time limit."""
    frames: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """The duration in screen refreshes, in place of `seconds`."""
    name: Name | None = None
    """The name of the answer's column. Measures can also refer to a step by it."""
    background: Colour | None = None
    """A colour's name, or `"#808080"`. The default is the rig's."""
    code: StepCode | None = None
    """The trigger code of its onset, or a placeholder for it."""
    when: WhenOrBounds = Field(default_factory=dict)
    """Shows the step only in some conditions, or after some answers, as in `{label: negative}`."""
    during: Annotated[tuple[TimedEvent, ...], Field(max_length=50), BeforeValidator(as_list)] = ()
    """Sounds or pulses within the step."""

    @model_validator(mode="after")
    def _check_duration(self) -> Self:
        if self.seconds and self.frames:
            raise ValueError("give either seconds or frames")
        return self

    @property
    def duration(self) -> float | None:
        """The length in seconds. For a range from which no length has been drawn yet, it is the middle."""
        if self.frames:
            return self.frames / NOMINAL_HZ
        return sum(self.seconds) / 2 if isinstance(self.seconds, tuple) else self.seconds


Degrees = Annotated[float, Field(gt=0, lt=180)]


class KeyStep(BaseStep):
    """A step that can take a speeded response: the first press of one of its `keys`."""

    keys: Annotated[tuple[Annotated[Text, AnyCase], ...], BeforeValidator(as_list)] = ()
    """Characters, or left, right, up, down, space and enter. The first press of one is the answer."""
    correct: Text | None = None
    """The right key, or 'none' if it is right to press no key."""
    ends_on_key: bool = False
    """Whether the press ends the step. A step without a duration always ends on its key."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if unknown := [key for key in self.keys if len(key) != 1 and key not in KEY_NAMES]:
            raise ValueError(f"there is no key '{unknown[0]}'. Give one character, or: {', '.join(KEY_NAMES)}")
        if self.keys and not self.name:
            raise ValueError("a step with keys needs a name, for its columns in the results")
        if self.correct and not self.keys:
            raise ValueError("correct needs keys, as in keys: [f, j]")
        return self

    def is_correct(self, key: str | None) -> bool:
        return (key or NO_ANSWER) == self.correct


class TextStep(KeyStep):
    """Shows a text. Without a duration or keys, it stays until the space bar is pressed."""

    step: Literal["text"] = "text"
    say: Text
    """The text, which may hold placeholders such as `{word}`."""
    degrees: Degrees | None = None
    """The visual angle of the font's size."""


class IntervalStep(KeyStep):
    """A timed screen with no stimulus."""

    step: Literal["fixation", "baseline", "blank", "rest"]

    @model_validator(mode="after")
    def _check_ending(self) -> Self:
        if not (self.duration or self.keys):
            raise ValueError(f"'seconds' is missing. Add it, as in '{self.step}: 1'")
        return self


Range = Annotated[tuple[float, float], AfterValidator(rising)]
Control = Annotated[Literal["mouse", "keys", "joystick"], AnyCase]


class ContinuousScale(Settings):
    """A dimension that is rated continuously during a clip."""

    short_for = "name"

    name: Name = "valence"
    """The dimension."""
    range: Range = (1, 9)
    """The values at its ends."""
    low: Text | None = None
    """The word at the low end. Valence and arousal have their usual ones."""
    high: Text | None = None
    """The word at the high end."""
    direction: Annotated[Literal["horizontal", "vertical"], AnyCase] | None = None
    """The default is vertical for arousal, and otherwise horizontal."""

    @property
    def vertical(self) -> bool:
        return self.direction == "vertical" if self.direction else self.name.lower() == "arousal"


class StimulusStep(KeyStep):
    """Shows the trial's stimulus, which may be rated continuously meanwhile."""

    step: Literal["stimulus"] = "stimulus"
    rate: Annotated[tuple[ContinuousScale, ...], Field(max_length=2), BeforeValidator(as_list)] = ()
    """One or two dimensions that are rated continuously."""
    by: Control = "mouse"
    """What the participant rates with."""
    degrees: Degrees | None = None
    """The visual angle of the stimulus's longer side, or of a text's font size."""

    @model_validator(mode="after")
    def _check_stimulus(self) -> Self:
        if self.when:
            raise ValueError("every trial has its stimulus. Put 'when' on the block, or on another step")
        if len(self.rate) == 2 and self.rate[0].name == self.rate[1].name:
            raise ValueError("a dimension is listed twice. Remove one")
        if self.rate and self.by == "keys" and set(self.keys) & {"left", "right", "up", "down"}:
            raise ValueError("the arrow keys move the rating. Choose other keys for the response")
        return self


class QuestionStep(BaseStep):
    """Asks a multiple-choice question. Without `choices`, the answer is typed."""

    step: Literal["question"] = "question"
    name: Name
    text: Text
    """The question."""
    choices: Annotated[tuple[Text, ...], Field(min_length=2, max_length=9)] | None = None
    """The possible answers."""
    labels: tuple[Text, ...] | None = None
    """What the screen shows for each choice, if not the choice itself."""

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if self.labels and len(self.labels) != len(self.choices or ()):
            raise ValueError("labels needs one for each of the choices")
        return self


class _ScaleStep(BaseStep):
    name: Name
    text: Text | None = None
    """The question."""
    low: Text = ""
    """The word at the low end."""
    high: Text = ""
    """The word at the high end."""


class _PointsStep(_ScaleStep):
    points: Annotated[int, Field(ge=2, le=11)] = 9
    """The number of points."""
    labels: tuple[Text, ...] = ()
    """A word for each point."""
    pictures: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """A file for each point, or the name of a built-in set of drawings."""

    @property
    def drawings(self) -> str:
        """The name of the built-in drawings that it uses, or an empty text."""
        return self.pictures[0].lower() if len(self.pictures) == 1 else ""

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if self.labels and len(self.labels) != self.points:
            raise ValueError(f"labels needs one for each of the {self.points} points")
        if self.pictures and len(self.pictures) != self.points and self.drawings not in ("valence", "arousal"):
            raise ValueError(f"pictures is valence, arousal, or a list of {self.points} files")
        return self


class LikertStep(_PointsStep):
    """Asks for a rating on a scale of whole points."""

    step: Literal["likert"] = "likert"


class QuestionnaireStep(_PointsStep):
    """Asks the items of a table, each on a Likert scale. See docs/designs.md."""

    step: Literal["questionnaire"] = "questionnaire"
    items: str
    """The table of items, relative to the study."""
    points: Annotated[int, Field(ge=2, le=11)]
    score: Annotated[Literal["mean", "sum"], AnyCase] = "mean"
    """How the items of a scale are combined."""


class VasStep(_ScaleStep):
    """Asks for a rating on a visual analogue scale."""

    step: Literal["vas"] = "vas"
    range: Range = (0, 100)
    """The values at its ends."""


class PythonStep(KeyStep):
    """Shows what a lab's own function draws. With `keys`, it stays until one of them is pressed."""

    step: Literal["python"] = "python"
    name: Name
    call: Call
    """The file and the function, as in `lab.py:cue`."""
    ends_on_key: bool = True

    @model_validator(mode="after")
    def _check_ending(self) -> Self:
        if not (self.keys or self.duration):
            raise ValueError("this step would never end. Give seconds or keys")
        return self


class FeedbackStep(BaseStep):
    """Shows the live estimate as a mark on a line."""

    step: Literal["feedback"] = "feedback"
    seconds: Seconds
    text: Text | None = None
    """What the screen says above the line."""
    low: Text = ""
    """The word at the low end."""
    high: Text = ""
    """The word at the high end."""


class SpeakStep(BaseStep):
    """Records the participant's voice. Without a duration, it stays until the space bar is pressed."""

    step: Literal["speak"] = "speak"
    name: Name
    text: Text | None = None
    """What the screen shows below a drawn microphone."""
    countdown: bool = False
    """Shows the time that is left."""
    ends_on_key: bool = False
    """Whether the space bar can end a step that has a duration."""

    @model_validator(mode="after")
    def _check_countdown(self) -> Self:
        if self.countdown and not self.seconds:
            raise ValueError("countdown needs seconds")
        return self


class AffectGridStep(BaseStep):
    """Asks for valence and arousal at once, on a grid of 9 × 9 cells."""

    step: Literal["affect_grid"] = "affect_grid"
    name: Name = "grid"
    text: Text | None = None
    """The question."""


ResponseStep = QuestionStep | LikertStep | VasStep | AffectGridStep
AnyStep = (
    TextStep | IntervalStep | StimulusStep | QuestionnaireStep | ResponseStep | PythonStep | FeedbackStep | SpeakStep
)


def _kinds(models: Any) -> list[str]:
    return [kind for model in get_args(models) for kind in get_args(model.model_fields["step"].annotation)]


STEP_KINDS = _kinds(AnyStep)
RESPONSE_KINDS = _kinds(ResponseStep)


def _with_step_key(written: Any) -> Any:
    """Turn `stimulus`, `{fixation: 1}` and `{likert: {…}}` into one form."""
    if isinstance(written, BaseStep) or (isinstance(written, dict) and written.get("step") in STEP_KINDS):
        return written
    if isinstance(written, str):
        written = {written: None}
    if not isinstance(written, dict) or len(written) != 1:
        raise ValueError("a step has one key, as in '- fixation: 1'. Put its settings in { } after that key")
    ((kind, body),) = written.items()
    kind = str(kind).lower()
    if kind not in STEP_KINDS:
        raise ValueError(f"unknown step '{kind}'. {suggest(kind, STEP_KINDS)}")
    if not isinstance(body, dict):
        body = {} if body is None else {"say" if kind == "text" else "seconds": body}
    return {**body, "step": kind}


Step = Annotated[AnyStep, Field(discriminator="step"), BeforeValidator(_with_step_key)]


def answer_scales(step: AnyStep) -> dict[str, tuple[float, float] | None]:
    """Return the result columns that a step fills, each with its scale's range if it has one."""
    if isinstance(step, AffectGridStep):
        return {f"{step.name}_valence": (1, 9), f"{step.name}_arousal": (1, 9)}
    if isinstance(step, LikertStep):
        return {step.name: (1, step.points)}
    if isinstance(step, VasStep):
        return {step.name: step.range}
    if isinstance(step, KeyStep) and step.keys:
        return dict.fromkeys([str(step.name), *([f"{step.name}_correct"] if step.correct else [])])
    return {step.name: None} if isinstance(step, QuestionStep) else {}


def answer_columns(step: AnyStep) -> list[str]:
    """Return all result columns of a step's answer, with its response time."""
    return [*scales, f"{step.name}_rt"] if (scales := answer_scales(step)) else []


def is_speeded(step: AnyStep) -> bool:
    """Whether a step's response times are scored. A lab's own step needs `correct` for that."""
    return isinstance(step, KeyStep) and bool(step.correct if isinstance(step, PythonStep) else step.keys)
