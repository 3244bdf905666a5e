"""Writes effects.R, which repeats the tests with lmerTest, afex and emmeans."""

import json
import re
from collections.abc import Iterable
from importlib.resources import files

from affectrig.config.scoring import Contrasts
from affectrig_analysis.stats.effects.contrasts import contrasts_of
from affectrig_analysis.stats.effects.testing import VariableTests
from affectrig_analysis.stats.effects.variables import DependentVariable

_RESERVED = {"if", "in", "else", "for", "while", "repeat", "function", "next", "break", "participant", "stimulus"}


def r_script(variables: list[DependentVariable], tests: list[VariableTests], planned: Contrasts) -> str:
    """Return the shared functions, followed by one call for each variable that was tested."""
    calls = [_call(variable, each, planned) for variable, each in zip(variables, tests, strict=True) if each.rows]
    functions = files(__package__).joinpath("repeat_in_r.R").read_text(encoding="utf-8")
    return (
        functions + "effects <- rbind(\n" + ",\n".join(calls) + "\n)\nprint(effects, digits = 4, row.names = FALSE)\n"
    )


def _call(variable: DependentVariable, tests: VariableTests, planned: Contrasts) -> str:
    names = {factor.name: _r_name(factor.name, place) for place, factor in enumerate(tests.factors)}
    columns = ", ".join(f"{names[factor.name]} = {_vector(factor.columns)}" for factor in tests.factors)
    within = _vector(names[factor.name] for factor in tests.factors if factor.is_within)
    random = _vector(term.formula(names.__getitem__) for term in tests.terms or ())
    if tests.terms == []:
        random = "character(0)"
    arguments = [_text(variable.block), _text(variable.name), f"list({columns})", within, random]
    contrasts = [
        f"{_text(contrast.name)} = list("
        + ", ".join(
            f"{names[name]} = c({', '.join(map(str, levels.tolist()))})" for name, levels in contrast.weights.items()
        )
        + ")"
        for contrast in contrasts_of(tests.factors, planned)
        if contrast.is_planned
    ]
    arguments += [f"list({', '.join(contrasts)})"] if contrasts else []
    arguments += ["averaged = TRUE"] if variable.is_averaged else []
    arguments += ["equal_means = TRUE"] if tests.has_equal_means else []
    return f"  test({', '.join(arguments)})"


def _r_name(name: str, place: int) -> str:
    """A name that an R formula takes without quotes."""
    name = name.replace("/", "_")
    is_plain = re.fullmatch("[a-z][a-z0-9_]+", name) and name not in _RESERVED
    return name if is_plain else f"factor{place + 1}"


def _text(text: str) -> str:
    """In ASCII, which R reads alike in every locale."""
    return re.sub("[^ -~]", lambda found: f"\\U{ord(found[0]):08x}", json.dumps(text, ensure_ascii=False))


def _vector(texts: Iterable[str]) -> str:
    quoted = list(map(_text, texts))
    return f"c({', '.join(quoted)})" if len(quoted) > 1 else quoted[0] if quoted else "NULL"
