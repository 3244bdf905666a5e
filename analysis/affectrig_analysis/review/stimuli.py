"""Finds the file that a trial showed, and everyone's responses to one stimulus."""

from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectrig.io.files import sha256
from affectrig.session import Session
from affectrig.store.plan import Stimulus
from affectrig_analysis.features.trials import ATTEMPT_KEYS
from affectrig_analysis.results import Results
from affectrig_analysis.review.signals import as_list
from affectrig_analysis.tables.rating_file import ratings_in_parts

RATING_STEP_SECONDS = 0.25


def stimulus_file(study_folder: Path, session: Session, stimulus: Stimulus | None) -> Path | str:
    """Return the file, or a sentence on why there is none to show."""
    if stimulus and (stimulus.text or stimulus.is_sound):
        return f"The text “{stimulus.text}”" if stimulus.text else f"The sound {stimulus.file}"
    if not (stimulus and stimulus.file and (path := study_folder / stimulus.file).is_file()):
        return "The stimulus's file is not here." if stimulus else "This trial has no stimulus."
    stat = path.stat()
    if _digest(path, stat.st_size, stat.st_mtime_ns) != session.info.stimulus_hashes.get(stimulus.key):
        return "The stimulus's file is not the one that was shown."
    return path


@cache
def _digest(path: Path, size: int, changed: int) -> str:
    return sha256(path)


class StimulusTraces:
    """The continuous ratings and the binned measures of all analysed trials."""

    def __init__(self, results: Results):
        self._results = results

    def of(self, block: str, stimulus: str, trials: set[tuple[str, int, int]]) -> list[dict[str, Any]]:
        """Return a plot for each rating and measure. `trials` are given by participant, session and number."""
        plots = []
        for table in (self._ratings, self._results.timecourses):
            rows = table[(table["block"] == block) & (table["stimulus"] == stimulus)]
            rows = rows[pd.MultiIndex.from_frame(rows[["participant", "session", "trial"]]).isin(list(trials))]
            for name, group in rows.groupby("measure", sort=False):
                people = group.pivot_table("value", "time", "participant", dropna=False).astype(float)
                lines = [{"name": person, "values": as_list(people[person].to_numpy())} for person in people]
                lines.append({"name": "mean", "values": as_list(people.mean(axis=1).to_numpy())})
                title = f"{name}: {people.shape[1]} participants and their mean"
                plots.append({"title": title, "times": people.index.tolist(), "lines": lines, "has_mean": True})
        return plots

    @cached_property
    def _ratings(self) -> pd.DataFrame:
        """Each trial's ratings, averaged in steps."""
        keys, sums = [*ATTEMPT_KEYS, "stimulus", "mode", "dimension", "time"], []
        for part in ratings_in_parts(self._results.folder):
            middles = (np.floor(part["time"] / RATING_STEP_SECONDS) + 0.5) * RATING_STEP_SECONDS
            sums.append(part.assign(time=middles).groupby(keys)["value"].agg(["sum", "count"]))
        totals = pd.concat(sums).groupby(level=keys).sum().reset_index()
        names = totals["dimension"].astype(str) + " rating, " + totals["mode"].astype(str)
        return totals.assign(value=totals["sum"] / totals["count"], measure=names)
