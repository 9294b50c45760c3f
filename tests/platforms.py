"""Skips tests of what only some systems have."""

import shutil
import sys

import pytest

WINDOWS = sys.platform == "win32"
needs_unix = pytest.mark.skipif(WINDOWS, reason="uses Unix's forks, signals, links, owners or devices")
needs_compiler = pytest.mark.skipif(WINDOWS or not shutil.which("c++"), reason="compiles a program with c++")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc, /dev/full or access lists")


def import_skl2onnx():
    """skl2onnx can lag behind scikit-learn: its release 1.20 cannot be imported with scikit-learn 1.10."""
    return pytest.importorskip("skl2onnx", exc_type=ImportError)
