"""Loads a YAML file into settings, and reports each mistake with its line."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from affectrig.config.base import Settings, UnknownKey
from affectrig.errors import FaultList, UserError, suggest
from affectrig.io.files import read_text, require_file

LIMIT_MB = 0.5
LIMIT_VALUES = 50_000
LIMIT_DEPTH = 20
_PASTE_REMEDIES = {
    "^```": "Remove the lines that begin with ```.",
    "(^ *|[:-])\u00a0": "It holds non-breaking spaces. Type plain ones.",
    r"^\s*[–—•] ": "Begin each item with a plain hyphen.",
    ": [“”„‘]": "Only straight quotes count as quotes.",
}
_VALUE_START = re.compile(r"[\[{]|,(?![ \t]*\r?$)|^[ \t]*[^\s#]|- (?=- )", re.MULTILINE)
_COMPOUND_KEY = "a list or a set of keys stands where a key should be."
_COMPOUND_KEY_REMEDY = "Give each key a line of its own, and put quotes around text that begins with [ or {."

S = TypeVar("S", bound=Settings)


class YamlFile:
    """A parsed YAML file that remembers the line of each key."""

    def __init__(self, path: Path, language: str = ""):
        self.path = path
        require_file(path, LIMIT_MB)
        reader = YAML()
        reader.max_depth = LIMIT_DEPTH
        text = read_text(path, language)
        # The parser takes seconds for so many values, so they are counted roughly first.
        self._check_count(len(_VALUE_START.findall(text)))
        self._lines = text.split("\n")
        try:
            self._tree = reader.load(text)
        except MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            remedy = "Indent with spaces, and put quotes around text that holds : # { or [."
            remedy = (
                "Keep one of the two." if isinstance(error, DuplicateKeyError) else self._paste_remedy(line) or remedy
            )
            raise UserError(f"this is not valid YAML: {error.problem}.", remedy, file=path, line=line) from None
        except TypeError:  # the parser cannot hash a key that holds a further list
            line = next((key.start_mark.line + 1 for key in _compound_keys(YAML().compose(text))), 1)
            raise UserError(_COMPOUND_KEY, _COMPOUND_KEY_REMEDY, file=path, line=line) from None
        except (YAMLError, ValueError) as error:
            raise UserError(f"this is not valid YAML: {error}.", file=path) from None
        if not isinstance(self._tree, dict):
            raise UserError("the file holds no settings.", "Begin it with 'format: 1'.", file=path)
        self._check_tree()

    def load(self, model: type[S]) -> S:
        """Validate the file against a model. All mistakes are raised together."""
        try:
            return model.model_validate(self._tree)
        except ValidationError as invalid:
            faults = FaultList()
            for error in invalid.errors():
                faults.add(self.error(error["loc"], _explain(error)))
            faults.raise_any()
            raise

    def error(self, keys: tuple[str | int, ...], cause: str, remedy: str = "") -> UserError:
        """Return an error with the line of the deepest of these keys that the file has."""
        node, line = self._tree, 1
        for key in keys:
            if isinstance(node, CommentedSeq) and isinstance(key, int) and key < len(node):
                node, line = node[key], node.lc.item(key)[0] + 1
            elif isinstance(node, CommentedMap):
                for written in node.lc.data or {}:
                    if str(written).lower() == str(key).lower():
                        node, line = node[written], node.lc.key(written)[0] + 1
                        break
        return UserError(cause, f"{remedy} {self._paste_remedy(line)}".strip(), file=self.path, line=line)

    def _paste_remedy(self, line: int) -> str:
        """Return the remedy for characters pasted from a web page or word processor in or just above this line."""
        text = "\n".join(self._lines[max(line - 2, 0) : line])
        return next((remedy for sign, remedy in _PASTE_REMEDIES.items() if re.search(sign, text, re.MULTILINE)), "")

    def _check_count(self, values: int) -> None:
        if values > LIMIT_VALUES:
            cause = f"the file is over the limit of {LIMIT_VALUES:,} values."
            raise UserError(cause, "Check that it is the right one.", file=self.path)

    def _check_tree(self) -> None:
        """Refuse keys that are not single values, and count the values exactly, since anchors can multiply them."""
        pending: list[Any] = [self._tree]
        count = 0
        while pending:
            node = pending.pop()
            children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
            pending.extend(children)
            count += len(children)
            self._check_count(count)
            if isinstance(node, CommentedMap):
                for key, place in (node.lc.data or {}).items():
                    if isinstance(key, tuple | Mapping):
                        raise UserError(_COMPOUND_KEY, _COMPOUND_KEY_REMEDY, file=self.path, line=place[0] + 1)


def _compound_keys(root: Node) -> Iterator[Node]:
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, MappingNode):
            yield from (key for key, _ in node.value if not isinstance(key, ScalarNode))
            pending += [value for _, value in node.value]
        elif not isinstance(node, ScalarNode):
            pending += node.value


def _explain(error: Mapping[str, Any]) -> str:
    """Reword one of pydantic's validation errors for the user."""
    key = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "")
    value = error["input"]
    if isinstance(value, UnknownKey):
        if key.isdigit():
            return f"unknown key '{key}'. Write decimals with a point, as in 2.5."
        return f"unknown key '{key}'. {suggest(key, value.allowed)}"
    if error["type"] == "missing":
        return f"'{key}' is missing. Add it."
    if error["type"] == "value_error":
        message = str(error["ctx"]["error"])
        return (f"{key}: " if key else "") + message + ("" if message.endswith((".", "?")) else ".")
    expected = error["msg"].removeprefix("Input ")
    if error["type"] == "model_type":
        expected = "should be a set of keys, as in {key: value}"
    found = "" if isinstance(value, dict | list) else f", but is '{value}'"
    return f"'{key}' {expected[0].lower()}{expected[1:]}{found}."
