"""The list of commands. Each one imports its implementation only when it runs, so that --help is fast."""

from typing import Annotated

import typer

from affectrig_cli import (
    check,
    correct,
    demo,
    export,
    face,
    importing,
    init,
    inspect,
    merge,
    participants,
    pose,
    power,
    prediction,
    review,
    rig,
    run,
    score,
    simulate,
    start,
    stimuli,
    trust,
    voice,
    weights,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo.demo)
app.command()(init.init)
app.add_typer(stimuli.app, name="stimuli")
app.command()(check.check)
app.add_typer(rig.app, name="rig")
app.command()(trust.trust)
app.command()(run.run)
app.command()(start.start)
app.command()(merge.merge)
app.command()(simulate.simulate)
app.command()(inspect.inspect)
app.command("import")(importing.import_files)
app.command()(correct.correct)
app.command()(score.score)
app.command()(review.review)
app.command()(power.power)
app.command()(prediction.train)
app.command()(prediction.predict)
app.add_typer(participants.app, name="participants")
app.command()(export.export)
app.command()(face.face)
app.command()(pose.pose)
app.command()(voice.voice)
app.command()(weights.weights)
app.command("face-audit")(face.audit)
app.command("face-train")(face.train)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"affectrig {version('affectrig')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Run, record and score emotion experiments."""
