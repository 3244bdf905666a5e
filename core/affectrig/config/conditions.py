"""Experimental factors with their levels, and the conditions in `when` and `until`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from affectrig.config.base import Name, Settings, Text, as_list
from affectrig.io.tables import column_name
from affectrig.parsing import parse_number

_MAX_CELLS = 1000
NO_ANSWER = "none"
"""Stands for a missing answer in a condition, and for pressing no key in `correct`."""


class Bounds(Settings):
    """In `when` and `until`, a name takes a value, a list of values, or these bounds on a number."""

    at_least: float | None = None
    """The lowest value that meets the condition."""
    at_most: float | None = None
    """The highest value that meets the condition."""
    over: Annotated[int, Field(ge=1)] | None = None
    """In `until`, the number of latest trials whose mean is tested."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("give at_least or at_most")
        if self.at_least is not None and not self.admits(self.at_least):
            raise ValueError("at_least is above at_most, so this never holds")
        return self

    def admits(self, number: float | None) -> bool:
        if number is None:
            return False
        return (self.at_least is None or number >= self.at_least) and (self.at_most is None or number <= self.at_most)

    def __str__(self) -> str:
        ends = {"at least": self.at_least, "at most": self.at_most}
        return " and ".join(f"{words} {end:g}" for words, end in ends.items() if end is not None)


Levels = dict[str, tuple[str, ...]]
Criteria = Mapping[str, tuple[str, ...] | Bounds]
"""For each name, the values that it may have."""


def _as_level_lists(written: Any) -> Any:
    if not isinstance(written, dict):
        raise ValueError("give names with their values, as in {group: [control, training]} or {session: 2}")
    listed = {column_name(str(k)): v if isinstance(v, dict | Bounds) else as_list(v) for k, v in written.items()}
    if len(listed) < len(written):
        raise ValueError("a name is given twice. Remove one")
    return listed


def _check_factors(factors: Mapping[str, tuple[str, ...] | dict[str, int]]) -> Any:
    cells = 1
    for name, levels in factors.items():
        if len({level.casefold() for level in levels}) != len(levels) or len(levels) < 2 or "" in levels:
            raise ValueError(f"'{name}' needs two or more different levels, as in [look, reappraise]")
        cells *= sum(levels.values()) if isinstance(levels, dict) else len(levels)
    if cells > _MAX_CELLS:
        raise ValueError(f"these factors have {cells:,} combinations, and the limit is {_MAX_CELLS:,}")
    return factors


def _form(value: Any) -> str:
    return "values" if isinstance(value, list | tuple) else "numbers"


_Values = Annotated[tuple[Text, ...], Field(min_length=1), Tag("values")]
_Shares = Annotated[dict[Text, Annotated[int, Field(ge=1)]], Tag("numbers")]
When = Annotated[dict[Name, Annotated[tuple[Text, ...], Field(min_length=1)]], BeforeValidator(_as_level_lists)]
WhenOrBounds = Annotated[
    dict[Name, Annotated[_Values | Annotated[Bounds, Tag("numbers")], Discriminator(_form)]],
    BeforeValidator(_as_level_lists),
]
Factors = Annotated[When, AfterValidator(_check_factors)]
WeightedFactors = Annotated[
    dict[Name, Annotated[_Values | _Shares, Discriminator(_form)]],
    BeforeValidator(_as_level_lists),
    AfterValidator(_check_factors),
]


def in_proportion(levels: tuple[str, ...] | dict[str, int]) -> tuple[str, ...]:
    """List each level as often as its share says, evenly spread: {yes: 3, no: 1} gives yes, yes, no, yes."""
    if not isinstance(levels, dict):
        return levels
    common = math.gcd(*levels.values())
    counts = {level: share // common for level, share in levels.items()}
    places = [((turn + 0.5) / count, level) for level, count in counts.items() for turn in range(count)]
    return tuple(level for _, level in sorted(places, key=lambda place: place[0]))


def holds(when: Criteria, values: Mapping[str, str]) -> bool:
    """Whether the given value of every name in `when` is one that it allows. Case is ignored."""
    return all(
        wanted.admits(parse_number(values.get(name, "")))
        if isinstance(wanted, Bounds)
        else values.get(name, "").casefold() in map(str.casefold, wanted)
        for name, wanted in when.items()
    )


def exclude_each_other(first: Criteria, second: Criteria) -> bool:
    """Whether two `when` conditions can never both hold."""

    def can_both_hold(name: str, a: tuple[str, ...] | Bounds, b: tuple[str, ...] | Bounds) -> bool:
        # If two conditions share any value, they share a listed value or an end of a range.
        values = [
            str(v) for each in (a, b) for v in ((each.at_least, each.at_most) if isinstance(each, Bounds) else each)
        ]
        return any(holds({name: a}, {name: value}) and holds({name: b}, {name: value}) for value in values)

    return any(not can_both_hold(name, first[name], second[name]) for name in first.keys() & second)


def is_accuracy(column: str) -> bool:
    """Whether a column says if a response was correct. Its mean in `until` is then the share of correct ones."""
    return column.endswith("_correct")
