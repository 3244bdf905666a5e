"""BIDS's names, tables and sidecars."""

import gzip
import json
import re
import unicodedata
from pathlib import Path
from typing import Any

import pandas as pd

from affectrig.io.tables import as_text

MISSING = "n/a"


def label(text: str) -> str:
    """BIDS allows only A–Z and digits."""
    return re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", text))


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_tsv(path: Path, rows: list[dict[str, Any]]) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([_cell(row.get(column)) for column in columns] for row in rows)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(line) + "\n" for line in lines), encoding="utf-8", newline="\n")


def write_continuous(path: Path, table: pd.DataFrame) -> None:
    """With no header row, and no date in the archive."""
    text = table.to_csv(sep="\t", header=False, index=False, na_rep=MISSING, float_format="%.9g", lineterminator="\n")
    path.write_bytes(gzip.compress(text.encode(), compresslevel=4, mtime=0))


def _cell(value: object) -> str:
    if value is None or value == "":
        return MISSING
    if isinstance(value, float):
        return f"{value:.7f}".rstrip("0").rstrip(".")
    return re.sub(r"\s+", " ", str(as_text(value))).replace('"', "'").strip() or MISSING
