"""Days from a column of dates, however they are spelled."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
from dateutil import parser

from twdtw_xr.io.tables.columns import MISSING, as_text, cell_error

_TIME = r"(?:[T ,]+\d\d?:?\d\d[\d:.+\- ]*(?i:[AP]M|Z|UTC|GMT)?)?"
_MONTH = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_YEAR_FIRST = re.compile(rf"X?(\d{{4}})\W?[-/._年] ?(\d\d?)\W?[-/._月] ?(\d\d?)[日.Z]?{_TIME}")
_COMPACT = re.compile(rf"X?(\d{{4}})(\d\d)(\d\d)(?:\d{{6}}|\.0+|{_TIME})")
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{{4}}|\d\d){_TIME}")
_DAY_OF_YEAR = re.compile(r"A?(\d{4})[-_]?(\d{3})")
_SERIAL = re.compile(r"([2-6]\d{4})(?:[.,]\d+)?")
_MILLISECONDS = re.compile(r"\d{12,13}(?:\.0+)?|\d\.\d+[eE]\+?1[12]")


def parse_dates(
    values: Iterable[Any], dayfirst: bool | None = None, source: str = "The dates"
) -> np.ndarray:
    """Whole days (``datetime64[ns]``, NaT where blank) from dates, text or spreadsheet numbers.

    Whether ``05/01/2021`` starts with the day is judged from all values, unless ``dayfirst``
    says. Errors name ``source`` and the row, which for a Series is its index.

    >>> parse_dates(["05/01/2021", "21/01/2021", "6 Feb 2021", 44249]).astype("datetime64[D]")
    array(['2021-01-05', '2021-01-21', '2021-02-06', '2021-02-22'],
          dtype='datetime64[D]')
    """
    if not isinstance(values, pd.Series):
        values = pd.Series(list(values), dtype=object).rename(lambda row: row + 1)
    codes, distinct = pd.factorize(values)
    text = as_text(pd.Series([str(value) for value in distinct], dtype=object))
    blank = text.str.fullmatch(MISSING).to_numpy(bool)
    day_first, month_first = (
        np.array([read_date(cell, order) for cell in text], "datetime64[D]")
        for order in (True, False)
    )

    def refuse(bad: np.ndarray, problem: str) -> None:
        if bad.any():
            raise cell_error(values, codes == bad.argmax(), source, problem)

    if dayfirst is None:
        dayfirst = bool(np.isnat(day_first).sum() <= np.isnat(month_first).sum())
        # 21-01-05 may also start with its year.
        unclear = text.str.fullmatch(r"\d\d-\d\d-\d\d").to_numpy(bool)
        if np.array_equal(np.isnat(day_first), np.isnat(month_first)):
            unclear = unclear | (day_first != month_first)
        refuse(
            unclear & ~np.isnat(day_first),
            "may start with the day or the month. Say which with dayfirst=True or False, "
            "or write dates like 2021-01-31.",
        )
    days = day_first if dayfirst else month_first
    order = "day" if dayfirst else "month"
    refuse(np.isnat(day_first) & np.isnat(month_first) & ~blank, "is no date like 2021-01-31.")
    refuse(
        np.isnat(days) & ~blank, f"does not start with the {order}, as dates here do (dayfirst=)."
    )
    return np.append(days, np.datetime64("NaT", "D"))[codes].astype("datetime64[ns]")


def read_date(text: str, dayfirst: bool) -> date | None:
    """The day that one cell names, if any."""
    with suppress(ValueError, OverflowError):
        day = _read_date(text, dayfirst)
        if day and 1900 <= day.year <= 2200:
            return day
    return None


def _read_date(text: str, dayfirst: bool) -> date | None:
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return date(*map(int, match.groups()))
    if match := _YEAR_LAST.fullmatch(text):
        spelling = ("%d %m " if dayfirst else "%m %d ") + ("%Y" if len(match[3]) == 4 else "%y")
        return datetime.strptime(" ".join(match.groups()), spelling).date()
    if match := _DAY_OF_YEAR.fullmatch(text):
        day = datetime.strptime(" ".join(match.groups()), "%Y %j").date()
        return day if day.year == int(match[1]) else None
    if match := _SERIAL.fullmatch(text):
        return date(1899, 12, 30) + timedelta(days=int(match[1]))
    if _MILLISECONDS.fullmatch(text):  # Earth Engine's system:time_start
        return date(1970, 1, 1) + timedelta(milliseconds=float(text))
    if _MONTH.search(text) and len(text) < 60:
        # dateutil fills what is missing from a default: two defaults show whether it did.
        one, other = (
            parser.parse(text, default=datetime(2000 + n, n, n), dayfirst=True, ignoretz=True)
            for n in (1, 3)
        )
        return one.date() if one == other else None
    return None
