import bz2
import gzip
import locale
import lzma
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from platforms import needs_compiler
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import fastconvex as fc
from fastconvex.io.readers import svmlight_reader


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **options):
        (tmp_path / "rows.svm").write_bytes(content)
        return fc.read_svmlight(tmp_path / "rows.svm", **options)

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        b"1 1:0.5 3:-2\n-1\n2 2:40\n",
        b"1 0:0.5 2:-2\n-1\n2 1:40",
        b"+1 3:-2 1:.5\r\n-1.0\r\n2e0 2:+4E1\r\n",
        b"1 1:0.5 3:-2\r-1\r2 2:40\r",
        b"\xef\xbb\xbf# r\xe9sum\xe9: 7:7\n\n 1\t1:0.5  3:-2 # 9:9\n \t\n-1#\n2 2:40#x\n\n",
        b"1 qid:18446744073709551615 1:0.5 3:-2\n-1 qid:2\n2 qid:2 2:40\n",
        b"1 1:0.25 3:-2 1:0.25\n-1 2:1e-999\n2 02:40.\n",
    ],
    ids=["plain", "zero-based", "crlf", "cr", "bom and comments", "qid", "repeats and underflow"],
)
def test_dialects(read, content):
    X, y = read(content)
    assert X.format == "csr"
    assert X.has_canonical_format
    assert_array_equal(X.toarray(), [[0.5, 0, -2], [0, 0, 0], [0, 40, 0]], strict=True)
    assert_array_equal(y, [1.0, -1, 2], strict=True)


@pytest.mark.parametrize("piece_bytes", [1, 300, 1 << 22])
def test_every_bit_agrees_with_scikit_learn(monkeypatch, tmp_path, piece_bytes):
    random, path = np.random.default_rng(0), str(tmp_path / "random.svm")
    X = sp.random(200, 50, density=0.2, format="csr", random_state=0)
    X.data = random.normal(size=X.nnz) * 10 ** random.uniform(-300, 300, X.nnz)
    dump_svmlight_file(X, random.normal(size=200), path, zero_based=False)
    monkeypatch.setattr(svmlight_reader, "PIECE_BYTES", piece_bytes)
    ours, theirs = fc.read_svmlight(path), load_svmlight_file(path)
    assert_array_equal(ours[0].toarray(), theirs[0].toarray())
    assert_array_equal(ours[1], theirs[1])


def test_numbers_do_not_follow_a_locale_with_a_decimal_comma(read, tmp_path):
    numerals = ["0.5", "1.5e-999", "4.9e-324", "9007199254740993.0000001", "0.1234567890123456789012345"]
    usual = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("this system has no German locale")
    try:
        X, y = read("".join(f"{numeral} 1:{numeral}\n" for numeral in numerals).encode())
        fc.write_svmlight(X, y, tmp_path / "written.svm")
    finally:
        locale.setlocale(locale.LC_NUMERIC, usual)
    labels = [line.split()[0] for line in (tmp_path / "written.svm").read_text().splitlines()]
    assert list(y) == list(map(float, numerals)) == list(map(float, labels))


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (b"yes 1:1", "label, found 'yes'"),
        (b"1,2 1:1", "label"),
        (b"nan 1:1", "label"),
        (b"1:1 2:1", "label"),
        (b"1 2", "index:value"),
        (b"1 a:2", "index:value"),
        (b"1 1.5:2", "index:value"),
        (b"1 -2:1", "an index from 0"),
        (b"1 -0:1", "an index from 0"),
        (b"1 qid:71:0.5", "index:value, found 'qid:71:0.5'"),
        (b"1 qid: 1:1", "index:value"),
        (b"++0 1:1", "label"),
        (b"\x0b9. 1:1", "label"),
        (b"1 2:0x1.25", "after the colon"),
        (b"1 99999999999999999999:1", "an index from 0"),
        (b"1 2:", "after the colon"),
        (b"1 2:0,5", "after the colon, found '2:0,5'"),
        (b"1 2:1e999", "after the colon"),
        (b"1 2:inf", "after the colon"),
        (b"1 2:+-1", "after the colon"),
        (b"1 2:1\x003:1", "after the colon"),
    ],
)
def test_the_first_fault_is_named_by_its_line(read, monkeypatch, line, expected, end):
    monkeypatch.setattr(svmlight_reader, "PIECE_BYTES", 10)
    with pytest.raises(ValueError, match=f"rows.svm, line 5: expected .*{expected}"):
        read(end.join([b"# top", b"1 1:1", b"", b"0 2:1", line, b"1 1:1", b"later fault"]))


@pytest.mark.parametrize("content", [b"", b"\n\n", b"# nothing\n"])
def test_a_file_without_rows(read, content):
    with pytest.raises(ValueError, match="no rows"):
        read(content)


def test_the_base_and_the_width_can_be_given(read):
    assert_array_equal(read(b"1 1:5", zero_based=True, n_features=3)[0].toarray(), [[0, 5, 0]])
    assert read(b"1 5000000000:1")[0].shape == (1, 5_000_000_000)
    with pytest.raises(ValueError, match="index 0"):
        read(b"1 0:5", zero_based=False)
    with pytest.raises(ValueError, match="4 columns"):
        read(b"1 4:5", n_features=3)


def test_random_bytes_are_read_or_refused(read):
    random, words = (
        np.random.default_rng(0),
        [b"1", b"2:3", b"7:.5", b" ", b" ", b" ", b"\n", b":", b"#", b"qid:", b"-", b"e"],
    )
    outcomes = []
    for _ in range(1500):
        try:
            X, y = read(b"1 " + b"".join(words[word] for word in random.integers(0, len(words), 5)))
            X.check_format()
            outcomes.append(X.shape[0] == len(y))
        except ValueError as error:
            assert "line" in str(error)
    assert len(outcomes) > 100
    assert all(outcomes)


@needs_compiler
def test_the_fuzzer_finds_no_misreading(tmp_path):
    """A short run. The fuzzer's first lines tell how to make a long one under AddressSanitizer."""
    tests, fuzzer = Path(__file__).parents[1], tmp_path / "fuzz"
    source = tests / "io" / "fuzz_svmlight.cpp"
    subprocess.check_call(["c++", "-std=c++17", "-I", tests.parent / "csrc", source, "-o", fuzzer])
    outcome = subprocess.run([fuzzer, "20000", "0"], capture_output=True, text=True, check=False)
    assert outcome.returncode == 0, outcome.stdout
    assert min(map(int, outcome.stdout.split()[::2])) > 5000  # both read and refused


def test_short_decimals_are_rounded_as_python_rounds_them(read):
    random = np.random.default_rng(0)
    digits = ["".join(map(str, random.integers(0, 10, random.integers(1, 24)))) for _ in range(5000)]
    digits += [str(2**53 + step) for step in range(-2, 4)] + [str(2**64 + 1), "0" * 30 + "1"]
    words = [f"{run[:point]}.{run[point:]}" for run in digits for point in [random.integers(len(run) + 1)]]
    words += [f"-{run}" for run in digits]
    assert read("\n".join(words).encode())[1].tolist() == list(map(float, words))


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files(read, module):
    content = module.compress(b"1 1:2\n") + module.compress(b"-1 2:3\n")
    assert read(content)[0].toarray().tolist() == [[2, 0], [0, 3]]
    with pytest.raises(ValueError, match=r"rows\.svm is damaged or cut short"):
        read(content[:-4])


def test_only_a_late_piece_needs_wide_indices(read, monkeypatch):
    monkeypatch.setattr(svmlight_reader, "PIECE_BYTES", 8)
    X, _ = read(b"1 1:2\n" * 5 + b"0 %d:3 2:4\n" % 2**62)
    assert (X.shape, X.indices.tolist()) == ((6, 2**62), [0] * 5 + [1, 2**62 - 1])


def test_repeats_whose_sum_overflows_are_refused(read):
    with pytest.raises(ValueError, match=r"line 4: .* repeated index 3"):
        read(b"# top\n1 1:1\n\n1 3:1e308 3:1e308\n")


@pytest.mark.parametrize("name", ["out.svm", "out.svm.gz", "out.bz2", "out.XZ"])
@pytest.mark.parametrize("layout", [np.asarray, sp.csc_array])
def test_what_is_written_reads_back_to_the_same_bits(tmp_path, layout, name):
    random = np.random.default_rng(0)
    X = random.integers(-1, 2, (50, 6)) * 10 ** random.uniform(-320, 300, (50, 6))
    y = random.normal(size=50)
    fc.write_svmlight(layout(X), y, tmp_path / name)
    readers = [fc.read_svmlight] + [load_svmlight_file] * (name != "out.XZ")
    for found, labels in (reader(tmp_path / name) for reader in readers):
        assert_array_equal(found.toarray(), X)
        assert_array_equal(labels, y)


def test_a_masked_cell_is_not_written(tmp_path):
    X = np.ma.masked_equal([[1, 2], [3, -99]], -99)
    with pytest.raises(ValueError, match="row 1, column 1"):
        fc.write_svmlight(X, [0, 1], tmp_path / "out")
    with pytest.raises(ValueError, match="y contains NaN or infinity at row 1"):
        fc.write_svmlight(X.data, X[:, 1], tmp_path / "out")


def test_the_written_text(tmp_path):
    for zero_based, text in (False, "1 1:0.5 3:2\n-1\n"), (True, "1 0:0.5 2:2\n-1\n"):
        fc.write_svmlight([[0.5, 0, 2], [0, 0, 0]], [1, -1], tmp_path / "out", zero_based=zero_based)
        assert (tmp_path / "out").read_text() == text


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[1, 2], [3, np.nan]], [0, 1], "row 1, column 1"),
        ([[1], [2]], ["a", "b"], "only real numbers"),
        ([[1], [2]], [0], "one label for each"),
    ],
)
def test_a_failed_write_leaves_the_old_file(tmp_path, X, y, cause):
    (tmp_path / "out").write_text("old")
    with pytest.raises(ValueError, match=cause):
        fc.write_svmlight(X, y, tmp_path / "out")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.filterwarnings("error")
def test_files_that_count_from_0_and_from_1_are_noted(tmp_path):
    from_0, from_1 = tmp_path / "0.svm", tmp_path / "1.svm"
    for path in from_0, from_1:
        fc.write_svmlight([[1, 2], [3, 4]], [0, 1], path, zero_based=path == from_0)
    encoding = fc.read_table([from_0, from_0]).encoding
    fc.read_table(from_0, encoding=encoding)
    for paths, earlier in ([from_1, from_0], None), (from_1, encoding):
        with pytest.warns(UserWarning, match="seem to count from 1"):
            fc.read_table(paths, encoding=earlier)
