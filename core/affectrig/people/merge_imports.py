"""Brings in the files that were imported on another PC, and the corrections of how they are read."""

from collections.abc import Collection
from pathlib import Path

from affectrig.errors import UserError
from affectrig.session import Session
from affectrig.store.identity import import_identity
from affectrig.store.imports import Import, imports_in


def require_no_replaced_import(ours: Session, theirs: Session) -> None:
    """Two files with the same channels for the same time would be joined, and their samples counted twice."""
    here, there = _by_identity(ours), _by_identity(theirs)
    for own in (here[key] for key in here.keys() - there.keys()):
        for other in (there[key] for key in there.keys() - here.keys()):
            if _overlap(own, other):
                raise UserError(
                    f"{ours} has {own.info.file} here, and {other.info.file} for the same time on the other PC.",
                    f"Move the wrong one away, {own.folder} or {other.folder}, and merge again.",
                )


def copy_imports(ours: Session, theirs: Session, barred: Collection[Path]) -> list[str]:
    here, told = _by_identity(ours), []
    for key, item in _by_identity(theirs).items():
        if item.folder in barred:
            continue
        if key in here:
            told += _copy_descriptions(ours, here[key], item)
            continue
        target = Import(ours.folder / "imports" / key)
        for info in item.descriptions():
            target.save(info, [item.folder / "files" / Path(name).name for name in info.hashes])
        told.append(f"Copied {ours}: the imported file {item.info.file}")
    return told


def _copy_descriptions(session: Session, ours: Import, theirs: Import) -> list[str]:
    here, there = ours.descriptions(), theirs.descriptions()
    if here == there[: len(here)]:
        newer = there[len(here) :]
    elif there[-1] in here:
        newer = []
    elif here[-1] in there:
        newer = there[-1:]
    else:
        return [
            f"Note: {ours.info.file} of {session} was imported with other options on each PC. This one's hold: "
            "if the other's are right, import the file again here."
        ]
    for info in newer:
        ours.save(info, [])
    return [f"Copied {session}: a corrected import of {ours.info.file}"] if newer else []


def _by_identity(session: Session) -> dict[str, Import]:
    return {import_identity(item.folder): item for item in imports_in(session.folder)}


def _overlap(first: Import, second: Import) -> bool:
    shared_seconds = (
        min(a.on_run(a.end), b.on_run(b.end)) - max(a.on_run(a.start), b.on_run(b.start))
        for a in first.info.pieces
        for b in second.info.pieces
        if a.run == b.run
    )
    if first.info.reading.name != second.info.reading.name or max(shared_seconds, default=0) <= 0.5:
        return False
    names = [{c.name for stream in item.contents for c in stream.channels if c.is_signal} for item in (first, second)]
    return bool(names[0] & names[1])
