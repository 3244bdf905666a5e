"""How far raters agree, also where each rated only some of the moments."""

from dataclasses import dataclass

import numpy as np

from affectrig.data.recording import Samples


@dataclass(frozen=True)
class Reliability:
    """Intraclass correlations for two random factors. With no cell missing, they are Shrout and Fleiss's."""

    icc_single: float = np.nan
    """ICC(2,1): the absolute agreement of one rater."""
    icc_mean: float = np.nan
    """ICC(2,k): that of the mean trace."""
    icc_consistency: float = np.nan
    """ICC(3,1): like the first, but a rater's constant offset does not count."""
    k: float = np.nan
    """The harmonic mean of the raters that a moment has."""


def reliability(values: Samples) -> Reliability:
    """Of moments × raters, with NaN for the missing. Variances are by Henderson's third method."""
    values = values[np.isfinite(values).any(axis=1)][:, np.isfinite(values).any(axis=0)]
    seen, (moments, raters) = np.isfinite(values), values.shape
    if moments < 2 or raters < 2:
        return Reliability()
    counts, cells = seen.sum(axis=1), int(seen.sum())
    about_moments = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    # The raters' offsets by least squares, with the moments' means absorbed.
    normal = np.diag(seen.sum(axis=0)) - (seen / counts[:, None]).T @ seen
    offsets, _, rank, _ = np.linalg.lstsq(normal, about_moments.sum(axis=0), rcond=1e-10)
    if cells - moments - rank < 1 or normal.trace() < 1e-9:
        return Reliability()
    of_raters = float(offsets @ about_moments.sum(axis=0))
    of_error = float(np.sum(about_moments**2)) - of_raters
    of_moments = float(np.nansum((values - np.nanmean(values, axis=0)) ** 2)) - of_error
    error = of_error / (cells - moments - rank)
    rater = (of_raters - rank * error) / (cells - moments)
    moment = (of_moments - (moments + rank - raters) * error) / (cells - raters)
    k = float(1 / np.mean(1 / counts))
    totals = np.array([moment + rater + error, moment + (rater + error) / k, moment + error])
    single, mean, consistency = moment / np.where(totals > 1e-12, totals, np.nan)
    return Reliability(single, mean, consistency, k)


def agreement_with_the_rest(values: Samples) -> Samples:
    """Each rater's correlation with the others' mean. Missing where either is constant, or they share too little."""
    total, counts = np.nansum(values, axis=1), np.isfinite(values).sum(axis=1)
    found = np.full(values.shape[1], np.nan)
    for rater, own in enumerate(values.T):
        shared = np.isfinite(own) & (counts > 1)
        own, rest = own[shared], (total[shared] - own[shared]) / (counts[shared] - 1)
        if len(own) > 2 and min(own.std(), rest.std()) > 1e-9:
            found[rater] = np.corrcoef(own, rest)[0, 1]
    return found
