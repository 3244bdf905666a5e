"""`affectrig review`: serves the trial viewer."""

import time
from contextlib import suppress

from affectrig.errors import UserError
from affectrig_cli.common import Browser, StudyFolder, open_in_browser, open_study, say, with_progress


def review(
    study: StudyFolder,
    browser: Browser = True,
) -> None:
    """Inspect the trials by eye, and reject or keep them. The study is scored first if it has changed."""
    from affectrig_analysis import score
    from affectrig_analysis.review.server import serving

    opened = open_study(study)
    with serving(opened, score(opened, progress=with_progress)) as server, suppress(KeyboardInterrupt):
        say(f"Review: {server.address}", "Decisions are saved at once in exclusions.csv. Ctrl+C ends the review.")
        if browser:
            open_in_browser(server.address)
        while True:
            time.sleep(0.5)  # on Windows, a wait without an end cannot be interrupted
    decisions = server.viewer.decisions
    if unsaved := decisions.unsaved():
        rows = (
            f"{'Add' if c.is_added else 'Remove'}: {', '.join(f'{k} {v}' for k, v in c.cells.items() if v)}"
            for c in unsaved
        )
        say(*rows)
        raise UserError(f"the decisions above could not be saved: {decisions.problem}", "Enter them by hand.")
    say("Run 'affectrig score' to apply the decisions.")
