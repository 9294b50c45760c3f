"""`read_table`: any data file as X and y."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

from .._kernels.arrays import Floats, Indices
from ..encoding.encoding import Encoding
from ..runtime.messages import counted
from .files.choices import Choices, FilePaths
from .readers.pieces import Pieces, joined, read_pieces


class Table(tuple[Any, Any]):
    """The result of `read_table`: the pair `(X, y)`, with the encoding that made it.

    Unpack it as `X, y = table`, or pass it whole, as in `model.fit(table)`, `model.predict(table)` and
    `model.score(table)`. A model that is given the whole table also uses its weights, offset and encoding.

    Attributes
    ----------
    sample_weight : array of shape (n_samples,), or None
        The weight of each row, from the column that the argument `weight` named.
    offset : array of shape (n_samples,), or None
        The offset of each row, which is the column that the argument `offset` named plus the logarithm of the
        column that `exposure` named.
    encoding : Encoding
        The recipe that turned the columns into features. Give it to `read_table` to read another file into
        the same features, or to `save`.
    notes : list of str
        Everything that the reader guessed, filled in, merged or left out.
    filled : dict of str to int
        The number of missing values that were replaced by the mean, for each numeric column that had any.
    """

    encoding: Encoding
    notes: list[str]
    sample_weight: Floats | None
    offset: Floats | None = None
    filled: dict[str, int]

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
        """The features, of shape (n_samples, n_features), as an array or a CSR matrix."""
        return self[0]

    @property
    def y(self) -> Any:
        """The label or numeric target of each row. It is None for rows to predict that lack a target."""
        return self[1]

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of X, such as `age` or `island=Dream`."""
        return self.encoding.feature_names

    def __repr__(self) -> str:
        return f"<Table of {counted(self.X.shape[0], 'row')} and {counted(self.X.shape[1], 'feature')}>"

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
    """Read data files, or a data frame, into a matrix X of features and a target y of labels or numbers.

    Categories are one-hot encoded, free text gets a feature for each word, and a missing number is replaced
    by its column's mean. Identifiers and dates are left out. One UserWarning reports these decisions.
    A cell that cannot be read with confidence raises a ValueError that names it.

    Parameters
    ----------
    path : str, path, list of them, or a pandas, polars or Arrow frame
        The data, as CSV, TSV, Parquet, JSON Lines, .xlsx, .npy, .npz or svmlight. Text may be compressed.
        Several files, a folder or a pattern such as "*.csv" are read as one table.
    target : str, optional
        The column to predict. By default it is the one named target, label, class or y, or else the last.
        Fractions, amounts of money, and whole numbers that seldom recur are read as a regression's target.
    encoding : Encoding, optional
        An earlier table's `encoding`, or a model's `encoding_`, which gives this table the same features.
        Columns are then matched by name, and an unseen category sets no feature. Unless `target` is given
        too, every row is kept, and y is None if any row lacks a label.
    numeric : list of str, optional
        Columns to read as numbers, where any other cell counts as missing. The target may be among them.
    categorical : list of str, optional
        Columns to one-hot encode as they are spelled, whatever they hold. The target may be among them.
    text : list of str, optional
        Columns of free text, which get a feature for each word.
    ignore : list of str, optional
        Columns to leave out.
    weight : str, optional
        The column of the rows' weights. It is not a feature.
    offset : str, optional
        A column that is added to each row's score. It is not a feature, and the encoding remembers its name.
    exposure : str, optional
        A column whose logarithm is added to each row's score, such as the years for which a policy ran.
        It is otherwise treated like `offset`.
    missing : list of str, optional
        Further spellings of a missing cell, such as "-999" or "unknown".
    decimal : {".", ","}, optional
        The decimal mark. By default it is inferred from the file's first rows.
    header : bool, optional
        Whether the first row names the columns. By default that is inferred from the file's first rows.
    text_encoding : str, optional
        The file's character set, such as "cp1252". By default it is detected.

    Returns
    -------
    Table
        The pair `(X, y)`, which also has the weights, the offset, the encoding and the reader's notes.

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
    """Join the pieces, which may have fewer rows than `pieces.n_rows`."""
    whole = joined(pieces, pieces.n_rows)
    table = Table(whole.X, whole.y, pieces.encoding, pieces.notes, whole.weights)
    table.filled, table.offset = dict(whole.filled), whole.offsets
    return table
