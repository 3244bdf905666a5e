"""A running `affectrig run`, watched from outside through its journal."""

import json
import os
import re
import signal
import subprocess
import threading
from contextlib import suppress

import psutil

from affectrig_hardware import lsl
from tests.lab import wait_until
from tests.lab.studies import COMMAND

NO_SOUND = {"PULSE_SERVER": "unix:/nonexistent"}


class RunningSession:
    def __init__(self, study, screen, *options, participant="01", sound=None, terminal=False, prefix=(), visit=1):
        self.screen = screen
        self.folder = study.folder / "sessions" / f"sub-{participant}" / f"ses-{visit}"
        self.output = ""
        self.run_folder = None
        self._earlier = set(self.folder.glob("runs/*"))
        self._entries, self._read = [], 0
        self._terminal, theirs = os.openpty() if terminal else os.pipe()
        environment = {"DISPLAY": screen.display, "TERM": "xterm", "COLUMNS": "200", "LC_ALL": "C.UTF-8"}
        self.process = subprocess.Popen(
            [*prefix, *COMMAND, "run", study.folder, "-p", participant, *options],
            stdin=theirs if terminal else subprocess.DEVNULL,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | environment | (sound.environment if sound else NO_SOUND),
            start_new_session=True,
        )
        os.close(theirs)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def journal(self, kind=None, **fields):
        """The entries of this kind whose fields begin with these values."""
        self.run_folder = self.run_folder or next(iter(set(self.folder.glob("runs/[!.]*")) - self._earlier), None)
        with suppress(FileNotFoundError, TypeError), (self.run_folder / "journal.jsonl").open("rb") as file:
            file.seek(self._read)
            for line in file.read().split(b"\n")[:-1]:
                self._entries.append(json.loads(line))
                self._read += len(line) + 1
        return [
            entry
            for entry in self._entries
            if kind in (None, entry["type"]) and all(str(entry.get(k)).startswith(str(v)) for k, v in fields.items())
        ]

    def wait_for(self, kind, count=1, seconds=90, **fields):
        def found():
            alive = self.process.poll() is None
            entries = self.journal(kind, **fields)
            assert alive or len(entries) >= count, f"it ended before {kind} {fields}:\n{self.output}"
            return entries[count - 1 :]

        return wait_until(found, seconds, lambda: f"{kind} {fields}:\n{self.output}")[0]

    def event(self, value, count=1):
        return self.wait_for("event", count, value=value)

    def says(self, text, count=1):
        wait_until(lambda: self.output.count(text) >= count, what=lambda: f"'{text}' in:\n{self.output}")

    def console(self):
        """The address of the operator's console, once the session has printed it."""
        return wait_until(lambda: re.search(r"http://\S+=[\w-]{24}", self.output), what=lambda: self.output)[0]

    def type(self, keys):
        os.write(self._terminal, keys.encode())

    def answer(self, value, *xdotool, count=1):
        """Once that screen shows, give xdotool these arguments."""
        shown = self.event(value, count)
        self.screen.xdotool("sleep", 0.15, *xdotool)
        return shown

    def press_space_until(self, condition, poll=0.02):
        """A single press may come before the window takes keys."""
        wait_until(lambda: self.screen.xdotool("sleep", 0.15, "key", "space") or condition(), poll=poll)

    def leave_instructions(self, count=1):
        """Waits for the `count`th screen of instructions, and presses the space bar until another event follows."""
        shown = self.event("instructions_on", count)["time"]
        self.press_space_until(lambda: self.journal("event")[-1]["time"] > shown, poll=0.3)

    def pid(self, name):
        return [entry["pid"] for entry in self.journal("process") if entry["name"] == name][-1]

    def published(self, process, name):
        """The LSL streams of this name that this process publishes, and not a test that runs beside it."""
        ports = {str(connection.laddr.port) for connection in psutil.Process(self.pid(process)).net_connections("tcp")}
        named = lsl.matching_streams(lsl.find_streams(), {"name": name})
        return [stream for stream in named if re.search(r"<v4data_port>(\d+)", stream.as_xml())[1] in ports]

    def living(self):
        """Every process that the session started and that still runs."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, ProcessLookupError):
                if os.getsid(process.pid) == self.process.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def kill_all(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def finish(self, code=0, seconds=200):
        """Waits for the end, checks that it was clean, and returns what was printed."""
        wait_until(lambda: self.process.poll() is not None, seconds, lambda: f"the end:\n{self.output}")
        wait_until(lambda: not self.living(), 5, lambda: f"these to end: {self.living()}")
        self._listener.join()
        assert "Traceback" not in self.output and "Warning" not in self.output, self.output
        assert code is None or self.process.returncode == code, self.output
        return self.output

    def _listen(self):
        received = b""
        with suppress(OSError):
            while block := os.read(self._terminal, 65536):
                received += block
                self.output = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", received.decode(errors="replace"))
        os.close(self._terminal)
