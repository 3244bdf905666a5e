"""The steps of a trial. Each has one long form; a bare number or range is short for `seconds`."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from affectrig.errors import suggest
from affectrig.settings.base import AnyCase, Colour, Name, Settings, Text
from affectrig.tables import parse_number

LONGEST_STEP = 7200


def _seconds(value: Any) -> float | tuple[float, float]:
    parts = [parse_number(str(part)) for part in (value if isinstance(value, list | tuple) else [value])]
    numbers = [part for part in parts if part is not None and 0 < part <= LONGEST_STEP]
    if len(numbers) != len(parts) or len(numbers) not in (1, 2) or numbers != sorted(numbers):
        raise ValueError(
            f"'{value}' is no duration. Give seconds above 0 and up to {LONGEST_STEP}, or a range such as [8, 12]"
        )
    return numbers[0] if len(numbers) == 1 else (numbers[0], numbers[1])


def _code(value: Any) -> int | str:
    text = str(value)
    if text.isascii() and text.isdigit() and 1 <= int(text) <= 255:
        return int(text)
    if isinstance(value, str) and "{" in value:
        return text
    raise ValueError(f"'{value}' is no trigger code. Give 1 to 255, or \"{{column}}\" in quotes")


Seconds = Annotated[float | tuple[float, float], BeforeValidator(_seconds)]


class BaseStep(Settings):
    short_for = "seconds"
    planned_keys = ("when",)

    seconds: Seconds | None = None
    name: Name | None = None
    background: Colour | None = None
    code: Annotated[int | str, BeforeValidator(_code)] | None = None

    @property
    def duration(self) -> float | None:
        """The length once a plan has drawn it; for a range, its middle."""
        return sum(self.seconds) / 2 if isinstance(self.seconds, tuple) else self.seconds


class TextStep(BaseStep):
    """Without `seconds`, it stays until the space bar is pressed."""

    step: Literal["text"] = "text"
    say: Text


class IntervalStep(BaseStep):
    step: Literal["fixation", "baseline", "blank", "rest"]
    seconds: Seconds


class ContinuousScale(Settings):
    short_for = "name"

    name: Name = "valence"
    range: tuple[float, float] = (1, 9)
    low: Text | None = None
    high: Text | None = None
    direction: Annotated[Literal["horizontal", "vertical"], AnyCase] | None = None

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise ValueError("the range must run from low to high, as in [1, 9]")
        return self

    @property
    def vertical(self) -> bool:
        return self.direction == "vertical" if self.direction else self.name.lower() == "arousal"


class StimulusStep(BaseStep):
    step: Literal["stimulus"] = "stimulus"
    rate: ContinuousScale | None = None
    degrees: Annotated[float, Field(gt=0, lt=180)] | None = None
    """Visual angle of the longer side."""


class QuestionStep(BaseStep):
    """Without `choices`, the answer is typed."""

    step: Literal["question"] = "question"
    name: Name
    text: Text
    choices: Annotated[tuple[Text, ...], Field(min_length=2, max_length=9)] | None = None
    labels: tuple[Text, ...] | None = None
    """What the screen shows for each choice, if not the choice itself."""

    @model_validator(mode="after")
    def _one_for_each(self) -> Self:
        if self.labels and len(self.labels) != len(self.choices or ()):
            raise ValueError("labels needs one for each of the choices")
        return self


class LikertStep(BaseStep):
    step: Literal["likert"] = "likert"
    name: Name
    text: Text | None = None
    points: Annotated[int, Field(ge=2, le=11)] = 9
    low: Text = ""
    high: Text = ""


class AffectGridStep(BaseStep):
    step: Literal["affect_grid"] = "affect_grid"
    name: Name = "grid"
    text: Text | None = None


AnyStep = TextStep | IntervalStep | StimulusStep | QuestionStep | LikertStep | AffectGridStep
AnswerStep = QuestionStep | LikertStep | AffectGridStep
STEP_KINDS = [kind for model in get_args(AnyStep) for kind in get_args(model.model_fields["step"].annotation)]


def _tagged(written: Any) -> Any:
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


Step = Annotated[AnyStep, Field(discriminator="step"), BeforeValidator(_tagged)]


def answer_scales(step: AnyStep) -> dict[str, tuple[int, int] | None]:
    """The result columns that a step fills, each with its scale's range if it has one."""
    if isinstance(step, AffectGridStep):
        return {f"{step.name}_valence": (1, 9), f"{step.name}_arousal": (1, 9)}
    if isinstance(step, LikertStep):
        return {step.name: (1, step.points)}
    return {step.name: None} if isinstance(step, QuestionStep) else {}
