"""Puts the report's sections together."""

import base64
from collections.abc import Iterator
from importlib.metadata import version

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from affectrig.files import write_atomically
from affectrig_analysis.report.figures import NO_LABEL, Painter, Responses, Traces
from affectrig_analysis.results import Results
from affectrig_analysis.session_scores import SessionScores

ROWS_LISTED = 60
CLIPS_PLOTTED = 48
POINTS_IN_A_TRACE = 200


def write_report(name: str, results: Results, sessions: list[SessionScores]) -> None:
    overviews = [overview for session in sessions for overview in session.overviews if overview.traces]
    labels = [*results.trials["label"], *(label for overview in overviews for *_, label in overview.stimuli)]
    painter = Painter(labels, results.simulated)
    muscles, answers = list(_muscle_panels(results)), list(_answer_panels(results))
    environment = Environment(
        loader=PackageLoader("affectrig_analysis", "report"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["data_uri"] = lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    page = environment.get_template("report.html.jinja").render(
        name=name,
        version=version("affectrig"),
        results=results,
        participants=results.trials["participant"].nunique(),
        complete=int((results.trials["status"] == "complete").sum()),
        muscles=painter.responses(muscles) if muscles else "",
        answers=painter.responses(answers) if answers else "",
        means=[row for panel in muscles + answers for row in _means(panel)],
        traces=[(title, painter.traces(panels, dimension)) for title, dimension, panels in _trace_panels(results)],
        clips_plotted=CLIPS_PLOTTED,
        verdicts=[session.verdict for session in sessions],
        signals=[(overview.title, painter.signals(overview)) for overview in overviews],
        left_out=results.left_out.head(ROWS_LISTED).astype(object).fillna("").to_dict("records"),
    )
    write_atomically(results.report, page.encode())


def _values(table: pd.DataFrame, column: str) -> pd.DataFrame:
    values = table[["participant", "label", column]].dropna()
    return values.assign(label=values["label"].replace("", NO_LABEL), value=values[column].astype(float))


def _first_viewings(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    """A repeated trial is no longer the same stimulus to the participant."""
    keys = ["participant", "session", "block", "stimulus"]
    first = results.trials.dropna(subset="onset").groupby(keys)["attempt"].min().rename("first_attempt")
    return table[(table["attempt"] <= table.join(first, on=keys)["first_attempt"]).fillna(True).astype(bool)]


def _muscle_panels(results: Results) -> Iterator[Responses]:
    for block, table in _first_viewings(results, results.emg).groupby("block", sort=False) if len(results.emg) else []:
        for column in table.columns[table.columns.str.endswith("_log_ratio")]:
            if len(values := _values(table, column)):
                yield Responses(f"{block}: {column.removesuffix('_log_ratio')}", "log ratio to baseline", values)


def _answer_panels(results: Results) -> Iterator[Responses]:
    scales = results.scales[results.scales["type"] != "continuous"]
    trials = _first_viewings(results, results.trials)
    for (block, name), scale in scales.groupby(["block", "name"], sort=False):
        # Answers on different ranges cannot be averaged.
        if len(scale) == 1 and len(values := _values(trials[trials["block"] == block], name)):
            low, high = scale.iloc[0][["low", "high"]]
            yield Responses(f"{block}: {name}", f"answer, {low:g} to {high:g}", values, (low, high))


def _means(panel: Responses) -> Iterator[dict[str, object]]:
    for label, trials in panel.values.groupby("label"):
        people = trials.groupby("participant")["value"].mean()
        spread = f"{people.std():.2f}" if len(people) > 1 else ""
        yield {"measure": panel.title, "label": label, "mean": f"{people.mean():.2f}", "sd": spread} | {
            "participants": len(people),
            "trials": len(trials),
        }


def _trace_panels(results: Results) -> Iterator[tuple[str, str, list[Traces]]]:
    labels = results.trials.groupby(["block", "stimulus"])["label"].first()
    scales = results.scales[results.scales["type"] == "continuous"]
    first = _first_viewings(results, results.ratings) if len(results.ratings) else results.ratings
    for (block, mode, dimension), ratings in first.groupby(["block", "mode", "dimension"], sort=False):
        named = scales[scales["name"] == dimension]
        own = named[(named["block"] == block) == (mode == "online")]
        own = own if len(own) else named  # imported recall has no block of its own
        panels = []
        for stimulus, clip in list(ratings.dropna(subset="value").groupby("stimulus"))[:CLIPS_PLOTTED]:
            step = max(clip["time"].max() / POINTS_IN_A_TRACE, 0.1)
            moments = clip.assign(time=(clip["time"] // step + 0.5) * step)
            values = moments.pivot_table("value", "time", ["participant", "session"])
            panels.append(
                Traces(stimulus, labels.get((block, stimulus), ""), values, (own["low"].min(), own["high"].max()))
            )
        if panels:
            yield (
                f"{block}: {dimension}, {'from memory' if mode == 'recall' else 'while watching'}",
                dimension,
                panels,
            )
