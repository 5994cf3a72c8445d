"""A table of text as Markdown, CSV and LaTeX. Whatever a cell holds stays text."""

import re
from collections.abc import Sequence

from lightning_vos.studies.report import Table
from lightning_vos.studies.spreadsheet import csv_bytes

# An underscore within a word, and an ampersand that begins no entity, mean nothing in Markdown.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#+-](?![\d.])|(?<=\d)[.)](?=\s)")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # After a row's end, these would be read as its arguments.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "–": "--",
    }
)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def to_markdown(table: Table) -> str:
    def plain(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(plain, cells))} |"

    grid = [line(table.header), "|---" * len(table.header) + "|", *map(line, table.rows)]
    parts = [f"**{plain(table.caption)}**"], grid, [f"- {plain(note)}" for note in table.notes]
    return "\n\n".join("\n".join(part) for part in parts if part) + "\n"


def to_csv(table: Table) -> str:
    """The notes are in a last column, one beside each row from the top, so that every line has the same cells."""
    width = len(table.header)
    rows = [*table.rows, *[[""] * width] * (len(table.notes) - len(table.rows))]
    notes = [*table.notes, *[""] * (len(rows) - len(table.notes))]
    lines = [[*table.header, "Notes on the table"], *([*row, note] for row, note in zip(rows, notes, strict=True))]
    return csv_bytes(lines).decode()


def to_latex(table: Table) -> str:
    """A `table` environment that needs no package."""

    def plain(text: str) -> str:
        return _one_line(text).translate(_LATEX)

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(plain, cells)) + r" \\"

    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{plain(table.caption)}}}",
        rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
        r"\hline",
        line(table.header),
        r"\hline",
        *map(line, table.rows),
        r"\hline",
        r"\end{tabular}",
        r"\par\smallskip\footnotesize\raggedright",
        *(rf"{plain(note)}\par" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
