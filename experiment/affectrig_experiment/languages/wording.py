"""Every word on the participant's screen, in their language."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from affectrig.config.base import Settings, Text
from affectrig.config.yaml_file import YamlFile
from affectrig.errors import FaultList, UserError, suggest
from affectrig.phrases import first_few
from affectrig.study import Study

Words = dict[str, str]
SHIPPED = Path(__file__).parent / "words"


class _WordsFile(Settings):
    words: dict[str, Text | None] = Field(default_factory=dict)
    texts: dict[Text, Text | None] = Field(default_factory=dict)


@dataclass
class Wording:
    words: Words
    """affectrig's own, by their keys."""
    texts: dict[str, str] = field(default_factory=dict)
    """The study's texts, by how study.yaml has them."""
    is_translation: bool = False
    untranslated: list[str] = field(default_factory=list)

    def translated(self, text: str) -> str:
        key = _plain(text)
        # Numbers and bare placeholders are the same in every language.
        has_words = any(character.isalpha() for part in key.split("}") for character in part.partition("{")[0])
        if self.is_translation and has_words and key not in self.texts and key not in self.untranslated:
            self.untranslated.append(key)
        return self.texts.get(key, text)


def english() -> Words:
    return _filled(YamlFile(SHIPPED / "en.yaml").load(_WordsFile).words)


def words_path(study: Study, language: str) -> Path:
    return study.folder / "words" / f"{language.lower()}.yaml"


def load_wording(study: Study, language: str, faults: FaultList) -> Wording:
    """The study's own file for a language stands in for the one that comes with affectrig."""
    own, is_usual = words_path(study, language), language.lower() == study.settings.language.lower()
    shipped = SHIPPED / f"{language.lower().replace('_', '-').partition('-')[0]}.yaml"
    path, known = own if own.exists() else shipped, english()
    read = YamlFile(path, language).load(_WordsFile) if path.exists() else _WordsFile()
    for key in study.settings.words.keys() - known.keys():
        faults.add(study.file.error(("words", key), f"there is no text called '{key}'.", suggest(key, known)))
    for key in read.words.keys() - known.keys():
        cause = f"there is no text called '{key}'."
        faults.add(YamlFile(path, language).error(("words", key), cause, suggest(key, known)))
    words = _filled(read.words) | (study.settings.words if is_usual else {})
    if missing := [key for key in known if key not in words]:
        cause = f"the language '{language}' lacks: {first_few(missing, 8)}."
        faults.add(UserError(cause, f"Write them under 'words' in this file, as in {SHIPPED / 'en.yaml'}.", file=own))
    return Wording(known | words, {_plain(key): text for key, text in _filled(read.texts).items()}, not is_usual)


def _filled(texts: dict[str, str | None]) -> dict[str, str]:
    return {key: text for key, text in texts.items() if text and text.strip()}


def _plain(text: str) -> str:
    return " ".join(text.split())
