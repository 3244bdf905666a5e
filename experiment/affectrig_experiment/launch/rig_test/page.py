"""Writes the rig test's page. It names no person, computer or folder, so it can be sent to whoever helps."""

import re
import socket
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment

from affectrig.checks.rig_findings import Finding
from affectrig.io.files import write_atomically
from affectrig.phrases import counted
from affectrig.session import software_versions

_ORDER = ("failed", "not tested", "passed")


def summary(findings: list[Finding]) -> str:
    counts = {status: sum(finding.status == status for finding in findings) for status in _ORDER}
    return f"{counted(counts['failed'], 'check')} failed, {counts['passed']} passed, {counts['not tested']} not tested."


def write_page(path: Path, findings: list[Finding], hosts: Iterable[str]) -> None:
    """`hosts` are the names of other computers, which error messages may hold."""
    private = sorted(filter(None, {socket.gethostname(), *hosts}), key=len, reverse=True)

    def without_names(text: str) -> str:
        # A port keeps its path, and any other file only its name.
        text = re.sub(r"(?:\b[A-Za-z]:\\|\\\\(?!\.)|(?<![\w/])/(?!dev/))(?:[^\\/\n:']+[\\/])+", "", text)
        return re.sub(rf"\b({'|'.join(map(re.escape, private))})\b", "a PC", text)

    parts: dict[str, list[Finding]] = {}
    for finding in sorted(findings, key=lambda finding: _ORDER.index(finding.status)):
        shown = finding._replace(text=without_names(finding.text), remedy=without_names(finding.remedy))
        parts.setdefault(without_names(finding.part), []).append(shown)
    template = Environment(autoescape=True).from_string(Path(__file__).with_name("page.jinja").read_text("utf-8"))
    about = {"date": datetime.now(UTC).date(), "versions": software_versions(), "summary": summary(findings)}
    write_atomically(path, template.render(parts=parts, **about).encode())
