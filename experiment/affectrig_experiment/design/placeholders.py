"""Fills placeholders such as {label} in texts, trigger codes and manifest paths."""

import re
from collections.abc import Mapping

from affectrig.config.conditions import NO_ANSWER
from affectrig.config.steps import AnyStep, KeyStep, QuestionStep
from affectrig.errors import UserError, suggest
from affectrig.io.tables import column_name
from affectrig.store.plan import Stimulus

TEXT_KEYS = ("say", "text", "low", "high")
"""The settings of a step that hold a text for the participant."""
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


def trial_values(
    stimulus: Stimulus | None, block: str, number: int, session: int, repetition: int = 0
) -> dict[str, str]:
    """Return the values that a trial provides for placeholders and `when` conditions."""
    values = {"block": block, "trial": str(number), "session": str(session)}
    if repetition:
        values["repetition"] = str(repetition)
    if stimulus:
        values |= stimulus.columns | {"id": stimulus.id, "label": stimulus.label}
    return values


def names_in(text: str) -> list[str]:
    """List the columns that a text's placeholders name."""
    return list(dict.fromkeys(column_name(name) for name in _PLACEHOLDER.findall(text) if name))


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace each placeholder by its value. Braces inside a value are left as they are."""

    def value(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        if column_name(match[1]) not in values:
            raise UserError(f"no column fills {match[0]}.", suggest(match[1], values))
        return values[column_name(match[1])]

    return _PLACEHOLDER.sub(value, text)


def fill_step(step: AnyStep, values: Mapping[str, str], translations: Mapping[str, str]) -> AnyStep:
    """Return a copy of a step with its texts, choices, labels, right key and trigger codes filled in.

    A value is translated only where the participant reads it.
    """
    texts = {name: translations.get(value, value) for name, value in values.items()}
    filled: dict[str, object] = {key: fill(text, texts) for key in TEXT_KEYS if (text := getattr(step, key, None))}
    if isinstance(step, QuestionStep) and step.choices:
        filled["choices"] = tuple(fill(choice, texts) for choice in step.choices)
    if labels := getattr(step, "labels", None):
        filled["labels"] = tuple(fill(label, texts) for label in labels)
    if isinstance(step, KeyStep) and step.correct:
        filled["correct"] = key = fill(step.correct, values).lower()
        if key not in (*step.keys, NO_ANSWER):
            remedy = f"Use one of {', '.join(step.keys)}, or {NO_ANSWER} if no key is to be pressed."
            raise UserError(
                f"correct is '{key}' for {values.get('id', 'a trial')}, which is not among its keys.", remedy
            )
    filled["during"] = tuple(event.model_copy(update={"code": _code(event.code, values)}) for event in step.during)
    return step.model_copy(update=filled | {"code": _code(step.code, values)})


def _code(written: int | str | None, values: Mapping[str, str]) -> int | None:
    if not isinstance(written, str):
        return written
    code = fill(written, values)
    if not (code.isascii() and code.isdigit() and 1 <= int(code) <= 255):
        raise UserError(f"{written} gives the trigger code '{code}'.", "Use 1 to 255 in that column.")
    return int(code)
