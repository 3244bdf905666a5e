"""The words on the participant's screen that do not come from a step."""

from pathlib import Path

from ruamel.yaml import YAML

from affectrig.errors import FaultList, suggest
from affectrig.study import Study

Words = dict[str, str]


def english() -> Words:
    return dict(YAML(typ="safe").load(Path(__file__).parent / "words" / "en.yaml"))


def load_words(study: Study, faults: FaultList) -> Words:
    words = english()
    for key in study.settings.words.keys() - words.keys():
        faults.add(study.file.error(("words", key), f"there is no text called '{key}'.", suggest(key, words)))
    return words | study.settings.words
