"""Reads and encodes journal.jsonl, which has a line for each thing that happened in a run (docs/data-format.md)."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Entry = dict[str, Any]


def entry(kind: str, time: float, **fields: Any) -> Entry:
    return {"type": kind, "time": time, **fields}


def encode(item: Entry) -> bytes:
    """Return an entry as one line of JSON."""
    return json.dumps(item, ensure_ascii=False, allow_nan=False).encode(errors="replace") + b"\n"


def read_journal(path: Path) -> tuple[list[Entry], list[str]]:
    """Return a journal's intact entries, and a note for each damaged line."""
    notes: list[str] = []
    return list(iterate_journal(path, notes)), notes


def iterate_journal(path: Path, notes: list[str]) -> Iterator[Entry]:
    """Yield a journal's intact entries, and append a note to `notes` for each damaged line."""
    for number, line in enumerate(path.read_bytes().split(b"\n") if path.exists() else [], 1):
        try:
            if line:
                item = json.loads(line.strip(b"\0"))
                yield entry(item.pop("type"), item.pop("time"), **item)
        except (ValueError, KeyError, AttributeError, TypeError):
            notes.append(f"{path.name}: line {number} is damaged or cut short; the rest was read.")
