"""Experimental factors with their levels, and the `when` that restricts a block or a step to some levels."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from affectrig.config.base import Name, Text, as_list
from affectrig.io.tables import column_name

_MAX_CELLS = 1000
Levels = dict[str, tuple[str, ...]]


def _as_level_lists(written: Any) -> Any:
    if not isinstance(written, dict):
        raise ValueError("give names with their values, as in {group: [control, training]} or {session: 2}")
    listed = {column_name(str(k)): as_list(v) for k, v in written.items()}
    if len(listed) < len(written):
        raise ValueError("a name is given twice. Remove one")
    return listed


def _check_factors(factors: Levels) -> Levels:
    cells = 1
    for name, levels in factors.items():
        if len({level.casefold() for level in levels}) != len(levels) or len(levels) < 2 or "" in levels:
            raise ValueError(f"'{name}' needs two or more different levels, as in [look, reappraise]")
        cells *= len(levels)
    if cells > _MAX_CELLS:
        raise ValueError(f"these factors have {cells:,} combinations, and the limit is {_MAX_CELLS:,}")
    return factors


When = Annotated[dict[Name, Annotated[tuple[Text, ...], Field(min_length=1)]], BeforeValidator(_as_level_lists)]
Factors = Annotated[When, AfterValidator(_check_factors)]


def holds(when: Levels, values: Mapping[str, str]) -> bool:
    """Whether the given level of every factor in `when` is one that it lists. Case is ignored."""
    return all(values.get(name, "").casefold() in map(str.casefold, wanted) for name, wanted in when.items())


def exclude_each_other(first: Levels, second: Levels) -> bool:
    """Whether two `when` conditions can never both hold."""
    return any(not any(holds({name: first[name]}, {name: v}) for v in second[name]) for name in first.keys() & second)
