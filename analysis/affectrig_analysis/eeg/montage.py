"""What an electrode's 10–20 name says of its place."""

import re

_NAME = re.compile(r"(fp|af|ft|fc|f)(\d+|z)", re.IGNORECASE)
_SPELLING = re.compile(
    r"(?:eeg[ _-]*)?(fp|af|ft|fc|tp|cp|po|[ftcpoi])(\d+|z)(?:[ _-]+(?:ref|avg?|le|[am][12]))?\.*", re.I
)
_RENAMED = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8"}


def standard_names(names: list[str]) -> list[str]:
    """'EEG FP1-Ref' is Fp1, and T3 is T7, so that one electrode is one feature on every amplifier."""
    spelled = [
        match[1].upper().replace("FP", "Fp") + match[2].lower() if (match := _SPELLING.fullmatch(name)) else name
        for name in names
    ]
    spelled = [_RENAMED.get(name, name) for name in spelled]
    return [new if spelled.count(new) == 1 else old for old, new in zip(names, spelled, strict=True)]


def frontal_pairs(names: list[str]) -> list[tuple[str, str]]:
    """Left and right. Of the EPOC's electrodes, these are AF3–AF4, F7–F8, F3–F4 and FC5–FC6."""
    spelled, pairs = {name.lower(): name for name in names}, []
    for name in names:
        if (match := _NAME.fullmatch(name)) and match[2].isdigit() and int(match[2]) % 2:
            pairs += [(name, right) for right in [spelled.get(f"{match[1].lower()}{int(match[2]) + 1}")] if right]
    return pairs


def near_the_eyes(names: list[str]) -> list[bool]:
    """The foremost row that the montage has, and the temples, which see sideways glances."""
    rows = [match[1].lower() if (match := _NAME.fullmatch(name)) else "" for name in names]
    foremost = {"fp", "af"} & set(rows) or {"f"}
    temples = ("f7", "f8", "f9", "f10")
    return [row in foremost or name.lower() in temples for row, name in zip(rows, names, strict=True)]
