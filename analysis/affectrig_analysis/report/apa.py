"""Numbers and references in the style of the American Psychological Association."""

import math
import re

from markupsafe import Markup

from affectrig_analysis.report.document import p_text

REFERENCES = {
    "Ablin et al., 2018": "Ablin, P., Cardoso, J.-F., & Gramfort, A. (2018). Faster independent component analysis by "
    "preconditioning with Hessian approximations. IEEE Transactions on Signal Processing, 66(15), 4040–4049.",
    "Bazarevsky et al., 2020": "Bazarevsky, V., Grishchenko, I., Raveendran, K., Zhu, T., Zhang, F., & Grundmann, M. "
    "(2020). BlazePose: On-device real-time body pose tracking. arXiv:2006.10204.",
    "Benjamini & Hochberg, 1995": "Benjamini, Y., & Hochberg, Y. (1995). Controlling the false discovery rate: A "
    "practical and powerful approach to multiple testing. Journal of the Royal Statistical Society: Series B, 57(1), "
    "289–300.",
    "Blumenthal et al., 2005": "Blumenthal, T. D., Cuthbert, B. N., Filion, D. L., Hackley, S., Lipp, O. V., & van "
    "Boxtel, A. (2005). Committee report: Guidelines for human startle eyeblink electromyographic studies. "
    "Psychophysiology, 42(1), 1–15.",
    "de Jong & Wempe, 2009": "de Jong, N. H., & Wempe, T. (2009). Praat script to detect syllable nuclei and measure "
    "speech rate automatically. Behavior Research Methods, 41(2), 385–390.",
    "Fishburn et al., 2019": "Fishburn, F. A., Ludlum, R. S., Vaidya, C. J., & Medvedev, A. V. (2019). Temporal "
    "Derivative Distribution Repair (TDDR): A motion correction method for fNIRS. NeuroImage, 184, 171–179.",
    "Gramfort et al., 2013": "Gramfort, A., Luessi, M., Larson, E., Engemann, D. A., Strohmeier, D., Brodbeck, C., "
    "Goj, R., Jas, M., Brooks, T., Parkkonen, L., & Hämäläinen, M. (2013). MEG and EEG data analysis with "
    "MNE-Python. Frontiers in Neuroscience, 7, 267.",
    "Greco et al., 2016": "Greco, A., Valenza, G., Lanata, A., Scilingo, E. P., & Citi, L. (2016). cvxEDA: A convex "
    "optimization approach to electrodermal activity processing. IEEE Transactions on Biomedical Engineering, 63(4), "
    "797–804.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
    "Statistics, 6(2), 65–70.",
    "Jadoul et al., 2018": "Jadoul, Y., Thompson, B., & de Boer, B. (2018). Introducing Parselmouth: A Python "
    "interface to Praat. Journal of Phonetics, 71, 1–15.",
    "Judd et al., 2012": "Judd, C. M., Westfall, J., & Kenny, D. A. (2012). Treating stimuli as a random factor in "
    "social psychology: A new and comprehensive solution to a pervasive but largely ignored problem. Journal of "
    "Personality and Social Psychology, 103(1), 54–69.",
    "Kawamura et al., 2024": "Kawamura, N., Sato, W., Shimokawa, K., Fujita, T., & Kawanishi, Y. (2024). Machine "
    "learning-based interpretable modeling for subjective emotional dynamics sensing using facial EMG. Sensors, 24(5), "
    "1536.",
    "Kothe et al., 2025": "Kothe, C., Shirazi, S. Y., Stenner, T., Medine, D., Boulay, C., Grivich, M. I., Artoni, F., "
    "Mullen, T., Delorme, A., & Makeig, S. (2025). The Lab Streaming Layer for synchronized multimodal recording. "
    "Imaging Neuroscience, 3, IMAG.a.136.",
    "Kret & Sjak-Shie, 2019": "Kret, M. E., & Sjak-Shie, E. E. (2019). Preprocessing pupil size data: Guidelines and "
    "code. Behavior Research Methods, 51(3), 1336–1342.",
    "Kuznetsova et al., 2017": "Kuznetsova, A., Brockhoff, P. B., & Christensen, R. H. B. (2017). lmerTest package: "
    "Tests in linear mixed effects models. Journal of Statistical Software, 82(13), 1–26.",
    "Lipponen & Tarvainen, 2019": "Lipponen, J. A., & Tarvainen, M. P. (2019). A robust algorithm for heart rate "
    "variability time series artefact correction using novel beat classification. Journal of Medical Engineering & "
    "Technology, 43(3), 173–181.",
    "Luck et al., 2021": "Luck, S. J., Stewart, A. X., Simmons, A. M., & Rhemtulla, M. (2021). Standardized "
    "measurement error: A universal metric of data quality for averaged event-related potentials. Psychophysiology, "
    "58(6), e13793.",
    "Makowski et al., 2021": "Makowski, D., Pham, T., Lau, Z. J., Brammer, J. C., Lespinasse, F., Pham, H., Schölzel, "
    "C., & Chen, S. H. A. (2021). NeuroKit2: A Python toolbox for neurophysiological signal processing. Behavior "
    "Research Methods, 53(4), 1689–1696.",
    "Maris & Oostenveld, 2007": "Maris, E., & Oostenveld, R. (2007). Nonparametric statistical testing of EEG- and "
    "MEG-data. Journal of Neuroscience Methods, 164(1), 177–190.",
    "Morey, 2008": "Morey, R. D. (2008). Confidence intervals from normalized data: A correction to Cousineau (2005). "
    "Tutorials in Quantitative Methods for Psychology, 4(2), 61–64.",
    "Peirce et al., 2019": "Peirce, J., Gray, J. R., Simpson, S., MacAskill, M., Höchenberger, R., Sogo, H., Kastman, "
    "E., & Lindeløv, J. K. (2019). PsychoPy2: Experiments in behavior made easy. Behavior Research Methods, 51(1), "
    "195–203.",
    "Russell et al., 1989": "Russell, J. A., Weiss, A., & Mendelsohn, G. A. (1989). Affect Grid: A single-item scale "
    "of pleasure and arousal. Journal of Personality and Social Psychology, 57(3), 493–502.",
    "Sun et al., 2020": "Sun, Y., Ayaz, H., & Akansu, A. N. (2020). Multimodal affective state assessment using "
    "fNIRS + EEG and spontaneous facial expression. Brain Sciences, 10(2), 85.",
    "Westfall et al., 2014": "Westfall, J., Kenny, D. A., & Judd, C. M. (2014). Statistical power and optimal design "
    "in experiments in which samples of participants respond to samples of stimuli. Journal of Experimental "
    "Psychology: General, 143(5), 2020–2045.",
}
"""By their citations in parentheses."""
_SYMBOL = r"(?<![\w'’-])(?:[Ft](?=\()|(?:p|d|dz|M|SD|N|n|r|b)(?= [=<]))"
_JOURNAL = r"(?<=\. )[^.]+, \d+(?=(?:\(\d+\))?, [^ ]+\.$)|(?<=\. )[^.]+(?=\. arXiv:)"
"""A reference's journal and volume, or a preprint's title."""


def as_html(text: str) -> Markup:
    """Set the statistical symbols in italics, or in a reference the journal and its volume."""
    parts = re.split(f"({_JOURNAL if text in REFERENCES.values() else _SYMBOL})", re.sub(r"(?<= )-(?=\d)", "−", text))
    return Markup().join(Markup("<i>{}</i>").format(part) if n % 2 else part for n, part in enumerate(parts))


def cited_in(text: str) -> list[str]:
    """Return the references that a text cites, in parentheses or as part of a sentence."""
    plain = re.sub(r" \((?=\d{4}\))", ", ", text).replace(" and ", " & ")
    return [reference for citation, reference in REFERENCES.items() if citation in plain]


def decimals_for(error: float) -> int:
    """Two decimals, or more if that would show less than two digits of this standard error."""
    return min(max(1 - math.floor(math.log10(error)), 2), 6) if 0 < error < math.inf else 2


def fixed(value: float, decimals: int = 2) -> str:
    text = f"{value:.{decimals}f}"
    return text.removeprefix("-") if not float(text) else text.replace("-", "−")


def p_value(p: float) -> str:
    """As in '= .031' or '< .001'."""
    return p_text(p).replace("0.", ".", 1)


def degrees(df: float) -> str:
    return f"{df:.0f}" if abs(df - round(df)) < 0.05 else f"{df:.1f}"
