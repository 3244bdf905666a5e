"""A PulseAudio server of our own, with a null sink for a speaker."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from tests.lab import wait_until


class SoundServer:
    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="affectrig-sound-"))  # a socket's path must be short
        socket = self._folder / "socket"
        self.environment = {"PULSE_SERVER": f"unix:{socket}"}
        modules = [
            "module-null-sink sink_name=speaker rate=48000 norewinds=1",
            f"module-native-protocol-unix auth-anonymous=1 auth-cookie-enabled=0 socket={socket}",
        ]
        options = ["-n", "--daemonize=no", "--exit-idle-time=-1", "--disable-shm", "--use-pid-file=no"]
        folders = dict.fromkeys(("HOME", "PULSE_RUNTIME_PATH", "PULSE_STATE_PATH"), str(self._folder))
        self._process = subprocess.Popen(
            ["pulseaudio", *options, *(f"--load={module}" for module in modules)],
            env=os.environ | folders,
            stderr=subprocess.DEVNULL,
        )
        wait_until(socket.exists, what="the sound server")

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def close(self):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)
