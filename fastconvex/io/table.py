"""`read_table`: any data file as X and y."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

from .._kernels.arrays import Floats, Indices
from ..encoding.encoding import Encoding
from .files.choices import Choices, FilePaths
from .readers.pieces import Pieces, joined, read_pieces


class Table(tuple[Any, Any]):
    """The pair `(X, y)`, which also knows how it was read.

    Attributes
    ----------
    X : array or CSR matrix of shape (n_samples, n_features)
    y : array of shape (n_samples,), or None
    sample_weight : array of shape (n_samples,), or None
        The column that `weight` named. `fit(table)` uses it.
    offset : array of shape (n_samples,), or None
        From the columns that `offset` and `exposure` named. `fit`, `predict` and `score` use it.
    encoding : object
        Give it to `save`, or to `read_table` to read another file into the same columns.
    feature_names : list of str
        One to each column of X, such as `age` or `island=Dream`.
    notes : list of str
        What was filled in, merged or left out.
    """

    encoding: Encoding
    notes: list[str]
    sample_weight: Floats | None
    offset: Floats | None = None
    filled: dict[str, int]  # how many missing numbers each column had

    def __new__(
        cls, X: Any, y: Any, encoding: Encoding, notes: list[str], weights: Floats | None = None
    ) -> Self:
        table = super().__new__(cls, (X, y))
        table.encoding, table.notes, table.sample_weight = encoding, notes, weights
        table.filled = {}
        return table

    def __getnewargs__(self) -> tuple[Any, ...]:
        return *self, self.encoding, self.notes, self.sample_weight

    @property
    def X(self) -> Any:
        return self[0]

    @property
    def y(self) -> Any:
        return self[1]

    @property
    def feature_names(self) -> list[str]:
        return self.encoding.feature_names

    def _take(self, rows: Indices | slice) -> "Table":
        y, weights, offset = (
            None if each is None else each[rows] for each in (self.y, self.sample_weight, self.offset)
        )
        part = Table(self.X[rows], y, self.encoding, [], weights)
        part.offset = offset
        return part


def read_table(
    path: FilePaths | Any,
    target: str | None = None,
    *,
    encoding: Encoding | None = None,
    numeric: Sequence[str] = (),
    categorical: Sequence[str] = (),
    text: Sequence[str] = (),
    ignore: Sequence[str] = (),
    weight: str | None = None,
    offset: str | None = None,
    exposure: str | None = None,
    missing: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    text_encoding: str | None = None,
) -> Table:
    """Read data files, or a frame, into numbers X and a target y, of labels or numbers.

    Categories are one-hot encoded, free text gets a feature to each word, and a missing number becomes its
    column's mean. Identifiers and dates are left out. One UserWarning reports all that. A cell that cannot
    be read with confidence raises a ValueError that names it.

    Parameters
    ----------
    path : str, path, list of them, or a pandas, polars or Arrow frame
        CSV, TSV, Parquet, JSON Lines, xlsx, .npy, .npz or svmlight. Text may be compressed. Several files,
        a folder or a pattern such as "*.csv" are read as one.
    target : str, optional
        The column of labels or numbers. By default it is the one named target, label, class or y, or else
        the last. Fractions, amounts, and whole numbers that seldom recur are read as a numeric column is.
    encoding : optional
        An earlier table's `encoding`, or a loaded model's `encoding_`. Columns are then matched by name,
        and unseen categories set no feature. Unless `target` is given too, every row is kept, and y is
        None if any row lacks a label.
    numeric : list of str
        Columns to read as numbers, where any other cell counts as missing. The target may be among them.
    categorical : list of str
        Columns to one-hot encode as they are spelled, whatever they hold. The target may be among them.
    text : list of str
        Columns of free text, which get a feature to each word.
    ignore : list of str
        Columns to leave out.
    weight : str, optional
        The column of the rows' weights, which is then no feature.
    offset, exposure : str, optional
        A column that is added to each row's score, and one whose logarithm is, such as the years that a
        policy ran. Neither is then a feature, and the encoding remembers both for later files.
    missing : list of str
        Further spellings of a missing cell, such as "-999" or "unknown".
    decimal : {".", ","}, optional
        The decimal mark. By default the file's first rows show it.
    header : bool, optional
        Whether the first row names the columns. By default the file's first rows show it.
    text_encoding : str, optional
        The file's character set, such as "cp1252". By default it is detected.

    Returns
    -------
    table : tuple (X, y)
        It also has the attributes `X`, `y`, `sample_weight`, `encoding`, `feature_names` and `notes`.

    Examples
    --------
    >>> import fastconvex as fc
    >>> with open("pets.csv", "w") as file:
    ...     for line in "kg,coat,pet", "4.5,long,cat", "3,short,cat", "9,short,dog", "31,long,dog":
    ...         print(line, file=file)
    >>> table = fc.read_table("pets.csv", target="pet")
    >>> table.feature_names
    ['kg', 'coat=long', 'coat=short']
    """
    choices = Choices(
        target,
        numeric,
        categorical,
        ignore,
        decimal,
        text,
        missing,
        weight,
        header,
        text_encoding,
        offset,
        exposure,
    )
    with read_pieces(path, choices, encoding, spill=False) as pieces:
        table = table_of(pieces)
    if table.notes:
        warnings.warn(f"read_table {'; '.join(table.notes)}.", stacklevel=2)
    return table


def table_of(pieces: Pieces) -> Table:
    """They may have fewer rows than `pieces.n_rows`."""
    whole = joined(pieces, pieces.n_rows)
    table = Table(whole.X, whole.y, pieces.encoding, pieces.notes, whole.weights)
    table.filled, table.offset = dict(whole.filled), whole.offsets
    return table
