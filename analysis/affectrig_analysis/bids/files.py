"""Writes the generic files of BIDS: JSON sidecars, tables and continuous physio recordings."""

import gzip
import json
import re
import unicodedata
from pathlib import Path
from typing import Any

import pandas as pd

from affectrig.io.tables import as_text

MISSING = "n/a"


def bids_label(text: str) -> str:
    """Reduces a name to the ASCII letters and digits that BIDS allows in a file name's labels."""
    return re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", text))


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_tsv(path: Path, rows: list[dict[str, Any]]) -> None:
    """Writes a table with a column for each key that any row has, and n/a in the empty cells."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([_cell(row.get(column)) for column in columns] for row in rows)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(line) + "\n" for line in lines), encoding="utf-8", newline="\n")


def write_physio(
    stem: Path, name: str, table: pd.DataFrame, rate: float, start: float, sidecar: dict[str, Any]
) -> None:
    """Writes a continuous recording and its sidecar. `start` is the time of its first sample, in seconds."""
    recording = f"{stem}_recording-{bids_label(name)}_physio"
    layout = {"SamplingFrequency": rate, "StartTime": round(float(start), 6), "Columns": list(table.columns)}
    write_json(Path(f"{recording}.json"), sidecar | layout)
    text = table.to_csv(sep="\t", header=False, index=False, na_rep=MISSING, float_format="%.9g", lineterminator="\n")
    # Without mtime=0, the gzip header would disclose the date.
    Path(f"{recording}.tsv.gz").write_bytes(gzip.compress(text.encode(), compresslevel=4, mtime=0))


def _cell(value: object) -> str:
    if value is None or value == "":
        return MISSING
    if isinstance(value, float):
        return f"{value:.7f}".rstrip("0").rstrip(".")
    return re.sub(r"\s+", " ", str(as_text(value))).replace('"', "'").strip() or MISSING
