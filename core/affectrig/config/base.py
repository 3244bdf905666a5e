"""What all settings share: unknown keys are refused, and a few common value types."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

FORMAT = 1


@dataclass(frozen=True)
class UnknownKey:
    """Stands in for an unknown key's value, and so carries the allowed keys into the error."""

    allowed: tuple[str, ...]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    short_for: ClassVar[str] = ""
    """The key that a bare value stands for."""

    @model_validator(mode="before")
    @classmethod
    def _long_form(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {cls.short_for: data} if cls.short_for and not isinstance(data, cls) else data
        result = {}
        for written, value in data.items():
            key = str(written).lower()
            if key in result:
                raise ValueError(f"'{key}' is given twice. Remove one")
            if key not in cls.model_fields:
                allowed = tuple(name for name in cls.model_fields if name != "step")
                result[key] = UnknownKey(allowed)
            elif value is not None or cls.model_fields[key].is_required():
                result[key] = value
        return result


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError(f"[{ends[0]:g}, {ends[1]:g}] must run from low to high")
    return ends


def _known_format(version: int) -> int:
    if version != FORMAT:
        raise ValueError(f"this affectrig reads format {FORMAT}, not {version}. Upgrade affectrig")
    return version


def _colour(name: str) -> str:
    from PIL import ImageColor

    try:
        ImageColor.getrgb(name)
    except ValueError:
        raise ValueError(f"'{name}' is no colour. Use a name, or \"#808080\" in quotes") from None
    return name


def _name(name: str) -> str:
    if not name.replace("-", "").replace("_", "").isalnum():
        raise ValueError(f"'{name}' cannot be a name. Use letters, digits, - and _")
    return name


def _call(call: str) -> str:
    file, _, function = call.replace("\\", "/").rpartition(":")
    if not (file.endswith(".py") and function.isidentifier()):
        raise ValueError(f"'{call}' names no function. Write the file and the function, as in \"lab.py:cue\"")
    return f"{file}:{function}"


Call = Annotated[str, AfterValidator(_call)]
AnyCase = BeforeValidator(_lower)
Format = Annotated[int, AfterValidator(_known_format)]
Colour = Annotated[str, AfterValidator(_colour)]
Name = Annotated[str, Field(max_length=64), AfterValidator(_name)]
Text = Annotated[str, Field(max_length=5000), BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v)]
