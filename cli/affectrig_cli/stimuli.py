"""`affectrig stimuli`: writes manifests."""

from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import names_in, say

app = typer.Typer(no_args_is_help=True, help="Write a manifest from the lab's own copy of a stimulus set.")

Folder = Annotated[Path, typer.Argument(help="The folder of stimulus files. Subfolders are searched too.")]
Manifest = Annotated[
    Path, typer.Option("--output", "-o", help="The manifest to write, such as STUDY/manifests/pictures.csv.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing manifest.")]


@app.command("naps", help="Pick NAPS pictures by their norms. Positive and negative are matched on arousal.")
@app.command("oasis", help="Pick OASIS pictures by their norms. Positive and negative are matched on arousal.")
def from_set(
    context: typer.Context,
    folder: Folder,
    output: Manifest,
    norms: Annotated[Path | None, typer.Option(help="The table of norms, if it is not found in FOLDER.")] = None,
    positive: Annotated[int, typer.Option(metavar="N", min=0, help="The number of positive pictures.")] = 10,
    negative: Annotated[int, typer.Option(metavar="N", min=0, help="The number of negative pictures.")] = 10,
    neutral: Annotated[int, typer.Option(metavar="N", min=0, help="The number of neutral pictures.")] = 0,
    match_neutral: Annotated[
        bool, typer.Option("--match-neutral", help="Match neutral pictures on arousal too, instead of calm ones.")
    ] = False,
    exclude: Annotated[
        list[str] | None, typer.Option(help="Exclude names and categories with these comma-separated words.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    from affectrig.config.stimulus_sets.manifests import manifest_from_set
    from affectrig.config.stimulus_sets.norms import NAPS, OASIS

    picture_set = NAPS if context.info_name == "naps" else OASIS
    counts = {"positive": positive, "negative": negative, "neutral": neutral}
    excluded = names_in(",".join(exclude or ()))
    say(*manifest_from_set(picture_set, folder, norms, output, counts, excluded, overwrite, match_neutral))


@app.command("folder")
def from_folder(folder: Folder, output: Manifest, overwrite: Overwrite = False) -> None:
    """List every picture, clip and sound in a folder, labelled by its subfolder."""
    from affectrig.config.stimulus_sets.manifests import manifest_from_folder

    say(*manifest_from_folder(folder, output, overwrite))
