"""Means of what followed the onset, for each class."""

import numpy as np
import pandas as pd

from affectrig_analysis.features.cohort_scores import ATTEMPT_KEYS
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.models.classification.labels import Labelled
from affectrig_analysis.stats.rating_summary import mean_trace


def class_means(labelled: Labelled, epochs: list[Epoch]) -> pd.DataFrame:
    """A row for each channel, class and time: the mean of the participants' means, with its 95% interval."""
    classes = labelled.trials.set_index(ATTEMPT_KEYS)["class"].to_dict()
    own = [(epoch, label) for epoch in epochs if (label := classes.get(epoch.viewing.key))]
    if not own:
        return pd.DataFrame()
    # Longer stimuli have coarser steps, and all are brought to the longest one's.
    times = max((epoch.times for epoch, _ in own), key=lambda times: (times[-1], len(times)))
    rows = [np.interp(times, epoch.times, row, right=np.nan) for epoch, _ in own for row in epoch.values]
    keys = [(name, label, epoch.viewing.participant) for epoch, label in own for name in epoch.names]
    people = pd.DataFrame(rows, pd.MultiIndex.from_tuples(keys), pd.Index(times, name="time"))
    people = people.groupby(level=[0, 1, 2], sort=False).mean()
    means = {key: mean_trace(curves.T) for key, curves in people.groupby(level=[0, 1], sort=False)}
    return (
        pd.concat(means, names=["channel", "class"])
        .reset_index(level=[0, 1])
        .rename(columns={"raters": "participants"})
    )
