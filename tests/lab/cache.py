"""Shows which work a scoring did, and so what it took from the cache."""

from collections import Counter

from affectrig_analysis import score


def jobs_run(study, stop_after=None):
    """Scores the study, and counts the jobs that really ran, by the last word of their description."""
    done = Counter()

    def progress(items, description, total):
        for item in items:
            yield item
            if description != "Tables":  # those are never cached
                done[description.rpartition(" ")[2]] += 1
            if done.total() == stop_after:
                raise KeyboardInterrupt

    score(study, jobs=1, progress=progress)
    return done
