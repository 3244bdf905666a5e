"""Errors that a user can correct. They are shown without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class UserError(Exception):
    """A mistake in a file, a setting or a command, which the user can correct.

    Its text gives the file, the line, the cause and the remedy, in that order.

    Parameters
    ----------
    cause : str
        What is wrong. It starts in lower case, since it may follow a file's name.
    remedy : str
        What to do about it, as a sentence.
    file : pathlib.Path | None
        The file or folder that holds the mistake.
    line : int | None
        The line in that file, counted from 1.
    """

    def __init__(self, cause: str, remedy: str = "", *, file: Path | None = None, line: int | None = None):
        place = f"{file}, line {line}: " if file and line else f"{file}: " if file else ""
        super().__init__(f"{place}{cause} {remedy}".strip())


class Faults(UserError):
    """Several mistakes in one error, so that the user can correct them all at once."""

    def __init__(self, messages: list[str]):
        self.messages = messages
        listed = "\n".join(f"  - {message}" for message in messages)
        super().__init__(messages[0] if len(messages) == 1 else f"{len(messages)} faults:\n{listed}")


class FaultList:
    """Collects mistakes, so that they can be raised together."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, error: UserError) -> None:
        for message in error.messages if isinstance(error, Faults) else [str(error)]:
            if message not in self.messages:
                self.messages.append(message)

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Collect a UserError from the enclosed code, and carry on after it."""
        try:
            yield
        except UserError as error:
            self.add(error)

    def raise_any(self) -> None:
        if self.messages:
            raise Faults(self.messages)


def suggest(word: object, allowed: Iterable[str]) -> str:
    """Return the remedy for a misspelt word: the closest allowed word, or else a list of them all."""
    options = {option.lower(): option for option in allowed}
    if near := get_close_matches(str(word).lower(), options, n=1):
        return f"Did you mean '{options[near[0]]}'?"
    return f"Use one of: {', '.join(options.values())}." if options else ""
