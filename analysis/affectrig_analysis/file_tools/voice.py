"""Measures the speech in any sound files or videos. This is `affectrig voice`."""

from collections import Counter
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from affectrig.io.files import require_file
from affectrig.io.formats.sound import decode_mono
from affectrig.phrases import counted
from affectrig_analysis.execution.workers import Progress, affordable_jobs, no_progress
from affectrig_signals.voice.embedding import embed
from affectrig_signals.voice.features import flaws, measure_speech
from affectrig_signals.weights import require_weights

FIRST_COLUMNS = ["file", "found", "onset_s", "f0_median_hz"]
BYTES_WORTH_WORKERS = 100e6
"""Below this, starting other processes takes longer than the work."""


def measure_files(
    paths: list[Path], embeds: bool = False, jobs: int | None = None, progress: Progress = no_progress
) -> pd.DataFrame:
    """Return a table with a row for each file. `found` says whether the file holds speech."""
    for path in paths:
        require_file(path)
    weights = require_weights("voice") if embeds else None
    is_much = sum(path.stat().st_size for path in paths) * (5 if embeds else 1) > BYTES_WORTH_WORKERS
    parallel = Parallel(jobs or (affordable_jobs() if is_much else 1), return_as="generator")
    rows = progress(parallel(delayed(_measure_file)(path, weights) for path in paths), "Voices", len(paths))
    table = pd.DataFrame(list(rows))
    return table.reindex(columns=list(dict.fromkeys([*FIRST_COLUMNS, *table])))


def cautions(table: pd.DataFrame) -> list[str]:
    """Say how many files of a table from `measure_files` are clipped or noisy."""
    counts = Counter(flaw for _, row in table[table["found"] == 1].iterrows() for flaw in flaws(row.to_dict()))
    return [f"In {counted(n, 'file')}, the voice is {flaw}. See {column}." for (flaw, column), n in counts.items()]


def _measure_file(path: Path, weights: Path | None) -> dict[str, object]:
    if not (speech := measure_speech(decode_mono(path))):
        return {"file": str(path), "found": 0}
    return {"file": str(path), "found": 1, **speech.features, **(embed(speech.sound, weights) if weights else {})}
