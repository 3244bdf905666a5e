"""Loads the texts of the participant's screen in their language."""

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
    """The texts of one study in one language."""

    words: Words
    """affectrig's built-in texts, by their keys in words/en.yaml."""
    texts: dict[str, str] = field(default_factory=dict)
    """The translations of the study's texts, by their wording in study.yaml."""
    is_translation: bool = False
    untranslated: list[str] = field(default_factory=list)

    def translated(self, text: str) -> str:
        """Return the translation of a text. A text that has none is returned as it is, and noted in `untranslated`."""
        key = _single_spaced(text)
        # Numbers and bare placeholders are the same in every language.
        has_words = any(character.isalpha() for part in key.split("}") for character in part.partition("{")[0])
        if self.is_translation and has_words and key not in self.texts and key not in self.untranslated:
            self.untranslated.append(key)
        return self.texts.get(key, text)


def english() -> Words:
    return _without_blanks(YamlFile(SHIPPED / "en.yaml").load(_WordsFile).words)


def words_path(study: Study, language: str) -> Path:
    return study.folder / "words" / f"{language.lower()}.yaml"


def load_wording(study: Study, language: str, faults: FaultList) -> Wording:
    """Load a language from the study's words/ folder, or else from the files that come with affectrig."""
    study_path, is_study_language = words_path(study, language), language.lower() == study.settings.language.lower()
    shipped = SHIPPED / f"{language.lower().replace('_', '-').partition('-')[0]}.yaml"
    path, english_words = study_path if study_path.exists() else shipped, english()
    contents = YamlFile(path, language).load(_WordsFile) if path.exists() else _WordsFile()
    for key in study.settings.words.keys() - english_words.keys():
        faults.add(study.file.error(("words", key), f"there is no text called '{key}'.", suggest(key, english_words)))
    for key in contents.words.keys() - english_words.keys():
        cause = f"there is no text called '{key}'."
        faults.add(YamlFile(path, language).error(("words", key), cause, suggest(key, english_words)))
    words = _without_blanks(contents.words) | (study.settings.words if is_study_language else {})
    if missing := [key for key in english_words if key not in words]:
        cause = f"the language '{language}' lacks: {first_few(missing, 8)}."
        faults.add(
            UserError(cause, f"Write them under 'words' in this file, as in {SHIPPED / 'en.yaml'}.", file=study_path)
        )
    return Wording(
        english_words | words,
        {_single_spaced(key): text for key, text in _without_blanks(contents.texts).items()},
        not is_study_language,
    )


def _without_blanks(texts: dict[str, str | None]) -> dict[str, str]:
    return {key: text for key, text in texts.items() if text and text.strip()}


def _single_spaced(text: str) -> str:
    return " ".join(text.split())
