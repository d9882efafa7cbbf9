"""From lines of text to rows of cells, and which character separates the cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxlearn.tables.spelling import is_number, is_word

SEPARATORS = ("\t", ";", "|", ",", " ")  # In a tie the rarer wins: it is seldom there by chance.

_MOST_TITLES = 5
_QUOTED_OR_TAB = re.compile(r'("[^"]*")|\t')
INVISIBLE = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\ufeff"


class Row(NamedTuple):
    """The cells of a line, without the empty ones at its end."""

    line: int
    cells: list[str]


def trimmed(raw: Iterable[str]) -> list[str]:
    """The cells of a `Row`."""
    cells = [cell.strip(INVISIBLE) for cell in raw]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not empty. A space as the separator means any run of spaces and tabs."""
    if separator == " ":
        lines = (_QUOTED_OR_TAB.sub(lambda found: found[1] or " ", line) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    last_line = 0
    try:
        for raw in reader:
            cells = trimmed(raw)
            # A line break in a quoted cell is allowed, but not a whole row behind a stray quote.
            if reader.line_num > last_line + 1 and _swallows_a_row(raw, separator):
                raise csv.Error("a cell runs on into the rows below")
            if cells:
                yield Row(last_line + 1, cells)
            last_line = reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {last_line + 1}: {error}; is a quotation mark unclosed?") from None


def find_separator(lines: Sequence[str]) -> str:
    """The separator that uncovers the most numbers."""

    def score(separator: str) -> tuple[int, float]:
        # Tabs count as spaces only once spaces have won, or spaces would win in every TSV file.
        scored = [line.replace("\t", "_") for line in lines] if separator == " " else lines
        cells = [cell for line in scored for cell in _cells(line, separator)]
        numbers = sum(map(is_number, cells))
        return numbers, numbers / max(len(cells), 1)

    lines = [line for line in lines if line.strip(INVISIBLE + ",;")]
    present = [s for s in SEPARATORS if any(s in line for line in lines)]
    if " " in present and any(_separates_words(lines, s) for s in present[:-1]):
        present.remove(" ")  # Spaces would only uncover the numbers in a text such as "10 to 20".
    if "," in present and any(_has_names_without_commas(lines, s) for s in present if s in ";|\t"):
        present.remove(",")  # Commas would only cut a line such as "1,5;west;2,5" at its decimals.
    best = max(present, key=score, default=",")
    return " " if best == "\t" and _mixes_spaces_and_tabs(lines) else best


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(split([line], separator), Row(0, [])).cells
    except ValueError:  # Under the wrong separator, a wide line is one overlong cell.
        return []


def _swallows_a_row(cells: list[str], separator: str) -> bool:
    later_lines = (line for cell in cells for line in cell.splitlines()[1:])
    return any(
        separator in line and any(map(is_number, line.split(separator))) for line in later_lines
    )


def _separates_words(lines: Sequence[str], separator: str) -> bool:
    """Whether the first line splits into words, and every other line into as many cells."""
    first, *rest = (_cells(line, separator) for line in lines)
    is_regular = len(first) > 1 and all(len(cells) == len(first) for cells in rest)
    return is_regular and all(map(is_word, first)) and not re.search(r"\d,\d", lines[0])


def _has_names_without_commas(lines: Sequence[str], separator: str) -> bool:
    """Whether a line with no comma, after any titles, names the columns of the lines below it."""
    tops = range(min(len(lines) - 1, _MOST_TITLES + 1))
    return any("," not in lines[top] and _separates_words(lines[top:], separator) for top in tops)


def _mixes_spaces_and_tabs(lines: Sequence[str]) -> bool:
    """Whether spaces separate numbers between the tabs, and all lines then have equal widths."""

    def is_several_numbers(cell: str) -> bool:
        return " " in cell and not is_number(cell) and all(map(is_number, cell.split()))

    return len({len(_cells(line, " ")) for line in lines}) == 1 and any(
        is_several_numbers(cell) for line in lines for cell in _cells(line, "\t")
    )
