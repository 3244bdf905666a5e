"""Mistakes that a user can mend, told without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class UserError(Exception):
    """Names the file, the line, the cause and the remedy."""

    def __init__(self, cause: str, remedy: str = "", *, file: Path | None = None, line: int | None = None):
        place = f"{file}, line {line}: " if file and line else f"{file}: " if file else ""
        super().__init__(f"{place}{cause} {remedy}".strip())


class Faults(UserError):
    """Several mistakes, so that they can be mended in one go."""

    def __init__(self, messages: list[str]):
        self.messages = messages
        listed = "\n".join(f"  - {message}" for message in messages)
        super().__init__(messages[0] if len(messages) == 1 else f"{len(messages)} faults:\n{listed}")


class FaultList:
    """Gathers mistakes, to raise them together."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, error: UserError) -> None:
        for message in error.messages if isinstance(error, Faults) else [str(error)]:
            if message not in self.messages:
                self.messages.append(message)

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.add(error)

    def raise_any(self) -> None:
        if self.messages:
            raise Faults(self.messages)


def suggest(word: object, allowed: Iterable[str]) -> str:
    """A remedy for a misspelt word: the nearest allowed one, or all of them."""
    options = {option.lower(): option for option in allowed}
    if near := get_close_matches(str(word).lower(), options, n=1):
        return f"Did you mean '{options[near[0]]}'?"
    return f"Use one of: {', '.join(options.values())}." if options else ""
