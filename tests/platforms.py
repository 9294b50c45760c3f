"""Marks for tests of what only some systems have."""

import shutil
import sys

import pytest

WINDOWS = sys.platform == "win32"
needs_unix = pytest.mark.skipif(WINDOWS, reason="uses Unix's forks, signals, links, owners or devices")
needs_compiler = pytest.mark.skipif(WINDOWS or not shutil.which("c++"), reason="compiles a program with c++")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc, /dev/full or access lists")
