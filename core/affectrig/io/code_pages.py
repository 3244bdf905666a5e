"""The Windows code page of each language: what Excel and Notepad use when they do not save in Unicode."""

import re
from pathlib import Path

DEFAULT = "cp1252"
_LANGUAGES = {
    "cp874": "th",
    "cp932": "ja",
    "cp936": "zh",
    "cp949": "ko",
    "cp950": "zh-tw zh-hk zh-mo zh-hant",
    "cp1250": "bs cs hr hu pl ro sk sl sq sr-latn",
    "cp1251": "be bg kk mk ru sr uk",
    "cp1253": "el",
    "cp1254": "az tr",
    "cp1255": "he",
    "cp1256": "ar fa ur",
    "cp1257": "et lt lv",
    "cp1258": "vi",
}
_CODE_PAGES = {language: page for page, languages in _LANGUAGES.items() for language in languages.split()}
_LANGUAGE_SETTING = re.compile(rb"""^["']?language["']? *: *["']?([\w-]+)""", re.MULTILINE | re.IGNORECASE)


def code_page(language: str) -> str:
    """The code page for a language code such as ja, pl or zh-TW."""
    parts = language.lower().replace("_", "-").split("-")
    return _CODE_PAGES.get("-".join(parts[:2])) or _CODE_PAGES.get(parts[0], DEFAULT)


def study_language(path: Path) -> str:
    """The language of the study that a file lies in, or '' if it lies in none.

    The setting is looked up in the bytes of study.yaml, because that file cannot be decoded without it.
    """
    for folder in path.absolute().parents:
        if (settings := folder / "study.yaml").is_file():
            data = settings.read_bytes().replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
            found = _LANGUAGE_SETTING.search(data)
            return found[1].decode() if found else ""
    return ""
