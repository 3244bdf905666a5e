"""The beh folder: each run's trials, its continuous ratings, and signals that have no folder of their own."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectrig.data.channels import Channel
from affectrig.store.attempts import Attempt
from affectrig_analysis.bids.files import label, write_continuous, write_json
from affectrig_analysis.bids.grid import Grid


def write_ratings(stem: Path, attempts: list[Attempt], start: float) -> None:
    """A column for each dimension, at the ratings' own rate, and missing while nothing is rated."""
    traces = [
        (scale, attempt.span[0] - start, np.array(attempt.ratings[scale.name], dtype=float))
        for attempt in attempts
        for scale in attempt.trial.scales
        if attempt.span and len(attempt.ratings.get(scale.name, [])) > 1
    ]
    if not traces:
        return
    interval = float(np.median(np.concatenate([np.diff(trace[:, 0]) for *_, trace in traces])))
    rate = min(max(round(1 / interval), 1), 240) if interval > 0 else 1
    times = np.arange(int(max(onset + trace[-1, 0] for _, onset, trace in traces) * rate) + 2) / rate
    columns = {scale.name: np.full(len(times), np.nan) for scale, *_ in traces}
    described: dict[str, Any] = {}
    for scale, onset, trace in traces:
        sampled = onset + trace[:, 0] - 0.5 / rate
        first, last = np.searchsorted(times, (sampled[0], sampled[-1] + 1 / rate))
        columns[scale.name][first:last] = trace[np.searchsorted(sampled, times[first:last], "right") - 1, 1]
        described[scale.name] = {"Description": f"A continuous rating from {scale.range[0]:g} to {scale.range[1]:g}."}
    _write(stem, "ratings", pd.DataFrame(columns), rate, 0.0, described)


def write_physiology(
    stem: Path, name: str, grid: Grid, channels: list[Channel], start: float, facts: dict[str, str]
) -> None:
    values = grid.values.copy()
    for first, count in grid.padding:
        values[first : first + count] = np.nan
    described = {
        c.name: {"Description": f"A channel of the kind {c.kind}."} | ({"Units": c.unit} if c.unit else {})
        for c in channels
    }
    table = pd.DataFrame(values, columns=list(described))
    _write(stem, name, table, grid.rate, grid.times[0] - start, {**described, **facts})


def _write(stem: Path, name: str, table: pd.DataFrame, rate: float, start: float, described: dict[str, Any]) -> None:
    recording = f"{stem}_recording-{label(name)}_physio"
    sidecar = {"SamplingFrequency": rate, "StartTime": round(float(start), 6), "Columns": list(table.columns)}
    write_json(Path(f"{recording}.json"), described | sidecar)
    write_continuous(Path(f"{recording}.tsv.gz"), table)
