"""Reads, decodes and writes whole files. Writing is atomic, so a crash never leaves half a file."""

import codecs
import errno
import glob
import gzip
import hashlib
import os
import re
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from affectrig.errors import UserError
from affectrig.io.copy_names import is_system_file
from affectrig.io.moving import delete, move, when_free

# The Windows code page of each language, which Excel and Notepad use when they do not save in Unicode.
_DEFAULT_CODE_PAGE = "cp1252"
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
# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def require_file(path: Path, limit_mb: float = float("inf")) -> None:
    if not path.is_file():
        remedy = "Remove the curly quotes." if set("“”") & set(str(path)) else "Check the path."
        raise UserError("there is no such file.", remedy, file=path)
    if path.stat().st_size > limit_mb * 1e6:
        raise UserError(f"the file is over the limit of {limit_mb:g} MB.", "Check that it is the right one.", file=path)


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError("this already exists, and is not an empty folder.", "Choose a new name.", file=folder)


def read_unpacked(path: Path, limit_mb: int) -> bytes:
    """Return a file's bytes. One that ends in .gz is unpacked, to no more than `limit_mb`."""
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    data = bytearray()
    try:
        with gzip.open(path) as file:
            while len(data) <= limit_mb * 1e6 and (piece := file.read(2**24)):
                data += piece
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"the file cannot be unpacked ({error}).", "Copy it again.", file=path) from None
    if len(data) > limit_mb * 1e6:
        raise UserError(f"unpacked, the file is over the limit of {limit_mb} MB.", "Unpack it, or split it.", file=path)
    return bytes(data)


def read_text(path: Path, language: str = "") -> str:
    return decode_file(path, path.read_bytes(), language)[0]


def decode_file(path: Path, data: bytes, language: str = "") -> tuple[str, str]:
    """Return the text and encoding of a file that people edit. The language defaults to that of its study."""
    language = language or _study_language(path)
    try:
        return decode(data, language, errors="strict")
    except UnicodeDecodeError as error:
        raise UserError(
            f"the text is neither Unicode nor in {_code_page(language)}, the code page for '{language or 'en'}'.",
            "Save it as UTF-8 (in Excel, 'CSV UTF-8'), or check 'language' in study.yaml.",
            file=path,
            line=data.count(b"\n", 0, error.start) + 1,
        ) from None


def decode(data: bytes, language: str = "", errors: str = "replace") -> tuple[str, str]:
    """Return the text and its encoding: the one that a byte order mark states, UTF-8, or the language's code page.

    Nothing is inferred from letter frequencies, which mislead in texts as short as a lab's tables.
    """
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)
    if not encoding and data[1:4:2] == b"\0\0" and all(data[0:4:2]):  # some Windows programs write no mark
        encoding = "utf-16-le"
    if not encoding:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8"), "utf-8"
        encoding = _code_page(language)
    return data.decode(encoding, errors), encoding


def _code_page(language: str) -> str:
    """Return the code page for a language code such as ja, pl or zh-TW."""
    parts = language.lower().replace("_", "-").split("-")
    return _CODE_PAGES.get("-".join(parts[:2])) or _CODE_PAGES.get(parts[0], _DEFAULT_CODE_PAGE)


def _study_language(path: Path) -> str:
    """Return the language of the study that contains a file, or an empty text if none is set.

    The setting is looked up in the bytes of study.yaml, because that file cannot be decoded without it.
    """
    for folder in path.absolute().parents:
        if (settings := folder / "study.yaml").is_file():
            data = settings.read_bytes().replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
            found = _LANGUAGE_SETTING.search(data)
            return found[1].decode() if found else ""
    return ""


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Write a file through a temporary one, so that it has either its old or its new contents after a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            sync_file(file.fileno())
        move(draft, path)
    except PermissionError as error:
        raise UserError(
            "the file cannot be written.",
            "Close any program that has it open, or remove its read-only mark.",
            file=path,
        ) from error
    finally:
        delete(draft)
    sync_folder(path.parent)


def make_folder(folder: Path) -> None:
    """Create a folder and its parents so that they survive a power cut."""
    if not folder.exists():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def remove_if_empty(folder: Path) -> None:
    """Remove a folder that holds nothing but system files."""
    if folder.is_dir() and all(path.is_file() and is_system_file(path) for path in folder.iterdir()):
        delete(folder)


def _fsync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        # A drive that offers no sync at all has lost nothing, and must not keep a session from starting.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise


def sync_file(descriptor: int) -> None:
    """Wait until an open file's data are on the disk."""
    _fsync(descriptor)
    if sys.platform == "darwin":  # there, fsync leaves the data in the drive's own cache
        import fcntl

        with suppress(OSError):  # network drives do not offer it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(folder: Path) -> None:
    """Wait until the names in a folder are on the disk."""
    if sys.platform != "win32":  # NTFS journals names by itself, and cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def drafted(folder: Path) -> Iterator[Path]:
    """Provide a hidden folder to fill, which is renamed to `folder` only if the block ends without an error."""
    draft = folder.with_name(f".{folder.name}")
    delete(draft)
    had_parent = folder.parent.exists()
    make_folder(draft)
    try:
        yield draft
        if folder.exists():
            when_free(folder.rmdir)  # only if it is empty
    except BaseException:
        with suppress(OSError):
            delete(draft)
            if not had_parent:
                folder.parent.rmdir()
        raise
    try:
        move(draft, folder)
    except PermissionError:
        cause = f"it is complete, but is still called {draft.name}, because another program has a file in it open."
        raise UserError(cause, "Close that program, and rename the folder.", file=folder) from None
    sync_folder(folder.parent)


def copy_checked(files: Iterable[Path], folder: Path) -> None:
    """Copy files into a folder, and verify each copy by its checksum."""
    make_folder(folder)
    for path in files:
        with path.open("rb") as source, (folder / path.name).open("wb") as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            sync_file(copy.fileno())
        if sha256(path) != sha256(folder / path.name):
            raise UserError("its copy differs from it.", "Check the drive, and try again.", file=path)
    sync_folder(folder)


def unused_path(first: Path) -> Path:
    """Return `first` if it is free, or else the first free numbered name: streams-2.xdf, streams-3.xdf and so on."""
    path, number = first, 1
    while path.exists():
        number += 1
        path = first.with_stem(f"{first.stem}-{number}")
    return path


def in_written_order(paths: Iterable[Path]) -> list[Path]:
    """Sort files that `unused_path` named, oldest first."""
    return sorted(paths, key=lambda path: (len(path.name), path.name))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def relative_path(path: Path, folder: Path) -> str:
    """Return a path relative to a folder, with forward slashes. It stays absolute if it is on another drive."""
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def typed_path(folder: Path, text: str) -> Path:
    """Return a path that a person typed, which counts from a folder and may have Windows's backslashes."""
    return folder / text.replace("\\", "/")


def sibling(path: Path, suffix: str) -> Path | None:
    """Find the file with the same stem and this suffix, ignoring case."""
    wanted = (path.stem + suffix).lower()
    return next((other for other in sorted(path.parent.iterdir()) if other.name.lower() == wanted), None)


def files_matching(pattern: Path) -> list[Path]:
    """Expand * and ? in a path, unless that file exists."""
    if pattern.exists() or not set("*?") & set(str(pattern)):
        return [pattern]
    if not (names := sorted(glob.glob(str(pattern.expanduser()).replace("[", "[[]")))):  # noqa: PTH207
        raise UserError(f"no file matches {pattern}.", "Check the folder and the pattern.")
    return list(map(Path, names))
