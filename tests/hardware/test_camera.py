"""The camera's process, with made-up webcams behind OpenCV and the system's list of cameras."""

import sys
import threading
import time
from contextlib import contextmanager
from multiprocessing import Pipe
from queue import SimpleQueue
from types import SimpleNamespace

import av
import cv2
import cv2_enumerate_cameras
import numpy as np
import pytest

from affectrig.config.rig_file import Device, Rig
from affectrig_experiment.supervision import process_manager
from affectrig_hardware import lsl
from affectrig_hardware.messages import Begin, Chunk, DeviceIdentity, Report
from affectrig_hardware.processes import Exited, Link, Stop
from affectrig_hardware.sources import camera, discovery, webcams
from affectrig_hardware.sources.webcams import frames
from tests.lab import wait_until

WEBCAM = Device(kind="face", webcam=0)
# They are of one make, as a lab's cameras often are. Each shows an even grey.
PARTICIPANT, OPERATOR = (
    SimpleNamespace(name="C920", path=f"usb#vid_046d&pid_082d#{grey}", vid=1133, pid=2093, grey=grey)
    for grey in (200, 40)
)


@pytest.mark.parametrize(("backend", "grab", "retrieve"), [("DSHOW", 0, 33), ("V4L2", 13, 20), ("AVFOUNDATION", 30, 3)])
def test_a_frame_is_stamped_when_it_arrives(monkeypatch, backend, grab, retrieve):
    """`grab` and `retrieve` are the milliseconds that each call takes."""
    clock = SimpleNamespace(ms=0)

    def taking(ms, result):
        def call():
            clock.ms += ms
            return result

        return call

    capture = SimpleNamespace(isOpened=lambda: True, getBackendName=lambda: backend, set=lambda *_: True, release=list)
    capture.grab, capture.retrieve = taking(grab, True), taking(retrieve, (True, "picture"))
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    monkeypatch.setattr(lsl, "now", lambda: clock.ms / 1000)
    stream, first = frames(WEBCAM, None), 33 if backend == "DSHOW" else grab
    assert [next(stream)[0] * 1000 for _ in range(3)] == pytest.approx([first, first + 33, first + 66])
    capture.retrieve = taking(1000, (False, None))
    assert not list(stream), "a camera that stops is let go, though grab() still succeeds"


@pytest.fixture
def attached(monkeypatch):
    """The cameras that are plugged in. As on Windows, their numbers are their places in this list."""
    cameras = [PARTICIPANT, OPERATOR]

    def capture(number, backend):
        device = cameras[number] if number < len(cameras) else None

        def retrieve():
            time.sleep(0.02)
            return (True, np.full((48, 64, 3), device.grey, np.uint8)) if device in cameras else (False, None)

        return SimpleNamespace(
            isOpened=lambda: bool(device),
            getBackendName=lambda: "DSHOW",
            set=lambda *_: True,
            grab=lambda: device in cameras,
            retrieve=retrieve,
            read=retrieve,
            release=list,
        )

    def listed(backend):
        return [SimpleNamespace(index=number, **vars(device)) for number, device in enumerate(cameras)]

    monkeypatch.setattr(cv2, "VideoCapture", capture)
    monkeypatch.setattr(cv2_enumerate_cameras, "enumerate_cameras", listed)
    return cameras


@contextmanager
def filming(folder, begin):
    """Yields a function that waits for the next message of a kind from the camera's process."""
    ours, theirs = Pipe()
    link = Link(theirs)
    link._closed = list  # a real link ends its process when the pipe is closed
    thread = threading.Thread(target=camera.serve, args=(link, "camera", WEBCAM, folder, folder / "camera.mkv", "id"))
    thread.start()
    ours.send(begin)

    def next_message(kind, condition=lambda message: True):
        def read():
            message = ours.recv() if ours.poll(0.1) else None
            return message if isinstance(message, kind) and condition(message) else None

        return wait_until(read, poll=0)

    try:
        yield next_message
    finally:
        ours.send(Stop())
        thread.join()


def greys(folder):
    """The mean grey level of each video's first frame."""
    found = []
    for path in folder.glob("*.mkv"):
        with av.open(str(path)) as video:
            found.append(next(video.decode(video=0)).to_ndarray(format="rgb24").mean())
    return found


def test_only_the_same_camera_is_taken_again_whatever_its_number(tmp_path, attached):
    with filming(tmp_path, Begin()) as next_message:
        identity = next_message(DeviceIdentity)
        next_message(Chunk)
        attached.remove(PARTICIPANT)
        next_message(Report, lambda report: "no other is taken" in report.problems.get("camera", ""))
        attached.append(PARTICIPANT)
        next_message(Chunk)
    attached.remove(PARTICIPANT)
    with filming(tmp_path, Begin(device=identity)) as next_message:  # its spare takes over
        next_message(Report, lambda report: "'C920'" in report.problems.get("camera", ""))
        attached.append(PARTICIPANT)
        next_message(Chunk)
    assert greys(tmp_path) == pytest.approx([PARTICIPANT.grey] * 3, abs=8)


def test_a_camera_that_the_system_does_not_list_is_recorded_but_not_taken_again(tmp_path, attached, monkeypatch):
    monkeypatch.setattr(cv2_enumerate_cameras, "enumerate_cameras", lambda backend: [])
    with filming(tmp_path, Begin()) as next_message:
        next_message(Chunk)
        attached.remove(PARTICIPANT)
        for _ in range(2):
            next_message(Report, lambda report: "cannot tell it from" in report.problems.get("camera", ""))
    assert greys(tmp_path) == pytest.approx([PARTICIPANT.grey], abs=8)


def test_a_process_that_takes_over_is_told_which_camera_it_was(tmp_path, monkeypatch):
    started = []

    class Child:
        pid = heard_at = 1

        def __init__(self, name, *_):
            self.name, self.received, self.kill = name, [], list
            self.send = self.received.append
            started.append(self)

    monkeypatch.setattr(process_manager, "Child", Child)
    job = SimpleNamespace(rig=Rig(format=1, devices={"camera": WEBCAM}), rig_folder=tmp_path, live=None, calibration=())
    run = SimpleNamespace(info=SimpleNamespace(session_uuid="id"), folder=tmp_path)
    processes, identity = (
        process_manager.ProcessManager(job, run, SimpleQueue(), lambda *_, **__: None),
        DeviceIdentity("C920", "usb"),
    )
    assert not processes.problems()  # those that have yet to start have not stopped
    processes.maintain(watching=False)
    first, spare = (child for child in started if child.name == "camera video")
    processes.handle(first, identity)
    processes.handle(first, Exited())
    assert [message.device for message in spare.received] == [identity]
    processes.handle(spare, Exited())
    assert "has stopped" in processes.problems()["camera video"]


@pytest.mark.skipif(sys.platform == "win32", reason="it makes symbolic links")
def test_on_linux_a_camera_is_known_by_its_socket_and_not_by_its_device_file(tmp_path, monkeypatch):
    def plug_in(**sockets):
        folder = tmp_path / "-".join(sockets.values())
        for name, socket in sockets.items():
            (tmp_path / "usb" / socket).mkdir(parents=True, exist_ok=True)
            (folder / name).mkdir(parents=True)
            (folder / name / "device").symlink_to(tmp_path / "usb" / socket)
            (folder / name / "index").write_text("0\n")
        listed = [SimpleNamespace(index=int(n[-1]), name="C920", path=f"/dev/{n}", vid=1, pid=2) for n in sockets]
        monkeypatch.setattr(webcams, "LINUX_CAMERAS", folder)
        monkeypatch.setattr(cv2_enumerate_cameras, "enumerate_cameras", lambda backend: listed)

    plug_in(video0="front")
    ours = webcams.attached_cameras()[0]
    plug_in(video0="back")
    assert webcams.current_number(ours, 0) is None
    plug_in(video0="back", video2="front")
    assert webcams.current_number(ours, 0) == 2


def test_the_list_of_cameras_has_their_names(attached):
    assert discovery._cameras() == ["webcam: 0   C920, 64 × 48", "webcam: 1   C920, 64 × 48"]
