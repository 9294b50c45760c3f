"""Every writer, on every kind of destination, and the names in errors of reading and writing."""

import errno
import gzip
import io
import os
import stat
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import pytest
from platforms import WINDOWS, needs_linux, needs_unix
from samples import table

import fastconvex as fc
from fastconvex.cli import main

X, Y = table(400, 3)
COMMAND = [sys.executable, "-m", "fastconvex"]
NOBODY = 65534
needs_root = pytest.mark.skipif(WINDOWS or os.geteuid() != 0, reason="acts as two users")


@pytest.fixture(autouse=True)
def in_a_folder_that_anyone_can_reach():
    with tempfile.TemporaryDirectory(dir=None if WINDOWS else "/tmp") as folder, chdir(folder):
        os.chmod(folder, 0o777)
        np.savez("rows.npz", X=X, y=Y)
        fc.save(fc.LogisticRegression().fit(X, Y), "model")
        yield


@contextmanager
def unprivileged():
    """Root may write to anything."""
    user, group = os.geteuid(), os.getegid()
    os.setegid(group if user else NOBODY)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        os.setegid(group)


@contextmanager
def room_for(size):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def predict(path):
    assert main(["predict", "model", "rows.npz", "-o", str(path)]) == 0


def save(path):
    fc.save(fc.load("model"), path)


def write_svmlight(path):
    fc.write_svmlight(X, Y, path)


def is_whole(write, content):
    if write is save:
        Path("copy").write_bytes(content)
        return (fc.load("copy").coef_ == fc.load("model").coef_).all()
    return content.count(b"\n") == len(Y) + (write is predict)


every_writer = pytest.mark.parametrize("write", [save, write_svmlight, predict])
library_writers = pytest.mark.parametrize("write", [save, write_svmlight])


@needs_unix
@every_writer
@pytest.mark.parametrize("mode", ["ab", "r+b"], ids=[">>", "(a; b) >"])
@pytest.mark.parametrize(
    "name",
    [
        "/dev/fd/{}",
        "link",
        pytest.param("/proc/self/fd/{}", marks=needs_linux),
        pytest.param("/proc/thread-self/fd/{}", marks=needs_linux),
    ],
)
def test_an_open_file_is_written_where_it_stands(write, mode, name):
    Path("log").write_bytes(b"before")
    with open("log", mode, buffering=0) as log:
        log.seek(0, io.SEEK_END)
        os.symlink("/dev/fd", "descriptors")
        os.symlink(f"descriptors/{log.fileno()}", "link")
        write(name.format(log.fileno()))
        log.write(b"after")
    content = Path("log").read_bytes()
    assert (content[:6], content[-5:]) == (b"before", b"after")
    assert is_whole(write, content[6:-5])


@needs_linux
@every_writer
def test_another_process_keeps_its_log(write):
    Path("log").write_bytes(b"before")
    with open("log", "ab") as log, subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log) as other:
        write(f"/proc/{other.pid}/fd/1")
    assert is_whole(write, Path("log").read_bytes().split(b"before")[1])


@needs_unix
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_predictions_are_added_to_a_log(stream):
    Path("log").write_text("yesterday\n")
    with open("log", "a") as log:
        subprocess.check_call(
            [*COMMAND, "predict", "model", "rows.npz", "-o", f"/dev/{stream}"], **{stream: log}
        )
    assert Path("log").read_text().split() == [
        "yesterday",
        "prediction",
        *map(str, fc.load("model").predict(X)),
    ]


@needs_unix
def test_the_report_stays_out_of_a_model_on_stdout():
    ended = subprocess.run(
        [*COMMAND, "train", "rows.npz", "-o", "/dev/stdout"], capture_output=True, check=True
    )
    assert b"proved gap" in ended.stderr
    assert b"proved gap" not in ended.stdout
    assert is_whole(save, ended.stdout)


@needs_unix
def test_a_file_that_is_open_for_reading_is_kept():
    before = Path("rows.npz").read_bytes()
    with open("rows.npz") as file, pytest.raises(OSError, match=f"/dev/fd/{file.fileno()}"):
        save(f"/dev/fd/{file.fileno()}")
    assert Path("rows.npz").read_bytes() == before


@every_writer
def test_a_file_is_replaced_and_nothing_else_is_left(write):
    Path("out").write_text("old")
    before = set(os.listdir())
    write("out")
    write(os.devnull)
    assert set(os.listdir()) == before
    assert is_whole(write, Path("out").read_bytes())


@needs_unix
@every_writer
def test_a_named_pipe_and_the_null_device_stay_what_they_are(write):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path("pipe").read_bytes)
        write("pipe")
    assert is_whole(write, received.result())
    assert Path("pipe").is_fifo()
    write(os.devnull)
    assert Path(os.devnull).is_char_device()


@needs_unix
@every_writer
def test_a_symbolic_link_is_followed_and_a_hard_link_keeps_the_old_content(write):
    os.symlink("target", "link")
    write("link")
    Path("target").write_text("old")
    os.link("target", "backup")
    write("link")
    assert Path("link").is_symlink()
    assert is_whole(write, Path("target").read_bytes())
    assert Path("backup").read_text() == "old"


@needs_unix
@every_writer
def test_permissions_are_kept_and_a_new_file_follows_the_umask(write):
    Path("plain").touch()
    write("out")
    assert os.stat("out").st_mode == os.stat("plain").st_mode
    os.chmod("out", 0o640)
    write("out")
    assert stat.S_IMODE(os.stat("out").st_mode) == 0o640


@needs_root
def test_owner_and_group_are_kept_or_the_new_group_gains_nothing():
    write_svmlight("out")
    os.chown("out", NOBODY, 4321)
    os.chmod("out", 0o664)
    write_svmlight("out")
    assert (os.stat("out").st_uid, os.stat("out").st_gid) == (NOBODY, 4321)
    with unprivileged():
        write_svmlight("out")
    assert (os.stat("out").st_gid, stat.S_IMODE(os.stat("out").st_mode)) == (NOBODY, 0o644)


@needs_linux
def test_an_access_list_is_kept():
    """The mode shows its mask as the group's rights, so the mode alone would let the group in."""
    entries = [(1, 6, -1), (2, 6, 4321), (4, 0, -1), (16, 6, -1), (32, 0, -1)]  # tag, rights, user
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr("model", "system.posix_acl_access", access)
    except OSError:
        pytest.skip("this file system has no access lists")
    save("model")
    assert os.getxattr("model", "system.posix_acl_access") == access


@needs_unix
@library_writers
@pytest.mark.parametrize("name", ["kept", "link"])
def test_a_write_protected_file_is_kept(write, name):
    write("kept")
    os.symlink("kept", "link")
    os.chmod("kept", 0o444)
    before = os.stat("kept")
    with unprivileged(), pytest.raises(PermissionError, match=f"'{name}'"):
        write(name)
    assert os.path.samestat(os.stat("kept"), before)


@needs_unix
@pytest.mark.parametrize(
    ("output", "cause"),
    [("model", "write-protected"), ("locked/old", "read-only"), ("/dev/fd/987", "not open")],
)
def test_the_command_refuses_before_it_reads(capsys, output, cause):
    os.mkdir("locked")
    Path("locked/old").touch()
    for name, mode in ("locked/old", 0o666), ("locked", 0o555), ("model", 0o444):
        os.chmod(name, mode)
    assert main(["train", "rows.npz"]) == 0  # another user may be unable to import the command
    with unprivileged():
        assert main(["train", "absent", "-o", output]) == 1
    assert cause in capsys.readouterr().err


def test_a_compressed_file_does_not_record_a_temporary_name():
    write_svmlight("rows.svm.gz")
    content = Path("rows.svm.gz").read_bytes()
    assert b".part" not in content
    assert is_whole(write_svmlight, gzip.decompress(content))


@needs_unix
@library_writers
@pytest.mark.parametrize("name", ["out", "out.gz", "out.xz"])
@pytest.mark.parametrize("room", [0, 700])
def test_a_full_disk_is_named_and_leaves_the_old_file(write, name, room):
    Path(name).write_text("old")
    before = set(os.listdir())
    with pytest.raises(OSError) as caught, room_for(room):
        write(name)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, name)
    assert (Path(name).read_text(), set(os.listdir())) == ("old", before)


@library_writers
@pytest.mark.parametrize(
    "name",
    [
        "absent/out",
        "model/out",
        ".",
        pytest.param("loop", marks=needs_unix),
        pytest.param("/dev/full", marks=needs_linux),
    ],
)
def test_a_bad_destination_is_named_as_it_was_given(write, name):
    if name == "loop":
        os.symlink("loop", "loop")
    with pytest.raises(OSError) as caught:
        write(name)
    assert (caught.value.filename, caught.value.filename2) == (name, None)


@needs_linux
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("line", ["predict model rows.npz", "evaluate model rows.npz"])
def test_a_full_stdout_is_one_line_of_error(line, unbuffered):
    with open("/dev/full", "w") as full:
        ended = subprocess.run(
            [*COMMAND, *line.split()],
            stdout=full,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            check=False,
        )
    assert (ended.returncode, ended.stderr) == (
        1,
        b"fastconvex: error: standard output: No space left on device\n",
    )


@pytest.mark.parametrize("name", ["rows.npz", "rows.npy", "rows.svm", "rows.csv"])
def test_a_full_or_missing_cache_is_named_and_the_data_is_not_blamed(name):
    np.save("rows.npy", np.c_[X, Y])
    np.savetxt("rows.csv", np.c_[X, Y], delimiter=",")
    write_svmlight("rows.svm")
    with pytest.raises(FileNotFoundError, match="'cache'"):
        fc.stream(name, cache_dir="cache")
    os.mkdir("cache")
    with pytest.raises(OSError, match=r"too large: '.*cache"), room_for(2000):
        fc.stream(name, cache_dir="cache")


@needs_linux
@pytest.mark.parametrize("read", [fc.load, fc.read_table, fc.read_svmlight, fc.stream])
def test_a_failed_read_is_named(read):
    os.symlink("/proc/self/mem", "unreadable")  # it opens as a regular file, and has nothing at address 0
    with pytest.raises(OSError) as caught:
        read("unreadable")
    assert (caught.value.errno, caught.value.filename) == (errno.EIO, "unreadable")


@needs_unix
def test_a_model_in_a_pipe_is_not_called_damaged():
    with (
        subprocess.Popen(["cat", "model"], stdout=subprocess.PIPE) as cat,
        pytest.raises(ValueError, match="is a pipe"),
    ):
        fc.load(f"/dev/fd/{cat.stdout.fileno()}")
