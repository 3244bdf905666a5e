"""Installs affectrig outside its checkout. The tests have no network, so its dependencies are those of this Python."""

import shutil
import subprocess
import sys
import sysconfig
import venv

from tests.lab import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def copy_source(folder):
    return shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "affectrig-demo*"))


def as_wheel(source):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", source.parent, source], check=True)
    return next(source.parent.glob("*.whl"))


def as_git_url(source):
    git = ["git", "-C", source, "-c", "user.name=lab", "-c", "user.email=lab@example.org", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "The source"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return f"git+{source.as_uri()}"


def install(requirement, folder):
    """Returns the folder of its programs."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    # Python does not follow the .pth files in there, so the checkout stays out of reach.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip = [folder / "bin" / "python", *PIP[1:]]
    subprocess.run([*pip, "install", *OFFLINE, "--ignore-installed", requirement], check=True)
    assert (packages / "affectrig_manifests" / "pictures.csv").is_file()
    return folder / "bin"
