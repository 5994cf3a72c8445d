"""CSV in which a user's text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_NUMBER = re.compile(r"[-+]\d+(\.\d+)?(e[-+]?\d+)?")


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """Text that would be run as a formula gets a leading apostrophe. The byte-order mark makes Excel read UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _inert(value: object) -> object:
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        return value
    return f"'{value}" if _FORMULA.match(value) else value
