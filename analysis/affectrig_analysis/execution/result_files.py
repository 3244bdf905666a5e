"""Writes the files of results/ and keeps a list of them, so that no file outlives the data that it came from."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from affectrig.errors import UserError
from affectrig.io.files import write_atomically
from affectrig.io.moving import delete, require_replaceable
from affectrig.io.tables import as_text, encode_csv
from affectrig.store import result_list
from affectrig_analysis.execution.fingerprints import digest

ROWS_AT_ONCE = 20_000
"""Tables are converted in slices, because the conversion to text needs several times a table's memory."""


class ResultFiles:
    """Writes into results/. A new file is listed before it is written, so that even a crash leaves none unlisted."""

    def __init__(self, folder: Path):
        self._folder = folder
        self.names: list[str] = []
        self._earlier = result_list.written_results(folder)
        # A table that is open in Excel must not leave the others half new and half old.
        for path in filter(Path.exists, (folder / name for name in self._earlier)):
            try:
                require_replaceable(path)
            except PermissionError:
                remedy = "Close it, or remove its read-only mark, and score again. No result was changed."
                raise UserError(
                    "it cannot be replaced, since another program has it open.", remedy, file=path
                ) from None

    def write(self, name: str, content: bytes | Iterator[bytes]) -> None:
        self.names.append(name)
        if name not in self._earlier:
            self._save_list([*self._earlier, *self.names])
        write_atomically(self._folder / name, content)

    def write_long(self, name: str, pieces: Iterable[str]) -> None:
        """Write a CSV file that is too long to hold in memory."""
        is_ascii = True

        def encoded() -> Iterator[bytes]:
            nonlocal is_ascii
            for piece in pieces:
                is_ascii &= piece.isascii()
                yield piece.encode()

        self.write(name, encoded())
        if not is_ascii:
            write_atomically(self._folder / name, _with_byte_order_mark(self._folder / name))

    def drop_earlier(self) -> None:
        """Delete the files of earlier scorings that this one did not write again."""
        for name in set(self._earlier) - set(self.names):
            delete(self._folder / name)
        self._save_list(self.names)

    def _save_list(self, names: list[str]) -> None:
        write_atomically(self._folder / result_list.NAME, json.dumps(sorted(set(names))).encode())


def file_name(*parts: str) -> str:
    """Join names into a safe file name. Different names stay different, even on a disk that ignores case."""
    plain = [re.sub(r"[^a-z0-9_-]+", "_", part.lower())[:40] for part in parts]
    return "-".join(plain if plain == list(parts) else [*plain, digest(parts)[:6]])


def csv_bytes(table: pd.DataFrame) -> bytes:
    return encode_csv("".join(csv_text(table.iloc[part], not part.start) for part in slices_of(len(table))))


def slices_of(rows: int) -> list[slice]:
    return [slice(start, min(start + ROWS_AT_ONCE, rows)) for start in range(0, rows or 1, ROWS_AT_ONCE)]


def _with_byte_order_mark(path: Path) -> Iterator[bytes]:
    yield codecs.BOM_UTF8
    with path.open("rb") as file:
        yield from file


def csv_text(table: pd.DataFrame, header: bool) -> str:
    """Format a table with six decimals, or six significant digits below 0.001, and with formulas escaped."""
    safe = table.round(6)
    for name in table.select_dtypes(exclude="number"):
        changed = {value: text for value in table[name].dropna().unique() if (text := as_text(value)) is not value}
        if changed:
            safe[name] = table[name].replace(changed)
    for name in table.select_dtypes("float"):
        small = table[name].abs().between(0, 1e-3, inclusive="neither")
        safe.loc[small, name] = np.array([f"{value:.6g}" for value in table.loc[small, name]], table[name].dtype)
    return str(safe.rename(columns=as_text).to_csv(index=False, header=header, lineterminator="\n"))
