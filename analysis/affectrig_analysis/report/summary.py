"""The report's first screen: who was analysed, what differed, and what needs a look."""

from collections.abc import Iterator
from itertools import combinations
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd

from affectrig.config.scoring import Contrasts
from affectrig.data.recording import Samples
from affectrig.phrases import counted, first_few, listed
from affectrig_analysis.execution.result_files import csv_bytes
from affectrig_analysis.features.counts import Totals
from affectrig_analysis.features.trials import ATTEMPT_KEYS
from affectrig_analysis.models.evaluation.inference import ALPHA
from affectrig_analysis.report import apa
from affectrig_analysis.report.document import DataFile, Element, Forest, ForestRow, Heading, Items, Paragraph, p_text
from affectrig_analysis.report.painter import GREY, INK, Painter
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.effects.study import StudyEffects
from affectrig_analysis.stats.effects.testing import TIME, VariableTests
from affectrig_analysis.stats.effects.variables import VISIT, DependentVariable

FEWEST_ROWS, MOST_ROWS, MOST_FLAGS = 8, 18, 12
LARGEST_D = 5
"""A larger effect is drawn at the plot's edge, so that the others can still be told apart."""
_ADVICE = {
    "few usable trials": "left_out.csv gives the reasons.",
    "reversed signal": "Check whether leads or channels were swapped. 'affectrig correct' renames them.",
    "doubtful rater": "Check whether they understood the scale.",
}


def headline_rows(effects: StudyEffects) -> pd.DataFrame:
    """Choose each variable's rows from its mixed model, or else its ANOVA, and add how they are to be shown.

    These are the planned contrasts, and each factor's pair of levels with the smallest p. A factor with a planned
    contrast gets its pair only if that shows a difference which the contrast misses.
    """
    parts = []
    for variable, tests, rows in effects.tested():
        rows = with_levels(rows[(rows["model"] == rows["model"].iloc[0]) & (rows["contrast"] != "")], tests)
        rows = rows.assign(is_planned=rows["contrast"].isin(list(effects.planned)), is_found=rows["p_adjusted"] < ALPHA)
        planned, pairs = rows[rows["is_planned"]], rows[~rows["is_planned"]]
        pairs = pairs.loc[pairs.groupby("term", sort=False)["p"].idxmin()]
        is_covered = pairs["term"].isin(planned.loc[planned["is_found"], "term"])
        is_covered |= pairs["term"].isin(planned["term"]) & ~pairs["is_found"]
        display = {"title": effects.title_of(variable), "unit": plain_unit(variable), "decimals": decimals_of(rows)}
        parts.append(pd.concat([planned, pairs[~is_covered]]).assign(**display))
    return pd.concat(parts) if parts else effects.table


def with_levels(contrasts: pd.DataFrame, tests: VariableTests) -> pd.DataFrame:
    """Add each pair's `first` and `second` level. Its name cannot be split, since a level may hold ' - ' itself."""
    pairs = {(f.name, f"{a} - {b}"): (a, b) for f in tests.factors for a, b in combinations(f.levels, 2)}
    levels = [pairs.get(key, ("", "")) for key in zip(contrasts["term"], contrasts["contrast"], strict=True)]
    return contrasts.assign(first=[pair[0] for pair in levels], second=[pair[1] for pair in levels])


def decimals_of(contrasts: pd.DataFrame) -> int:
    """One variable's differences are all rounded alike."""
    return apa.decimals_for(contrasts["se"].max())


def plain_unit(variable: DependentVariable) -> str:
    """A unit that can follow a number. A scale's range is none."""
    return "" if variable.role == "answer" or variable.unit == "log ratio" else variable.unit


def term_in_words(term: str) -> str:
    return term.replace(":", " × ")


def summary_section(
    painter: Painter, effects: StudyEffects, counts: pd.DataFrame, left_out: pd.DataFrame
) -> list[Element]:
    blocks: list[Element] = [Paragraph(_who(counts, left_out))]
    rows = headline_rows(effects)
    if len(rows):
        # The differences that were found come first for a place, and then the planned contrasts.
        order = (2 * ~rows["is_found"] + ~rows["is_planned"]).sort_values(kind="stable")
        limit = len(rows) if len(rows) <= MOST_ROWS else np.clip(rows["is_found"].sum(), FEWEST_ROWS, MOST_ROWS)
        shown = rows.index.isin(order.index[:limit])
        blocks += [_forest(rows[shown], effects), *_forest_files(painter, rows[shown])]
        blocks.append(Items([*_not_shown(rows, shown), *_overall_only(effects), *_interactions(effects)]))
    elif len(effects.table):
        blocks.append(Paragraph("No pair of levels was compared. 'All tests' has the test of each factor."))
        blocks.append(Items([*_overall_only(effects), *_interactions(effects)]))
    elif not effects.limits():
        blocks.append(Paragraph("Nothing was compared, because no block has two labels, conditions, groups or visits."))
    return [*blocks, *(Paragraph(limit, quiet=True) for limit in effects.limits())]


def _who(counts: pd.DataFrame, left_out: pd.DataFrame) -> str:
    totals = Totals.of(counts)
    participants, sessions = counted(totals.participants, "participant"), counted(totals.sessions, "session")
    text = f"Analysed: {participants}, with {totals.trials:,} of {totals.trials_begun:,} trials in {sessions}."
    if decisions := list(decisions_by_hand(counts, left_out)):
        text += f" By hand, {listed(decisions)}."
    missing = sessions_not_analysed(counts, left_out)
    if not missing:
        return f"{text} No one was left out."
    return f"{text} Not analysed: {first_few([f'{who} ({reason})' for who, reason in missing], 8)}."


def decisions_by_hand(counts: pd.DataFrame, left_out: pd.DataFrame, with_excluded: bool = True) -> Iterator[str]:
    """Count what exclusions.csv did."""
    of_channels = left_out[left_out["what"].astype(str).str.startswith("channel ")].dropna(subset="attempt")
    of_channels = of_channels[of_channels["reason"].astype(str).str.startswith("excluded: ")]
    for count, what in (
        (counts["excluded"].sum() if with_excluded else 0, "excluded"),
        (len(of_channels.drop_duplicates(ATTEMPT_KEYS)), "scored without a channel"),
        (counts["kept"].sum(), "exempted from the rules on artifacts"),
    ):
        if count:
            yield f"{counted(count, 'trial was', 'trials were')} {what}"


def sessions_not_analysed(counts: pd.DataFrame, left_out: pd.DataFrame) -> list[tuple[str, str]]:
    """Each participant or single visit that gave no trial, with its commonest reason."""
    analysed, missing = set(counts.loc[counts["scored"] > 0, "participant"]), {}
    keys = ["participant", "session"]
    is_empty = pd.MultiIndex.from_frame(left_out[keys]).isin(
        pd.MultiIndex.from_frame(counts.loc[counts["scored"] == 0, keys])
    )
    rows = left_out[(left_out["what"] == "session") | ((left_out["what"] == "trial") & is_empty)]
    for (participant, session), reasons in rows.groupby(keys, sort=False)["reason"]:
        who = f"{participant}, visit {session}" if participant in analysed else participant
        missing[who] = shorten(reasons.mode()[0].removesuffix("."), 90, placeholder=" …")
    return list(missing.items())


def _comparison(row: Any) -> str:
    first, second = row.first, row.second
    if row.is_planned:
        return f"{row.contrast} (planned)"
    return f"visit {first} − visit {second}" if row.term == VISIT else f"{first} − {second}"


def _finding(row: Any, planned: Contrasts) -> str:
    if not row.is_found:
        return "not significant"
    if ":" in row.term:
        return "above 0" if row.estimate > 0 else "below 0"
    relation, visit = "higher" if row.estimate > 0 else "lower", "visit " if row.term == VISIT else ""
    if not row.is_planned:
        return f"{relation} than {visit}{row.second}"
    # A planned contrast's name need not say what it compares.
    (weights,) = planned[row.contrast].values()
    first, second = (listed([level for level, weight in weights.items() if sign * weight > 0]) for sign in (1, -1))
    return f"{visit}{first} {relation} than {visit}{second}"


def _forest(rows: pd.DataFrame, effects: StudyEffects) -> Forest:
    largest = rows[["effect_size_low", "effect_size_high"]].abs().max(axis=None)
    reach, body = 1.08 * float(np.clip(np.nan_to_num(largest), 0.5, LARGEST_D)), []
    tick = max(step for step in (0.25, 0.5, 1, 2, 4) if step <= 0.8 * reach)

    def place(size: float) -> float:
        return round(50 + 50 * float(np.clip(np.nan_to_num(size) / reach, -1, 1)), 1)

    for row in rows.itertuples():
        estimate, low, high = (apa.fixed(v, row.decimals) for v in (row.estimate, row.low, row.high))
        cells = [
            str(row.title),
            _comparison(row),
            _finding(row, effects.planned),
            f"{estimate} {row.unit}".strip(),
            f"[{low}, {high}]",
            p_text(row.p_adjusted, ""),
            str(row.participants),
        ]
        body.append(
            ForestRow(
                cells, (place(row.effect_size_low), place(row.effect_size), place(row.effect_size_high)), row.is_found
            )
        )
    header = ["Measure", "Comparison", "Finding", "Difference", "95% CI", "p", "n"]
    return Forest(
        header,
        body,
        [(place(size), f"{size:g}".replace("-", "−")) for size in (-tick, 0, tick)],
        _caption(rows, effects),
    )


def _caption(rows: pd.DataFrame, effects: StudyEffects) -> str:
    text = f"The tests are mixed models with {effects.random_effects()}"
    if (is_anova := rows["model"] == "anova").all():
        text = "The tests are ANOVAs, since no mixed model could be fitted"
    elif is_anova.any():
        text += ", or ANOVAs where none could be fitted"
    is_of_means = is_anova.any() or any(variable.is_averaged for variable, _, _ in effects.tested())
    of_means = " (of participants' values, for an ANOVA or a measure of average waveforms)" if is_of_means else ""
    return (
        f"{text}. A factor is shown by its planned contrast or its clearest pair of levels. p has Holm's correction "
        "within each measure, and for automatic features also the false discovery rate's. The intervals are "
        "uncorrected. n counts participants. The plot shows d, the difference in SDs of single trials"
        f"{of_means}, up to ±{LARGEST_D}. "
        "figures/effects.svg has it as a figure, and effects.csv has every test."
    )


def _forest_files(painter: Painter, rows: pd.DataFrame) -> list[Element]:
    labels = [f"{row.title}: {_comparison(row)}" for row in rows.itertuples()]
    with painter.sheet(1 + 0.28 * len(rows)) as sheet:
        ax, colours = sheet.figure.add_subplot(), np.where(rows["p_adjusted"] < ALPHA, INK, GREY)
        ax.hlines(range(len(rows)), rows["effect_size_low"], rows["effect_size_high"], colours)
        ax.scatter(rows["effect_size"], range(len(rows)), c=colours, s=22, zorder=3)
        ax.axvline(0, color=GREY, linewidth=0.7, linestyle=":")
        ax.set_yticks(range(len(rows)), labels)
        ax.set(xlabel="effect size d, with its 95% CI", ylim=(len(rows) - 0.4, -0.6))
    numbers = rows.drop(columns=["title", "unit", "decimals", "is_planned", "is_found", "first", "second"]).assign(
        row=labels
    )
    return [DataFile("figures/effects.svg", sheet.svg.encode()), DataFile("figures/effects.csv", csv_bytes(numbers))]


def _not_shown(rows: pd.DataFrame, is_shown: Samples) -> Iterator[tuple[str, str]]:
    """Name the rows that have no place in the table, by their factor or their planned contrast."""
    what = ("by " + rows["term"]).mask(rows["is_planned"], "for the planned contrast '" + rows["contrast"] + "'")
    rows, never_found = rows.assign(name=rows["title"], what=what, is_shown=is_shown), []
    for what, group in rows.groupby("what", sort=False):
        if not group["is_found"].any() and not group["is_shown"].any():
            never_found.append(str(what))
            continue
        for is_found, names in group[~group["is_shown"]].groupby("is_found")["name"]:
            opening = "Also differing" if is_found else "No significant difference"
            yield f"{opening} {what}:", f"{first_few(list(names.unique()), 14)}."
    if never_found:
        yield f"No significant difference {' or '.join(never_found)}", "on any measure."


def _overall_only(effects: StudyEffects) -> Iterator[tuple[str, str]]:
    """Name the factors that are significant although no contrast of theirs is, or that have too many levels to pair."""
    found = []
    for variable, _, rows in effects.tested():
        rows = rows[(rows["model"] == rows["model"].iloc[0]) & (rows["p_adjusted"] < ALPHA)]
        for row in rows.drop_duplicates("term", keep=False).itertuples():
            if not row.contrast and ":" not in row.term and row.term != TIME:
                found.append(f"{row.term} for {effects.title_of(variable)} (p {p_text(row.p_adjusted)})")
    if found:
        yield "Significant over all levels, without a significant pair:", f"{first_few(found, 8)}."


def _interactions(effects: StudyEffects) -> Iterator[tuple[str, str]]:
    tested = [
        (variable, row)
        for variable, _, rows in effects.tested()
        for row in rows[(rows["model"] == rows["model"].iloc[0]) & (rows["contrast"] == "")].itertuples()
        if ":" in row.term and TIME not in row.term.split(":")
    ]
    found = [
        f"{term_in_words(row.term)} for {effects.title_of(variable)} (p {p_text(row.p_adjusted)})"
        for variable, row in tested
        if row.p_adjusted < ALPHA
    ]
    if tested:
        yield "Interactions:", f"{first_few(found, 8)}." if found else "none was significant."


def flag_section(statistics: Statistics) -> list[Element]:
    """List by participant what needs a look. Nothing is excluded for it."""
    flags = [statistics["flags"]] if "flags" in statistics else []
    for name, raters in statistics.items():
        if name.startswith("ratings-") and name.endswith("-raters"):
            doubtful = raters[raters["doubt"] != ""]
            flags.append(
                doubtful[["participant"]].assign(
                    measure="continuous rating", flag="doubtful rater", detail=doubtful["doubt"]
                )
            )
    if not flags or not len(rows := pd.concat(flags)):
        return [Items([("Needs a look:", "no participant was flagged.")])]
    items = []
    for (participant, flag), group in rows.groupby(["participant", "flag"]):
        details = list(dict.fromkeys(group["measure"] + " (" + group["detail"].str.replace("-", "−") + ")"))
        items.append((f"{participant}, {flag}:", f"{first_few(details, 4)}. {_ADVICE[flag]}"))
    more = (
        [("And more:", f"{len(items) - MOST_FLAGS} further flags are in tables/flags.csv.")]
        if len(items) > MOST_FLAGS
        else []
    )
    opening = Paragraph("These participants are still included. exclusions.csv leaves someone out.", quiet=True)
    return [Heading("Needs a look", 3), Items([*items[:MOST_FLAGS], *more], is_warning=True), opening]
