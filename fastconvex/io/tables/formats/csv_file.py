"""A table of delimited text, cut into blocks of whole rows that are parsed in parallel."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from ...._kernels.delimited import MalformedRow, doubtful_rows, last_row_end, line_count, split_columns
from ....encoding.cells import Cells
from ....encoding.spelling import Marks, marks_shown, name_key
from ....runtime.messages import counted, listed
from ...files.choices import Choices
from ...files.text import BadLine, TextFile, parse_blocks
from .csv_layout import EnclosedRows, header_in, rows_in, separator_in
from .decimal_mark import OTHER_MARK, USUAL_MARKS, Ambiguity, ambiguities, marked_cells, marks_in
from .table_file import Names, Query, TableFile, word_cells

Skipped: TypeAlias = tuple[int, int]  # empty rows, and repeats of the header
Parsed: TypeAlias = tuple[dict[int, Cells], Skipped, list[str]]  # last, the first line of each doubtful row

PIECE_BYTES = 1 << 23
COLUMN_BYTES = 1 << 11  # each column of a piece has a fixed cost, so a wide table needs larger pieces
SAMPLE_BYTES = 1 << 21
SAMPLE_ROWS = 2000
FAULTS = {
    "few": "the table has {columns}, but this row has only {count}.",
    "many": "the table has {columns}, but this row has more.",
    "quotation": "a quotation mark is not closed, or is not doubled inside a quoted cell.",
    "swallowed": "a quotation mark opens a cell that takes in other rows. Quote it, and double the mark.",
}
START = rb"(?<![^,;\t|\r\n]) *"
SINGLE_QUOTED = re.compile(START + rb"'((?:[^'\r\n]|'')*)' *(?![^,;\t|\r\n])")


class CsvFile(TableFile):
    _is_format_1 = False

    def __init__(
        self, path: Path, choices: Choices, known_names: Iterable[str], keep_empty_rows: bool
    ) -> None:
        super().__init__(path)
        self._keep_empty = keep_empty_rows
        self._watched: set[int] = set()  # the columns whose decimal mark is still to be seen
        self._text = self._text_file(choices)
        with closing(self._text.blocks(SAMPLE_BYTES)) as blocks:
            sample = b"".join(islice(blocks, 2))
        known = set(map(name_key, known_names))
        self._separator = self._separator_in(sample, known)
        if not (rows := rows_in(sample, self._separator, SAMPLE_ROWS)):
            raise ValueError(f"{path} has no rows.")
        header = header_in(rows, known, choices.header)
        self.names = Names(path, header.names, max(row.used for row in rows[header.title_rows :]))
        self._sample_rows = rows[header.first_data_row :]
        self._enclosed = EnclosedRows(self._sample_rows, self._separator)
        self._header = [cell.encode() for cell in header.repeatable]
        self._start = rows[header.first_data_row - 1].end if header.first_data_row else 0
        self._lines_above = line_count(sample[: self._start])
        if header.title_rows:
            self.notes.append(f"skipped {counted(header.title_rows, 'line')} above the table in {path}")
        if header.has_row_names:
            self.stored_index = {next(iter(self.names.places))}
            self.notes.append(f"took the first cell of each row of {path} for its name, as it has no heading")
        if header.is_doubtful:
            self.notes.append(
                f"took a row with numbers for the header of {path} (header=False overrides that)"
            )
        if header.first_data_row == header.title_rows and choices.header is None:
            self.notes.append(
                f"found no header in {path}, so its columns are column1 to column{len(header.names)} "
                "(header=True overrides that)"
            )

    def _text_file(self, choices: Choices) -> TextFile:
        return TextFile(self.path, choices.text_encoding)

    def _separator_in(self, sample: bytes, known: set[str]) -> str:
        return separator_in(sample, known)

    def marks(self, places: Iterable[int], usual: str | None, target: int | None = None) -> Marks:
        rows, wanted, layout = self._sample_rows, set(places), USUAL_MARKS.get(self._separator)
        if shown := marks_shown(marked := marked_cells(rows, wanted)):
            return shown
        # If the layout and `usual` disagree, the other mark in `1,125` does not group thousands.
        is_sure = usual == (layout or ".") or (usual is not None and not marked)
        marks = Marks(usual or ".", is_sure)
        if self._is_format_1 or (usual is not None and usual == layout):
            return marks
        labels = set() if target is None else {target}
        if not (found := list(ambiguities(rows, wanted | labels if marked else labels, self._separator))):
            self._watched = wanted | labels if layout == OTHER_MARK[marks.decimal] else set()
            return marks
        if shown := marks_in(rows, range(len(self.names.places))):
            return shown
        mark = found[0].mark
        if all(each.mark == mark != layout for each in found) and any(each.is_grouped for each in found):
            return Marks(OTHER_MARK[mark], True)
        self._refuse_ambiguous(found, marks)
        return marks

    def _refuse_ambiguous(self, found: Iterable[Ambiguity], marks: Marks) -> None:
        """Cells with the other mark need no check here, since they are not read as decimals."""
        for place, cell, mark, *_ in found:
            if mark == marks.decimal:
                raise ValueError(
                    f"{self.path}, column {list(self.names.places)[place]!r}: the mark in {listed([cell])} "
                    f"may be a decimal mark or a thousands separator. Give decimal={mark!r} for the first, "
                    f"or decimal={OTHER_MARK[mark]!r} for the second."
                )

    def _checked(self, blocks: Iterable[memoryview], marks: Marks) -> Iterator[memoryview]:
        """If the sample had no number with a mark, the first ones that follow it may be ambiguous."""
        mark = marks.decimal.encode()
        grouped = re.compile(re.escape(mark) + rb"\d{3}")
        for block in blocks:
            if self._watched and mark in (text := bytes(block)) and (found := grouped.search(text)):
                start = max(text.rfind(end, 0, found.start()) for end in b"\r\n") + 1
                rows = rows_in(text[start:], self._separator, SAMPLE_ROWS)
                if marks_in(rows, self._watched) is None:
                    self._refuse_ambiguous(ambiguities(rows, self._watched, self._separator), marks)
                else:
                    self._watched = set()
            yield block

    def pieces(self, query: Query) -> Generator[dict[int, Cells], None, None]:
        size = max(PIECE_BYTES, COLUMN_BYTES * len(self.names.places))
        n_repeats, n_doubtful, example = 0, 0, ""
        with closing(self._text.blocks(size)) as lines:
            blocks = self._checked(self._whole_rows(lines), query.marks)
            parsed = parse_blocks(
                self.path, blocks, lambda text: self._parsed(text, query), self._lines_above
            )
            for cells, (n_empty, n_headers), doubtful in parsed:
                self.n_empty_rows += n_empty
                n_repeats += n_headers
                n_doubtful += len(doubtful)
                example = example or "".join(doubtful[:1])
                yield cells
        self.notes += self._text.notes
        if n_repeats:
            self.notes.append(f"skipped {counted(n_repeats, 'repeat')} of the header in {self.path}")
        if n_doubtful:
            self.notes.append(
                f"read {counted(n_doubtful, 'row')} of {self.path} with quoted lines that could be rows "
                f"themselves: look for a stray quotation mark, first in {listed([example])}"
            )

    def _whole_rows(self, blocks: Iterable[memoryview]) -> Iterator[memoryview]:
        """Leaves off the header, and moves each cut that fell inside a quoted cell."""
        above, rest = self._start, memoryview(b"")
        for block in blocks:
            text = memoryview(b"".join([rest, block])) if rest else block[above:]
            above = max(above - len(block), 0)
            cut = last_row_end(text, self._separator, len(self.names.places)) if text else 0
            rest = text[cut:]
            if cut:
                yield text[:cut]
        if rest:
            yield rest

    def _parsed(self, text: memoryview, query: Query) -> tuple[Parsed, int]:
        wanted = query.wanted()
        requests = [(place, role in ("auto", "number")) for place, role in wanted.values()]
        found, n_lines, skipped = self._split(text, query, requests)
        n_rows = sum(skipped) + (len(found[0][2]) if found else 0)
        first_lines = self._doubtful_rows(text) if n_rows < n_lines + (text[-1] not in b"\r\n") else []
        piece, doubtful = {}, []
        for (key, (place, role)), (numbers, words, codes, has_codes) in zip(
            wanted.items(), found, strict=True
        ):
            piece[key] = query.untyped(word_cells(words, codes, numbers), role)
            if role == "auto" and has_codes:
                doubtful.append(place)
        found = self._split(text, query, [(place, False) for place in doubtful])[0] if doubtful else []
        for place, (_, words, codes, _) in zip(doubtful, found, strict=True):
            piece[place] = replace(piece[place], spelled=query.spellings(word_cells(words, codes)))
        return (piece, skipped, first_lines), n_lines

    def _doubtful_rows(self, text: memoryview) -> list[str]:
        """The first line of each row whose quoted lines could be rows. It is an error if they plainly are."""
        first_lines = []
        for start, end in doubtful_rows(text, self._separator, len(self.names.places)):
            lines = [line.decode() for line in bytes(text[start:end]).splitlines() if line.strip()]
            if self._enclosed.are_rows(lines):
                raise BadLine(line_count(text[:start]) + 1, FAULTS["swallowed"])
            first_lines.append(lines[0])
        return first_lines

    def _split(
        self, text: memoryview, query: Query, requests: list[tuple[int, bool]]
    ) -> tuple[list[Any], int, Skipped]:
        separator, width, decimal = self._separator, len(self.names.places), query.marks.decimal
        try:
            return split_columns(text, separator, width, decimal, self._keep_empty, requests, self._header)
        except MalformedRow as error:
            fault, offset, count = error.args
            cause = FAULTS[fault].format(columns=counted(width, "column"), count=count)
            raise BadLine(line_count(text[:offset]) + 1, cause) from None


class Format1CsvFile(CsvFile):
    """Models of format 1 were trained with `'` as the quotation mark, if the first rows had no `"`."""

    _is_format_1 = True  # they also read `1.200` as 1.2 unless another cell showed a decimal comma

    def _text_file(self, choices: Choices) -> TextFile:
        with closing(super()._text_file(choices).blocks(SAMPLE_BYTES)) as blocks:
            sample = bytes(next(blocks, b""))
        is_single = SINGLE_QUOTED.search(sample) and not re.search(START + b'"', sample)
        return (Requoted if is_single else TextFile)(self.path, choices.text_encoding)


class Requoted(TextFile):
    def blocks(self, size: int) -> Generator[memoryview, None, None]:
        with closing(super().blocks(size)) as blocks:
            for block in blocks:
                yield memoryview(SINGLE_QUOTED.sub(_double_quoted, block))


def _double_quoted(cell: re.Match[bytes]) -> bytes:
    return b'"' + cell[1].replace(b"''", b"'").replace(b'"', b'""') + b'"'
