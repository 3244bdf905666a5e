"""Finds a set's files in the lab's folder, and writes their manifest."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from affectrig.config.stimulus_sets.matching import describe_balance, pick
from affectrig.config.stimulus_sets.norms import Norm, PictureSet
from affectrig.errors import UserError, suggest
from affectrig.io.copy_names import files_below
from affectrig.io.files import relative_path
from affectrig.io.suffixes import PICTURE_SUFFIXES, STIMULUS_SUFFIXES
from affectrig.io.tables import WORKBOOKS, write_table


def template_folder() -> Path:
    """Return the folder of manifest templates, in a checkout or in an installed wheel."""
    checkout = Path(__file__).parents[4] / "stimuli_manifests"
    return checkout if checkout.is_dir() else Path(__file__).parents[3] / "affectrig_manifests"


def manifest_from_set(
    picture_set: PictureSet,
    folder: Path,
    norms_path: Path | None,
    output: Path,
    counts: dict[str, int],
    exclude: Sequence[str] = (),
    overwrite: bool = False,
    match_neutral: bool = False,
) -> list[str]:
    """Select `counts` pictures of each label by their norms, write the manifest, and report its balance."""
    if not any(counts.values()):
        raise UserError("no pictures were asked for.", "Give --positive, --negative or --neutral.")
    files = {path.stem.strip().lower(): path for path in _files(folder, PICTURE_SUFFIXES)}
    norms = {norm.id.lower(): norm for norm in picture_set.read(norms_path or _find_norms(folder, picture_set))}
    present = [norm for key, norm in norms.items() if key in files]
    if not present:
        raise UserError(
            f"no picture here is named as in the {picture_set.name} norms.", "Check the folder.", file=folder
        )
    excluded = {norm.id for word in exclude for norm in _named_by(word, list(norms.values()))}
    allowed = [norm for norm in present if norm.id not in excluded]
    picked = pick(allowed, picture_set.scale, counts, match_neutral)
    rows = [
        {"file": relative_path(files[norm.id.lower()], output.parent), "id": norm.id, "label": label}
        | {"valence": f"{norm.valence:.4f}", "arousal": f"{norm.arousal:.4f}", "category": norm.category}
        for label, chosen in picked.items()
        for norm in chosen
    ]
    _write(output, rows, overwrite)
    found = f"Found {len(present):,} of the {len(norms):,} {picture_set.name} pictures."
    if exclude:
        found += f" Excluded {len(present) - len(allowed):,} of them."
    balance = describe_balance(picked, picture_set.scale, match_neutral)
    return [found, *balance, f"Wrote {len(rows)} pictures to {output}."]


def _named_by(word: str, norms: list[Norm]) -> list[Norm]:
    """Return the pictures whose name or category contains a word.

    A word that matches nothing is refused, since a misspelling would let through what was meant to be excluded.
    """
    texts = [f"{norm.id} {norm.category}".lower() for norm in norms]
    if not (named := [norm for norm, text in zip(norms, texts, strict=True) if word.lower() in text]):
        known = sorted(set(re.findall("[a-z]{3,}", " ".join(texts))))
        raise UserError(f"--exclude: no picture's name or category holds '{word}'.", suggest(word, known))
    return named


def manifest_from_folder(folder: Path, output: Path, overwrite: bool = False) -> list[str]:
    """Write a manifest of every picture, clip and sound in a folder. A file's label is the subfolder that it is in."""
    paths = _files(folder, STIMULUS_SUFFIXES)
    stems = Counter(path.stem.casefold() for path in paths)
    rows = []
    for path in paths:
        inside = path.relative_to(folder)
        name = path.stem if stems[path.stem.casefold()] == 1 else "_".join(inside.parts)
        label = inside.parts[0] if len(inside.parts) > 1 else ""
        rows.append({"file": relative_path(path, output.parent), "id": name, "label": label})
    _write(output, rows, overwrite)
    labels = Counter(row["label"] or "no label" for row in rows)
    return [f"Wrote {len(rows)} stimuli to {output}: {', '.join(f'{n} {x}' for x, n in labels.items())}."]


def _files(folder: Path, suffixes: set[str]) -> list[Path]:
    if folder.is_file():
        raise UserError("this is a file.", "Give the folder of the stimuli. Unpack an archive first.", file=folder)
    if not folder.is_dir():
        raise UserError("there is no such folder.", "Check the path.", file=folder)
    paths = [path for path in files_below(folder) if path.suffix.lower() in suffixes]
    if not paths:
        raise UserError("the folder holds no stimuli.", f"Looked for {' '.join(sorted(suffixes))}.", file=folder)
    return sorted(paths)


def _find_norms(folder: Path, picture_set: PictureSet) -> Path:
    """Find the table of norms: one named after the set, in or beside the folder, or else the folder's only table."""
    inside, beside = (
        [path for path in sorted(paths) if path.suffix.lower() in {".csv", ".tsv", *WORKBOOKS}]
        for paths in (folder.rglob("[!.~]*"), folder.resolve().parent.glob("*"))
    )
    named = [[path for path in paths if path.stem.lower() == picture_set.name.lower()] for paths in (inside, beside)]
    tables = named[0] or [path for path in inside if path.parent == folder] or named[1]
    if len(tables) != 1:
        raise UserError(f"the folder holds {len(tables)} tables.", "Name the norms with --norms.", file=folder)
    return tables[0]


def _write(output: Path, rows: list[dict[str, str]], overwrite: bool) -> None:
    if output.suffix.lower() != ".csv" or output.is_dir():
        raise UserError("a manifest is written as CSV.", "Give a name that ends in .csv.", file=output)
    templates = {path.read_bytes() for path in template_folder().glob("*.csv")}
    if output.exists() and not overwrite and output.read_bytes() not in templates:
        raise UserError("this manifest exists.", "Choose another name, or add --overwrite.", file=output)
    write_table(output, rows)
