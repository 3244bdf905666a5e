import os
import re
from contextlib import ExitStack

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from affectrig_hardware import lsl
from tests.lab import MODELS, require

os.environ["AFFECTRIG_MODELS"] = str(MODELS)
# The tests already share the cores, and each worker would load the libraries anew.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
matplotlib.use("agg")  # MNE's scalp maps would load Tk, on which Wine 8 can crash
lsl.configure()  # before any test can reach LSL: this machine only

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SLOW_FILES = re.compile(
    r"test_(alignment|cache_and_workers|classes|counts|dense_files|dynamics|effects|erp|extending|face\w*|measures|"
    r"pinned_tables|power|prediction|ratings|regulation_study|report|review|screening|simulate|standard_designs|voice|"
    r"worked_examples)"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        needs_lab = {"make_screen", "start", "sound", "amplifier"} & set(item.fixturenames)
        if needs_lab or SLOW_FILES.fullmatch(item.path.stem) or item.get_closest_marker("soak"):
            item.add_marker("slow")


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_screen(tmp_path, cleanup):
    require("Xvfb", "xdotool")
    from tests.lab.screen import VirtualScreen

    def make(size=(800, 600), second=None):
        screen = VirtualScreen(tmp_path / f"screen-{size[0]}", size, second)
        cleanup.callback(screen.close)
        return screen

    return make


@pytest.fixture
def screen(make_screen):
    return make_screen()


@pytest.fixture
def sound(cleanup):
    require("pulseaudio", "parec")
    from tests.lab.sound import SoundServer

    server = SoundServer()
    cleanup.callback(server.close)
    return server


@pytest.fixture
def port(tmp_path, cleanup):
    require()
    from tests.lab.port import Port

    opened = Port(tmp_path / "port")
    cleanup.callback(opened.unplug)
    return opened


@pytest.fixture
def amplifier(cleanup):
    require()
    from tests.lab.amplifier import Amplifier, unique

    def start(name=None, **options):
        started = Amplifier(name or unique("amp"), **options)
        cleanup.callback(started.close)
        return started

    return start


@pytest.fixture
def start(request, cleanup):
    """Starts `affectrig run`, on the test's screen unless it is given another."""
    require()
    from tests.lab.session import RunningSession

    def run(study, *options, screen=None, **settings):
        session = RunningSession(study, screen or request.getfixturevalue("screen"), *options, **settings)
        cleanup.callback(session.kill_all)
        return session

    return run
