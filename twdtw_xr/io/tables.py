"""Tables as people save them, and CSV that a spreadsheet opens safely."""

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twdtw_xr.io.columns import as_text, infer, parse_labels, protect, unprotect
from twdtw_xr.io.staging import PathLike, staged_file

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab")
SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".geoparquet", ".pq")
_HEAD_ROWS = 100


@dataclass(frozen=True)
class Table:
    """Rows under named columns. The index holds the row numbers that the user sees."""

    frame: pd.DataFrame
    name: str
    typed: bool  # False for CSV and spreadsheets, where every cell is text, empty if blank
    decimal: str | None = None

    def find(self, *names: str) -> Any:
        """The column with the first of these names, whatever its case and punctuation, or None."""
        for name in names:
            if name in self.frame.columns:
                return name
            for column in self.frame.columns:
                if column_key(column) == column_key(name):
                    return column
        return None

    def require(self, name: str, argument: str) -> Any:
        """The column with this name, or an error that lists the columns."""
        if (column := self.find(name)) is None:
            raise self.lacks(f"column {name!r}", f"Name the right one with {argument}.")
        return column

    def lacks(self, what: str, advice: str) -> ValueError:
        """An error about a missing column."""
        names = [str(column) for column in self.frame.columns]
        listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
        return ValueError(f"{self.name} has no {what}. Its columns are: {listed}. {advice}")

    def labels(self, column: Any) -> pd.Series:
        """A column of labels or identifiers."""
        return parse_labels(self.frame[column], self.typed)

    def values(self, column: Any, rows: Any = slice(None)) -> pd.Series:
        """Any other column, in the type that suits it."""
        values = self.frame[column].iloc[rows]
        return values if self.typed else infer(values, self.decimal)


def column_key(name: Any) -> str:
    """What 'Sample ID' and 'sample_id' share."""
    return re.sub(r"[\W_]+", "", str(name)).casefold() or str(name)


def existing_path(source: PathLike) -> Path:
    """The path of an input, which must exist."""
    path = Path(source).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    return path


def read_table(
    source: PathLike | pd.DataFrame,
    expected: Iterable[str] = (),
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read CSV, a spreadsheet, Parquet or a DataFrame, without its blank rows.

    The ``expected`` column names, all optional, show which row is the header, which sheet
    holds the data and what separates the cells.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "The table", decimal)
    path, keys = existing_path(source), {column_key(name) for name in expected}
    if path.suffix.lower() in PARQUET_SUFFIXES:
        try:
            frame = pd.read_parquet(path)
        except ValueError as error:
            raise ValueError(f"{path} cannot be read as Parquet: {error}") from None
        return _from_frame(frame, str(path), decimal)
    if path.suffix.lower() in SHEET_SUFFIXES:
        cells = _sheet_cells(path, keys, sheet)
    else:
        cells, separator = _text_cells(path, keys, encoding)
        # Semicolons go with decimal commas, though not every program keeps to that.
        if separator == ";" and decimal is None and _has_decimal_commas(cells):
            decimal = ","
    return Table(_under_header(cells, keys, path), str(path), typed=False, decimal=decimal)


def write_table(frame: pd.DataFrame, path: PathLike, *, overwrite: bool = False) -> Path:
    """Write CSV, whole or not at all, in which text stays text in a spreadsheet.

    Text such as ``=A1`` or ``007`` gets a leading apostrophe, which `read_table`'s columns
    lose again. The index is written if it is named or holds anything but row numbers.
    """
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "OU":
            codes, distinct = pd.factorize(column)
            frame.isetitem(position, np.array([*map(protect, distinct), None], object)[codes])
    with staged_file(path, overwrite) as temporary:
        header = [protect(name) for name in frame.columns]
        # Excel takes CSV for UTF-8 only after a byte-order mark.
        frame.to_csv(
            temporary, index=False, header=header, encoding="utf-8-sig", lineterminator="\r\n"
        )
    return Path(path).expanduser()


def _from_frame(frame: pd.DataFrame, name: str, decimal: str | None) -> Table:
    named = [level for level in frame.index.names if level and level not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    _refuse_repeats(list(frame.columns), name)
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    filled = frame.notna().to_numpy().any(axis=1)
    return Table(frame if filled.all() else frame[filled], name, typed=True, decimal=decimal)


def _text_cells(path: Path, keys: set[str], encoding: str | None) -> tuple[pd.DataFrame, str]:
    from bs4.dammit import UnicodeDammit

    given = [encoding] if encoding else []
    decoded = UnicodeDammit(path.read_bytes(), given, user_encodings=["utf-8", "windows-1252"])
    text, used = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if not used.startswith("utf") and used != (encoding or "").lower():
        warnings.warn(
            f"{path} was read as {used}. If labels look wrong, give encoding=.", stacklevel=4
        )
    start = text[: 2**22]
    try:
        heads = {
            separator: list(islice(_split(start, separator), _HEAD_ROWS)) for separator in ";\t,|"
        }
        separator = max(heads, key=lambda mark: _find_header(heads[mark], keys)[1:])
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            names=range(max(map(len, heads[separator]), default=0) + 1),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(f"{path} cannot be read as a table: {str(error).strip()}") from None
    return cells.apply(as_text) if len(cells) else cells, separator


def _split(text: str, separator: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _has_decimal_commas(cells: pd.DataFrame) -> bool:
    return any(column.str.fullmatch(r".?[\d.]+,\d+").any() for _, column in cells.items())


def _sheet_cells(path: Path, keys: set[str], sheet: str | int | None) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise ValueError(f"{path} cannot be read as a spreadsheet: {error}") from None
    names = list(sheets)
    if sheet is None:
        known = [min(2, _find_header(_head(sheets[name]), keys)[1]) for name in names]
        best = [name for name, n in zip(names, known, strict=True) if n == max(known)]
        chosen = [name for name in best if len(sheets[name])] or best[:1]
    else:
        chosen = [name for number, name in enumerate(names) if sheet in (name, number)]
    if len(chosen) != 1:
        raise ValueError(
            f"{path} has the sheets {names}. Choose one with layer= for samples, sheet= for series."
        )
    cells = sheets[chosen[0]]
    return cells.apply(as_text) if len(cells) else cells


def _head(cells: pd.DataFrame) -> list[list[str]]:
    return cells.head(_HEAD_ROWS).to_numpy(object).astype(str).tolist()


def _find_header(rows: Sequence[Sequence[str]], keys: Collection[str]) -> tuple[int, int, int]:
    """The header's position, and how many expected names and filled cells it has.

    Titles and notes are narrow; of the other rows, it is the first with the most names.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [len({column_key(cell) for cell in row}.intersection(keys)) for row in rows]
    wide = [i for i, n in enumerate(filled) if 2 * n > max(filled) or known[i] > 2]
    best = max(wide, key=known.__getitem__, default=None)
    return (0, 0, 0) if best is None else (best, known[best], filled[best])


def _under_header(cells: pd.DataFrame, keys: set[str], path: Path) -> pd.DataFrame:
    position, _, width = _find_header(_head(cells), keys)
    if not width:
        raise ValueError(f"{path} is empty.")
    names = [unprotect(name).removesuffix(" 00:00:00") for name in cells.iloc[position]]
    _refuse_repeats([name for name in names if name], str(path))
    body = cells.set_axis(pd.RangeIndex(1, len(cells) + 1)).iloc[position + 1 :]
    filled = (body != "").to_numpy(bool)
    beyond = filled[:, np.flatnonzero(names)[-1] + 1 :].any(axis=1)
    if beyond.any():
        raise ValueError(
            f"{path}, row {body.index[beyond.argmax()]} has more cells than the header has names. "
            "Name every column, and put quotes around values that hold the separator."
        )
    used = filled.any(axis=0) | np.array(names, bool)
    body.columns = [name or f"Unnamed: {number}" for number, name in enumerate(names)]
    body = body.loc[filled.any(axis=1), used]
    if len(body) > 1 and _is_total(body.iloc[-1], body.iloc[-2]):
        warnings.warn(f"{path}: row {body.index[-1]}, the totals, was left out.", stacklevel=4)
        body = body.iloc[:-1]
    return body


def _is_total(row: pd.Series, above: pd.Series) -> bool:
    first = row[row != ""].iloc[0]
    return bool(re.fullmatch(r"(?i)(grand )?totals?:?|sum:?", first)) and first not in [*above]


def _refuse_repeats(names: list[Any], source: str) -> None:
    index = pd.Index(names)
    if index.has_duplicates:
        name = index[index.duplicated()][0]
        raise ValueError(f"{source} has several columns named {name!r}. Rename all but one.")
