"""The readers beside scikit-learn and pandas, on made-up files: `python benchmarks/reading.py [ROWS]`."""

import sys
import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
from sklearn.datasets import load_svmlight_file

import fastconvex as fc


def with_pandas(read, path):
    frame = read(path)
    return pd.get_dummies(frame.drop(columns="y")).to_numpy(float), frame["y"].to_numpy()


def write_files(folder, rows):
    """Twenty columns of numbers, to which the tables add three of categories."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(rows, 20)).round(6), random.integers(0, 2, rows)
    fc.write_svmlight(X, y, folder / "rows.svm")
    categories = {name: random.choice(list("abcde"), rows) for name in "pqr"}
    frame = pl.DataFrame(X).with_columns(pl.DataFrame(categories | {"y": y}))
    frame.write_csv(folder / "rows.csv")
    frame.write_parquet(folder / "rows.parquet")


def main(rows=500_000):
    read_table = partial(fc.read_table, target="y")
    readers = {
        "rows.svm": (fc.read_svmlight, load_svmlight_file),
        "rows.csv": (read_table, partial(with_pandas, pd.read_csv)),
        "rows.parquet": (read_table, partial(with_pandas, pd.read_parquet)),
    }
    print(f"{'file':14}{'MB':>6}{'ours, s':>10}{'theirs, s':>11}")
    with TemporaryDirectory() as folder:
        write_files(Path(folder), rows)
        for name, pair in readers.items():
            path = Path(folder, name)
            ours, theirs = (min(timeit.repeat(partial(read, path), number=1, repeat=3)) for read in pair)
            print(f"{name:14}{path.stat().st_size / 1e6:6.0f}{ours:10.2f}{theirs:11.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
