"""Decides whether a column holds numbers, text, or numbers with a fault."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpcore.arrays import Floats
from gpcore.primitives import NUMERAL
from problems.dataset import PLAIN_TEXT

#: How a missing cell may be spelled, in any case.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", ".", "-", "–", "—")
_SPACERS = "[ '’\u00a0\u202f\u2009]"
#: What a person would take for a number: any marks between digits, a currency, a bound or a unit.
_LOOKS_NUMERIC = (
    rf"^(?:[-+(<>≤≥~='\p{{Sc}}\s\p{{Z}}]|[A-Z]{{3}}\p{{Z}})*"
    rf"(?:\d+(?:(?:{_SPACERS}|[.,_])\d{{3}}|,\d\d)*(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][-+]?\d+)?"
    r"\p{Z}*(?:[-)%*\p{Sc}]|[°\pL][\pL/²³]{0,5})?$"
)


class NotNumbers(Exception):
    """Says why a column cannot be read as numbers."""


def numbers_in(column: pa.ChunkedArray, decimal: str) -> Floats:
    """The column as float64, with NaN in missing cells."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    is_kind = pa.types
    if is_kind.is_string(kind) or is_kind.is_large_string(kind) or is_kind.is_string_view(kind):
        numbers = _parse(column.cast(pa.large_string()), decimal)
    elif is_kind.is_decimal(kind):
        # By way of text, which rounds correctly.
        numbers = column.cast(pa.string()).cast(pa.float64())
    elif is_kind.is_primitive(kind) and not is_kind.is_temporal(kind):
        numbers = column.cast(pa.float64(), safe=False)
    else:
        raise NotNumbers(PLAIN_TEXT)
    values = numbers.to_numpy()
    if len(infinite := np.flatnonzero(np.isinf(values))):
        raise NotNumbers(f"{_cell(column, infinite[0])}, which is not finite; correct or empty it")
    return values


def _parse(column: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64())
    text = pc.utf8_lower(pc.utf8_trim_whitespace(column))
    text = pc.if_else(pc.is_in(text, pa.array(MISSING, text.type)), None, text)
    truths = pc.index_in(text, pa.array(["false", "true"], text.type))
    if truths.null_count == text.null_count:
        return truths.cast(pa.float64())
    text = _without_grouping(pc.replace_substring(text, "−", "-"), decimal)
    numeral = NUMERAL.pattern.replace(r"\.", f"[{decimal}]")
    stray = pc.index(pc.match_substring_regex(text, f"^{numeral}$"), False).as_py()
    if stray < 0:
        return pc.replace_substring(text, ",", ".").cast(pa.float64())
    # Distinct values count, so that a marker such as "below limit" cannot outvote the numbers.
    distinct = pc.unique(pc.filter(pc.utf8_trim_whitespace(column), pc.is_valid(text)))
    alike = pc.match_substring_regex(pc.replace_substring(distinct, "−", "-"), _LOOKS_NUMERIC)
    if 2 * alike.true_count < len(distinct):
        raise NotNumbers(PLAIN_TEXT)
    raise NotNumbers(_cell(column, stray) + _advice(text[stray].as_py(), decimal))


def _without_grouping(text: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Drop thousands separators where they cannot be decimal marks."""
    mark = "[,]" if decimal == "." else "[.]"
    proof = rf"^[-+]?[1-9]\d{{0,2}}{mark}\d{{3}}(?:[{decimal}]|{mark}\d{{3}})"
    if not pc.any(pc.match_substring_regex(text, proof)).as_py():
        mark = _SPACERS
    pattern = rf"^[-+]?[1-9]\d{{0,2}}(?:{mark}\d{{3}})+(?:[{decimal}]\d*)?$"
    grouped = pc.match_substring_regex(text, pattern)
    if not pc.any(grouped).as_py():
        return text
    return pc.if_else(grouped, pc.replace_substring_regex(text, mark, ""), text)


def _cell(column: pa.ChunkedArray, row: int) -> str:
    return f"data row {row + 1:,} holds {column[int(row)].as_py()!r:.60}"


def _advice(cell: str, decimal: str) -> str:
    other, name = (",", "comma") if decimal == "." else (".", "point")
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}[{other}]\d{{3}}", cell):
        return (
            f", whose {name} may mark decimals or thousands. If thousands, save the file without "
            f'them; if decimals, set decimal = "{other}"'
        )
    if re.fullmatch(rf"[-+]?(?:\d|{_SPACERS}|[{decimal}])*[{other}]\d+(?:e[-+]?\d+)?", cell):
        return f', which has a decimal {name}; set decimal = "{other}"'
    return ", which is not a plain number; correct or empty the cell, or delete its row"
