"""The base class of all settings, which refuses unknown keys, and the value types that they share."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

FORMAT = 1


@dataclass(frozen=True)
class UnknownKey:
    """Replaces the value of an unknown key, so that the validation error can list the allowed keys."""

    allowed: tuple[str, ...]


class Settings(BaseModel):
    """A group of keys in a YAML file. Keys may be in any case, and an empty value selects the default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    short_for: ClassVar[str] = ""
    """The key that a bare value sets, as `fixation: 1` is short for `fixation: {seconds: 1}`."""

    @model_validator(mode="before")
    @classmethod
    def _normalise_keys(cls, data: Any) -> Any:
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
    """Accept a single value in place of a list."""
    return value if isinstance(value, list | tuple) else [value]


def rising(ends: tuple[float, float]) -> tuple[float, float]:
    """Validate that a range runs from low to high."""
    if ends[0] >= ends[1]:
        raise ValueError(f"[{ends[0]:g}, {ends[1]:g}] must run from low to high")
    return ends


def _check_format(version: int) -> int:
    if version != FORMAT:
        raise ValueError(f"this affectrig reads format {FORMAT}, not {version}. Upgrade affectrig")
    return version


def _check_colour(name: str) -> str:
    from PIL import ImageColor

    try:
        ImageColor.getrgb(name)
    except ValueError:
        raise ValueError(f"'{name}' is no colour. Use a name, or \"#808080\" in quotes") from None
    return name


def _check_name(name: str) -> str:
    if not name.replace("-", "").replace("_", "").isalnum():
        raise ValueError(f"'{name}' cannot be a name. Use letters, digits, - and _")
    return name


def _check_call(call: str) -> str:
    file, _, function = call.replace("\\", "/").rpartition(":")
    if not (file.endswith(".py") and function.isidentifier()):
        raise ValueError(f"'{call}' names no function. Write the file and the function, as in \"lab.py:cue\"")
    return f"{file}:{function}"


Call = Annotated[str, AfterValidator(_check_call)]
AnyCase = BeforeValidator(_lower)
Format = Annotated[int, AfterValidator(_check_format)]
Colour = Annotated[str, AfterValidator(_check_colour)]
Name = Annotated[str, Field(max_length=64), AfterValidator(_check_name)]
Text = Annotated[str, Field(max_length=5000), BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v)]
