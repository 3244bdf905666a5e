"""Reading and writing whole files, so that a crash never leaves half of one."""

import codecs
import hashlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from affectrig.errors import UserError
from affectrig.io.code_pages import code_page, study_language
from affectrig.io.copy_names import is_system_file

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


def read_text(path: Path, language: str = "") -> str:
    return decode_file(path, path.read_bytes(), language)[0]


def decode_file(path: Path, data: bytes, language: str = "") -> tuple[str, str]:
    """The text and encoding of a file that people edit. The language is by default that of the study it lies in."""
    language = language or study_language(path)
    try:
        return decode(data, language, errors="strict")
    except UnicodeDecodeError as error:
        raise UserError(
            f"the text is neither Unicode nor in {code_page(language)}, the code page for '{language or 'en'}'.",
            "Save it as UTF-8 (in Excel, 'CSV UTF-8'), or check 'language' in study.yaml.",
            file=path,
            line=data.count(b"\n", 0, error.start) + 1,
        ) from None


def decode(data: bytes, language: str = "", errors: str = "replace") -> tuple[str, str]:
    """The text and its encoding: the one that a byte order mark states, or UTF-8, or the language's code page.

    Nothing is inferred from letter frequencies, which mislead in texts as short as a lab's tables.
    """
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)
    if not encoding and data[1:4:2] == b"\0\0" and all(data[0:4:2]):  # some Windows programs write no mark
        encoding = "utf-16-le"
    if not encoding:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8"), "utf-8"
        encoding = code_page(language)
    return data.decode(encoding, errors), encoding


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            sync_file(file.fileno())
        draft.replace(path)
    except PermissionError as error:
        raise UserError(
            "the file cannot be written.", "Close any program that has it open, and try again.", file=path
        ) from error
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def make_folder(folder: Path) -> None:
    """Create a folder and its parents so that they outlast a power cut."""
    if not folder.exists():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def remove_if_empty(folder: Path) -> None:
    """Remove a folder that holds nothing but system files."""
    if folder.is_dir() and all(path.is_file() and is_system_file(path) for path in folder.iterdir()):
        shutil.rmtree(folder)


def sync_file(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # there, fsync leaves the data in the drive's own cache
        import fcntl

        with suppress(OSError):  # network drives do not offer it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":  # NTFS journals names by itself, and cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def drafted(folder: Path) -> Iterator[Path]:
    """A hidden folder to fill, which takes the given one's place only once it is whole."""
    draft = folder.with_name(f".{folder.name}")
    shutil.rmtree(draft, ignore_errors=True)
    had_parent = folder.parent.exists()
    make_folder(draft)
    try:
        yield draft
        if folder.exists():
            folder.rmdir()  # only if it is empty
        draft.rename(folder)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        if not had_parent and not any(folder.parent.iterdir()):
            folder.parent.rmdir()
        raise
    sync_folder(folder.parent)


def copy_checked(files: Iterable[Path], folder: Path) -> None:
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
    """streams.xdf if it is free, or else streams-2.xdf, streams-3.xdf …"""
    path, number = first, 1
    while path.exists():
        number += 1
        path = first.with_stem(f"{first.stem}-{number}")
    return path


def in_written_order(paths: Iterable[Path]) -> list[Path]:
    """Of files that `unused_path` named."""
    return sorted(paths, key=lambda path: (len(path.name), path.name))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def relative_path(path: Path, folder: Path) -> str:
    """The way from a folder to a path, with forward slashes; absolute when on another drive."""
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
