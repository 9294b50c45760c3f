"""Pieces of a table, whatever its format."""

import re
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ...encoding.cells import Cells, Origin
from ...encoding.encoder import Encoder
from ...encoding.encoding import Column, Encoding
from ...encoding.offsets import offsets_in, refuse_unless
from ...encoding.spelling import PLAIN_NUMBER, Marks, amount_in, number_in, number_text
from ...runtime.messages import counted, listed
from ..files.choices import Choices
from ..readers.reader import Piece, Reader
from .columns.inference import FeatureInference
from .columns.labels import TargetColumn
from .columns.numeric_target import NumericTarget
from .columns.percentages import Percentages
from .default_target import FirstRows
from .formats.opening import open_table
from .formats.table_file import Names, Query, Role, TableFile, respelled
from .plan import Plan, Use, later_plan, training_plan
from .totals import Totals

TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
ROLES: dict[Use, Role] = {
    "auto": "auto",
    "number": "number",
    "codes": "label",
    "category": "label",
    "text": "verbatim",
}


class ScannedRows(NamedTuple):
    columns: dict[str, Cells]
    origin: Origin
    labels: NDArray[Any] | None  # numbers, or else indices of the target's spellings
    weights: Floats | None
    offsets: Floats | None
    kept: dict[str, Cells]


class TableReader(Reader[ScannedRows]):
    plan: Plan

    def __init__(
        self,
        choices: Choices,
        earlier: Encoding | None,
        scratch: Callable[[], Path],
        opened: Callable[[Path], TableFile] | None = None,
    ) -> None:
        super().__init__(choices, earlier, scratch)
        self.opened = opened or self._opened
        self.missing = tuple(dict.fromkeys([*(earlier.missing if earlier else ()), *choices.missing]))
        self.keeps_every_row = earlier is not None and (
            choices.purpose == "prediction" or not (choices.target or choices.purpose)
        )
        self.target: TargetColumn | NumericTarget | None = None
        self.inference: FeatureInference | None = None
        self._reset()

    def scan(self, path: Path) -> Generator[ScannedRows, None, None]:
        if self._is_cut_short:
            return
        file = self.opened(path)
        if not hasattr(self, "plan"):
            self._make_plan(file, partial(self._first_rows, path))
        elif self.inference:
            self._find_late_columns(file, self.inference.names)
        roles = self._roles()
        places = {name: file.names.places[found] for name, found in file.names.matched(roles).items()}
        kept = {name: file.names.places[name] for name in map(file.names.require, self.choices.keep)}
        numeric = {name: places[name] for name, role in roles.items() if role in ("auto", "number")}
        has_labels = isinstance(self.target, TargetColumn) and not self.target.is_declared
        target = places[self.target.name] if self.target and has_labels else None
        copies = self._copies(file.names, places)
        query = Query(
            {places[name]: role for name, role in roles.items()},
            self._marks(file, numeric.values(), target),
            frozenset(self.missing),
            frozenset([*kept.values(), *copies, *copies.values()]),
        )
        start, rows, totals = 1, None, Totals(len(numeric) + (target is not None))
        with closing(file.pieces(query)) as pieces:
            for cells in pieces:
                origin = Origin(file.path, start + np.arange(len(next(iter(cells.values())).numbers)))
                start += len(origin.rows)
                columns = {name: cells[place] for name, place in places.items()}
                copied = {name: cells[~place] for name, place in kept.items()}
                piece = self._rows(columns, copied, origin)
                if self._is_cut_short:
                    return
                _refuse_different_copies(file.names, copies, cells)
                for name, place in numeric.items():
                    self.percentages[name].add(cells[place])
                if not self.keeps_every_row:
                    numbers = [cells[place].numbers for place in numeric.values()]
                    numbers += [] if target is None else [_as_numbers(cells[target], query.marks)]
                    used = piece.origin.rows - origin.rows[0] if piece else origin.rows[:0]
                    totals.add(numbers, len(origin.rows), used)
                if piece:
                    yield (rows := self._profiled(piece, query.marks))
        if rows and not self.earlier:
            self._refuse_totals(rows)
        if (row := totals.row()) is not None:
            raise ValueError(
                f"{file.path}, data row {row + 1} is a row of totals: its numbers are the sums of rows above "
                "it. Remove every row of totals or subtotals. If it is an ordinary row, move it to the top."
            )
        self.remarks += file.notes
        if file.n_empty_rows and self.earlier:
            self.remarks.append(f"skipped {counted(file.n_empty_rows, 'empty row')} of {file.path}")
        may_be_a_class = isinstance(self.target, TargetColumn) and self.target.tally.count_of("NA")
        if self.n_unlabelled and not self.n_rows and not may_be_a_class:
            raise ValueError(f"No row of {file.path} has a label in the column {self.plan.target!r}.")

    def needs_rescan(self) -> bool:
        # Other rows may give the columns other types, so the target comes first.
        if not (self._revise_target() or (self.inference and self.inference.revise_plan())):
            return False
        if self.inference:
            self.inference = FeatureInference(self.plan, self.inference.names)
        if isinstance(self.target, TargetColumn):
            self.target.restart()
        self._reset()
        if self.choices.restart_held_out:
            self.choices.restart_held_out()
        return True

    def finish_scan(self) -> Encoding:
        self.has_labels = self.target is not None and not (self.keeps_every_row and self.n_unlabelled)
        labels = self.target.settle() if isinstance(self.target, TargetColumn) and self.has_labels else ()
        if self.inference:
            columns = tuple(
                self.percentages[column.name].recorded(column) if column.kind == "number" else column
                for column in self.inference.columns()
            )
            width = sum(column.width for column in columns)
            encoding = Encoding(width, columns, self.plan.target, labels, self.decimal, missing=self.missing)
        else:
            assert self.plan.earlier is not None
            encoding = self.plan.earlier
        if self.plan.offset is not None or self.plan.exposure is not None:
            encoding = replace(encoding, offset=self.plan.offset, exposure=self.plan.exposure)
        if isinstance(self.target, NumericTarget):
            encoding = encoding.for_regression()
        others = [Column(name) for name in self.percentages if name not in self.plan.features]
        for column in *encoding.columns, *others:
            is_used = column.kind == "number" and column.name not in self.plan.left_out
            if is_used and column.name not in self.plan.numeric:
                self.percentages[column.name].check(column)
        # With a decimal comma in either file, the category 7,5 is the same as 7.5.
        decimal = "," if self.decimal == "," else encoding.decimal
        rules = replace(encoding, missing=self.missing, decimal=decimal)
        self.encoder = Encoder(rules, self.plan.numeric, for_fit=self.choices.for_fit)
        return encoding

    def encode(self, raw: ScannedRows) -> Piece:
        columns = raw.columns
        if self.inference:
            n_rows = len(raw.origin.rows)
            columns = {
                name: self.inference.restored(name, columns[name], n_rows) for name in self.plan.features
            }
        y = raw.labels if self.has_labels else None
        if y is not None and isinstance(self.target, TargetColumn):
            y = self.target.labels_of(y)
        kept = {
            name: np.array([*cells.words, ""], object)[cells.word_codes()].tolist()
            for name, cells in raw.kept.items()
        }
        X = self.encoder.features(columns, raw.origin)
        return Piece(X, y, raw.weights, kept, dict(self.encoder.filled), raw.offsets)

    def notes(self) -> list[str]:
        notes = [*self.plan.notes, *self.remarks]
        if self.late_columns:
            notes.append(f"left out {listed(sorted(self.late_columns))}, which the first file lacks")
        lacking = f"a number in {self.plan.target!r}" if isinstance(self.target, NumericTarget) else "a label"
        if self.n_unlabelled and not self.keeps_every_row:
            notes.append(f"left out {counted(self.n_unlabelled, 'row')} without {lacking}")
        elif 0 < self.n_unlabelled < self.n_rows:
            notes.append("gave no y, since some rows have no label: give target= to leave those rows out")
        notes += self.target.notes if isinstance(self.target, TargetColumn) else []
        return notes + (self.inference.notes if self.inference else []) + self.encoder.notes()

    @property
    def _is_cut_short(self) -> bool:
        """A scan stops as soon as the target proves to be numeric, and starts again to read it as such."""
        return isinstance(self.target, TargetColumn) and self.target.has_outgrown_classes

    def _revise_target(self) -> bool:
        """Decide what the target holds. Returns whether it has to be read again in another way."""
        if not isinstance(target := self.target, TargetColumn):
            return False
        if target.has_outgrown_classes or target.holds_numbers(is_whole_file=True, decimal=self.decimal):
            self.target = NumericTarget(target.name, is_lenient=False)
            return True
        return self.inference is not None and target.revise_codes()

    def _reset(self) -> None:
        self.n_rows = self.n_unlabelled = 0
        self.decimal: str | None = None
        self.percentages: defaultdict[str, Percentages] = defaultdict(Percentages)
        self.remarks: list[str] = []
        self.late_columns: set[str] = set()  # that the first file lacks

    def _opened(self, path: Path) -> TableFile:
        known = [*([self.choices.target] if self.choices.target else []), *self.choices.columns]
        known += [column.name for column in self.earlier.columns] if self.earlier else []
        known += self.earlier.offset_columns if self.earlier else []
        is_format_1 = self.earlier is not None and self.earlier.version == 1
        return open_table(path, self.choices, known, self.scratch(), self.keeps_every_row, is_format_1)

    def _first_rows(self, path: Path, names: Sequence[str]) -> list[Cells]:
        file = self.opened(path)
        query = Query(dict.fromkeys([file.names.places[name] for name in names], "label"), Marks(".", False))
        with closing(file.pieces(query)) as pieces:
            first = next((cells for cells in pieces if any(each.words for each in cells.values())), None)
        return [first[place] for place in query.roles] if first else []

    def _make_plan(self, file: TableFile, first_rows: FirstRows) -> None:
        if self.earlier:
            self.plan = later_plan(file, self.choices, self.earlier, first_rows)
        else:
            self.plan = training_plan(file, self.choices, first_rows)
            self.inference = FeatureInference(self.plan, file.names)
        if (name := self.plan.target) is None:
            return
        is_listed = name in self.plan.numeric
        if is_listed or self.choices.has_numeric_target or (self.earlier and self.earlier.has_numeric_target):
            self.target = NumericTarget(name, is_lenient=is_listed)
        else:
            kind = file.label_kind(file.names.places[name])
            is_declared = name in self.plan.declared and kind not in ("number", "boolean")
            self.target = TargetColumn(name, kind, is_declared, self.earlier)

    def _find_late_columns(self, file: TableFile, first: Names) -> None:
        others = file.names.places.keys() - first.places.keys() - file.names.padding - file.stored_index
        self.late_columns.update(name for name in others if first.find(name) is None)

    def _roles(self) -> dict[str, Role]:
        roles = {name: ROLES[use] for name, use in self.plan.features.items()}
        if self.earlier:
            roles |= {column.name: "verbatim" for column in self.earlier.columns if column.exact}
        roles |= dict.fromkeys(sorted(self.plan.row_data), "number")
        if self.plan.target is not None:
            roles[self.plan.target] = "number" if isinstance(self.target, NumericTarget) else "label"
        return roles

    def _copies(self, names: Names, places: dict[str, int]) -> dict[int, int]:
        """The places of unused columns that repeat the name of a model's column, each with that one's."""
        if not self.earlier:
            return {}
        used, headings = set(places.values()), list(names.places)
        pairs = ((copy, place) for place in used for copy in names.copies(headings[place]))
        known = {self.earlier.target, *(headings[place] for place in used)}
        return {names.places[copy]: place for copy, place in pairs if copy not in known}

    def _marks(self, file: TableFile, places: Iterable[int], target: int | None) -> Marks:
        usual = self.earlier.decimal if self.earlier else self.decimal
        given = self.choices.decimal
        marks = Marks(given, True) if given else file.marks(places, usual, target)
        if marks.is_sure:
            self.decimal = marks.decimal
        if marks.decimal == "," and not given:
            self.remarks.append(f"read {file.path} with a decimal comma")
        return marks

    def _rows(self, columns: dict[str, Cells], kept: dict[str, Cells], origin: Origin) -> ScannedRows | None:
        """Rows without a label are of no use in training, but they can still be predicted."""
        labels, keep = self.target.add(columns.pop(self.target.name), origin) if self.target else (None, None)
        if labels is not None and keep is not None and not keep.all():
            self.n_unlabelled += int((~keep).sum())
            if not self.keeps_every_row:
                columns, kept = ({name: own[name].take(keep) for name in own} for own in (columns, kept))
                labels, origin = labels[keep], origin._replace(rows=origin.rows[keep])
        self.n_rows += len(origin.rows)
        weights = None if (name := self.plan.weight) is None else _weights(name, columns[name], origin)
        offsets = offsets_in(columns, self.plan.offset, self.plan.exposure, origin)
        features = {name: columns[name] for name in self.plan.features}
        return ScannedRows(features, origin, labels, weights, offsets, kept) if len(origin.rows) else None

    def _profiled(self, rows: ScannedRows, marks: Marks) -> ScannedRows:
        if self.earlier and self.earlier.version == 1:
            categorical = [name for name, use in self.plan.features.items() if use == "category"]
            rows.columns.update({name: _as_format_1_read(rows.columns[name], marks) for name in categorical})
        if self.inference and self.target:
            mark, labels = self.choices.held_out, rows.labels
            if mark and isinstance(self.target, TargetColumn):
                labels = np.array(self.target.tally.words, object)[labels]
            held_out = mark(labels) if mark else None
            for name, cells in rows.columns.items():
                rows.columns[name] = self.inference.add(name, cells, rows.origin, held_out)
        return rows

    def _refuse_totals(self, last: ScannedRows) -> None:
        """A spreadsheet's last row may hold the sums of the others."""
        assert self.inference is not None
        tallied = [(self.target.tally, last.labels)] if isinstance(self.target, TargetColumn) else []
        for name, profile in self.inference.profiles.items():
            tallied += [(profile.tally, last.columns[name].codes)] if profile.tally.words else []
        for tally, codes in tallied:
            word = tally.words[codes[-1]] if codes is not None and codes[-1] >= 0 else ""
            if TOTAL.fullmatch(word) and tally.count_of(word) == 1:
                raise ValueError(f"{tally.cell(word)} marks a row of totals. Remove that row.")


def _refuse_different_copies(names: Names, copies: dict[int, int], cells: dict[int, Cells]) -> None:
    for copy, place in copies.items():
        first, second = cells[~place], cells[~copy]
        if first.words != second.words or (first.word_codes() != second.word_codes()).any():
            raise ValueError(
                f"{names.path} has more than one column {list(names.places)[place]!r}, with different cells. "
                "Rename or remove those that the model should not use."
            )


def _as_numbers(labels: Cells, marks: Marks) -> Floats:
    numbers = [amount_in(word, marks) for word in labels.words]
    return np.array([*numbers, None], np.float64)[labels.word_codes()]


def _weights(name: str, cells: Cells, origin: Origin) -> Floats:
    is_weight = np.isfinite(cells.numbers) & (cells.numbers >= 0)
    refuse_unless(is_weight, name, cells, origin, "weight", "a number of zero or more")
    return cells.numbers


def _as_format_1_read(cells: Cells, marks: Marks) -> Cells:
    """Models of format 1 have the category `5` for `$5`, and `1.5` for `1,5`."""
    amounts = (
        None if PLAIN_NUMBER.fullmatch(word) else number_in(word.strip(), marks) for word in cells.words
    )
    pairs = zip(cells.words, amounts, strict=True)
    return respelled(cells, [word if amount is None else number_text(amount) for word, amount in pairs])
