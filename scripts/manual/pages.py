"""Writes the pages that list every key and every command."""

import json
import re
from enum import EnumType
from typing import Literal, get_args, get_origin

import typer
from pydantic_core import to_jsonable_python

from affectrig.config.base import Settings
from affectrig.config.conditions import Bounds
from affectrig.config.steps import AnyStep, BaseStep, ContinuousScale, KeyStep
from affectrig.phrases import listed
from affectrig_cli.app import app
from scripts.manual.schemas import descriptions, kinds_of

NOTICE = "<!-- Generated from the code by `python -m scripts.manual`. -->"
SHARED_GROUPS = {Bounds: "Bounds", ContinuousScale: "Continuous scale"}
OTHER_VALUES = {bool: "`true`, `false`", int: "a number", float: "a number", str: "a name"}


def _parts(annotation):
    yield annotation
    for inner in get_args(annotation):
        yield from _parts(inner)


def _models_in(annotation):
    return [part for part in _parts(annotation) if isinstance(part, type) and issubclass(part, Settings)]


def _linked(text):
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", " ".join(text.split()))


def _link(title):
    anchor = re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
    return f"[{title}](#{anchor})"


def _row(model, key, titles):
    field = model.model_fields[key]
    default = "" if field.default_factory or field.is_required() else to_jsonable_python(field.default)
    is_plain = default not in ("", None, []) and not _models_in(field.annotation)
    shown = "required" if field.is_required() else f"`{json.dumps(default)}`".replace('"', "") if is_plain else ""
    choices = [word for part in _parts(field.annotation) if get_origin(part) is Literal for word in get_args(part)]
    groups = [titles[inner] for inner in _models_in(field.annotation) if not issubclass(inner, BaseStep)]
    # Beside fixed words, the other kinds of value are named too, or the words would seem to be the only ones.
    others = dict.fromkeys(
        OTHER_VALUES[part] for part in _parts(field.annotation) if choices and part in list(OTHER_VALUES)
    )
    values = ", ".join([*others, *(f"`{choice}`" for choice in choices), *map(_link, groups)])
    values = _link(titles[BaseStep]) if key == "trial" else values
    return f"| `{key}` | {shown} | {values} | {_linked(descriptions(model)[key])} |"


def _titles(model, path):
    """Name each group of keys by the first path that leads to it."""
    yield model, ".".join(path)
    for key, field in model.model_fields.items():
        for inner in _models_in(field.annotation):
            if not issubclass(inner, BaseStep):
                yield from _titles(inner, [*path[-1:], key])


def _own_keys(model):
    """A step's keys, without those of the groups that several steps share."""
    shared = next((group for group in (KeyStep, BaseStep) if issubclass(model, group) and model is not group), None)
    if not shared:
        return list(model.model_fields)
    fields = {key: field for key, field in model.model_fields.items() if key != "step"}
    return [key for key, field in fields.items() if field.is_required() or key not in shared.model_fields]


def keys_page(model, file):
    found = list(_titles(model, []))
    if "blocks" in model.model_fields:
        found = [(group, SHARED_GROUPS.get(group, title)) for group, title in found]
        found += [(BaseStep, "Every step"), (KeyStep, "Steps that take keys")]
        found += [(step, "Step: " + ", ".join(kinds_of(step))) for step in get_args(AnyStep)]
        found += list(_titles(BaseStep, ["step"]))
    titles = {}
    for group, title in found:
        titles.setdefault(group, title or "The top level")
    lines = [f"# Every key of {file}", "", NOTICE]
    for group, title in titles.items():
        takes_keys = f" It is one of the {_link(titles[KeyStep])}." if KeyStep in group.__mro__[1:] else ""
        short = f" A bare value sets `{vars(group)['short_for']}`." if "short_for" in vars(group) else ""
        lines += ["", f"## {title}", "", _linked(group.__doc__) + takes_keys + short]
        if keys := _own_keys(group):
            lines += ["", "| Key | Default | Values | Meaning |", "|---|---|---|---|"]
            lines += [_row(group, key, titles) for key in keys]
    return "\n".join(lines) + "\n"


def _command_lines(command, words):
    if hasattr(command, "commands"):
        for name, inner in command.commands.items():
            yield from () if inner.hidden else _command_lines(inner, [*words, name])
        return
    yield from ("", f"## {' '.join(words)}", "", _linked(command.help))
    if parameters := [parameter for parameter in command.params if not parameter.hidden]:
        yield from ("", "| | Meaning |", "|---|---|")
    for parameter in parameters:
        is_option = parameter.opts[0].startswith("-")
        names = (
            parameter.opts + parameter.secondary_opts if is_option else [parameter.metavar or parameter.name.upper()]
        )
        value = f" `{parameter.metavar}`".replace("|", "` or `") if is_option and parameter.metavar else ""
        meaning = _linked(" ".join(_parameter_sentences(parameter)))
        yield f"| {', '.join(f'`{name}`' for name in names)}{value} | {meaning} |"


def _parameter_sentences(parameter):
    yield parameter.help or ""
    for part in _parts(parameter.type_descriptor.annotation):
        if isinstance(part, EnumType):
            yield f"Its values are {listed([f'`{choice.value}`' for choice in part])}."
    if isinstance(parameter.show_default, str):
        yield f"Default: {parameter.show_default}."
    elif parameter.show_default and parameter.default and not isinstance(parameter.default, bool):
        yield f"Default: `{parameter.default}`."


def commands_page():
    return "\n".join(["# Every command", "", NOTICE, *_command_lines(typer.main.get_command(app), [])]) + "\n"
