"""Pieces of CSV, TSV and Parquet tables."""

import re
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..encoding import Encoding
from ..formats import format_of
from ..reader import Piece, Reader, counted
from .cells import Cells, Query, Role
from .csv_file import CsvFile
from .encoder import Encoder
from .findings import Findings
from .labels import Labeller
from .parquet_file import ParquetFile
from .plan import Plan, later_plan, training_plan
from .spelling import Marks
from .survey import MOST_CATEGORIES, Origin, Survey

TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class Rows(NamedTuple):
    columns: dict[str, Cells]
    origin: Origin


class TableReader(Reader[Rows]):
    plan: Plan
    labeller: Labeller | None = None
    decimal: str | None = None
    n_files = n_unlabelled = 0

    def scan(self, path: Path) -> Generator[Rows, None, None]:
        file = self._opened(path)
        roles: dict[str, Role] = self.plan.features | (
            {self.plan.target: "label"} if self.plan.target else {}
        )
        places = {name: file.names.places[file.names.require(name)] for name in roles}
        query = Query(
            {places[name]: role for name, role in roles.items()}, self._marks(file, places), file.typed
        )
        start, rows = 1, None
        with closing(file.pieces(query)) as pieces:
            for cells in pieces:
                count = len(next(iter(cells.values())).numbers)
                columns = {name: cells[place] for name, place in places.items()}
                piece = self._labelled(Rows(columns, Origin(path, np.arange(start, start + count))))
                start += count
                if len(piece.origin.rows):
                    self._survey(rows := piece)
                    for name in places.keys() & self.findings.given_up:  # spare the work of fetching it
                        gone = places.pop(name)
                        query.roles = {place: role for place, role in query.roles.items() if place != gone}
                    yield piece
        if rows and not self.earlier:
            self._refuse_totals(rows)
        self.remarks += file.notes
        if file.n_empty_rows and self.earlier:
            self.remarks.append(f"skipped {counted(file.n_empty_rows, 'empty row')} of {path}")
        if self.n_unlabelled and not self.n_rows:
            raise ValueError(f"No row of {path} has a label in the column {self.plan.target!r}.")

    def settle(self) -> Encoding:
        if self.plan.target and self.labels.n_filled == self.n_rows:
            self.labeller = Labeller(self.labels, self.earlier.labels if self.earlier else ())
        if self.plan.earlier:
            encoding = self.plan.earlier
        else:
            assert self.labeller is not None
            columns = self.findings.columns(self.labels)
            n_features = sum(len(column.feature_names) for column in columns)
            encoding = Encoding(n_features, columns, self.plan.target, self.labeller.labels, self.decimal)
        self.encoder = Encoder(encoding, self.plan.numeric)
        self.is_sparse = self.encoder.is_sparse
        return encoding

    def encode(self, raw: Rows) -> Piece:
        X = self.encoder.features(*raw)
        return X, self.labeller.labels_of(raw.columns[self.labels.name]) if self.labeller else None

    def notes(self) -> list[str]:
        notes = [*self.plan.notes, *self.remarks]
        if self.n_unlabelled:
            notes.append(f"left out {counted(self.n_unlabelled, 'row')} without a label")
        if self.labeller is None and self.labels.n_filled:
            notes.append("gave no y, since some rows have no label: name the target to leave those rows out")
        return notes + self.findings.notes + self.encoder.notes()

    def _opened(self, path: Path) -> CsvFile | ParquetFile:
        known = [*([self.choices.target] if self.choices.target else []), *self.choices.columns]
        if self.earlier:
            known += [column.name for column in self.earlier.columns]
        is_parquet = format_of(path) == "parquet"
        file = ParquetFile(path, self.scratch()) if is_parquet else CsvFile(path, known, self.scratch())
        self.n_files += 1
        if self.n_files == 1:
            names, choices = file.names, self.choices
            self.plan = (
                later_plan(names, choices, self.earlier) if self.earlier else training_plan(names, choices)
            )
            self.findings = Findings(self.plan, names)
            self.labels = Survey(self.plan.target or "")
            self.remarks: list[str] = []
        return file

    def _marks(self, file: CsvFile | ParquetFile, places: dict[str, int]) -> Marks:
        usual = self.earlier.decimal if self.earlier else self.decimal
        open_places = [places[name] for name, role in self.plan.features.items() if role == "open"]
        marks = Marks(self.choices.decimal, True) if self.choices.decimal else file.marks(open_places, usual)
        if marks.is_sure:
            self.decimal = marks.decimal
        if marks.decimal == "," and not self.choices.decimal:
            self.remarks.append(f"read {file.path} with a decimal comma")
        return marks

    def _labelled(self, rows: Rows) -> Rows:
        """Rows without a label are of no use in training, but they can still be predicted."""
        if self.plan.target is None or (self.earlier and not (self.choices.target or self.choices.purpose)):
            return rows
        keep = rows.columns[self.plan.target].word_codes() >= 0
        if keep.all():
            return rows
        self.n_unlabelled += int((~keep).sum())
        columns = {name: cells.take(keep) for name, cells in rows.columns.items()}
        return Rows(columns, rows.origin._replace(rows=rows.origin.rows[keep]))

    def _survey(self, rows: Rows) -> None:
        self.n_rows += len(rows.origin.rows)
        if self.plan.target:
            self.labels.add(rows.columns[self.plan.target], rows.origin)
            if len(self.labels.words) > MOST_CATEGORIES:
                raise ValueError(
                    f"The target {self.plan.target!r} of {rows.origin.path} has over {MOST_CATEGORIES:,} "
                    "distinct values, so it holds no classes."
                )
        self.findings.add(*rows)

    def _refuse_totals(self, last: Rows) -> None:
        for survey in (*self.findings.surveys.values(), self.labels):
            cells = last.columns[survey.name]
            word = cells.words[cells.codes[-1]] if cells.codes is not None and cells.codes[-1] >= 0 else ""
            if TOTAL.fullmatch(word) and survey.words[word] == 1:
                raise ValueError(f"{survey.cell(word)} marks a row of totals. Remove that row.")
