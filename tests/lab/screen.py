"""A virtual screen whose pixels another process can read, with a keyboard and a mouse."""

import os
import struct
import subprocess
from pathlib import Path

import numpy as np


def map_pixels(folder, index=0):
    """The live screen, as rows × columns × RGB."""
    path = Path(folder) / f"Xvfb_screen{index}"
    with path.open("rb") as file:
        header = struct.unpack(">25I", file.read(100))
    size, width, height, colours = header[0], header[4], header[5], header[19]
    return np.memmap(path, np.uint8, "r", size + 12 * colours, (height, width, 4))[:, :, 2::-1]


class VirtualScreen:
    def __init__(self, folder, size=(800, 600), second=None):
        self.folder, self.size = Path(folder), size
        self.folder.mkdir(parents=True, exist_ok=True)
        reader, writer = os.pipe()
        command = f"Xvfb -displayfd {writer} -screen 0 {size[0]}x{size[1]}x24 -nolisten tcp -noreset -fbdir".split()
        more = ["-screen", "1", f"{second[0]}x{second[1]}x24"] if second else []
        self._process = subprocess.Popen([*command, folder, *more], pass_fds=[writer], stderr=subprocess.DEVNULL)
        os.close(writer)
        with os.fdopen(reader) as announced:
            self.display = f":{int(announced.readline())}"
        self.pixels = map_pixels(folder)

    def picture(self):
        return np.array(self.pixels)

    def xdotool(self, *arguments):
        environment = os.environ | {"DISPLAY": self.display, "LC_ALL": "C.UTF-8"}
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout

    def press(self, *keys):
        self.xdotool("key", *keys)

    def click(self, x, y):
        self.xdotool("mousemove", round(x), round(y), "click", 1)

    def close_window(self):
        """What a window manager sends when the close button is clicked."""
        from Xlib import X, display, protocol

        connection = display.Display(self.display)
        protocols, delete = connection.intern_atom("WM_PROTOCOLS"), connection.intern_atom("WM_DELETE_WINDOW")
        for window in connection.screen().root.query_tree().children:
            data = (32, [delete, X.CurrentTime, 0, 0, 0])
            window.send_event(protocol.event.ClientMessage(window=window, client_type=protocols, data=data))
        connection.sync()
        connection.close()

    def close(self):
        self._process.terminate()
        self._process.wait()
