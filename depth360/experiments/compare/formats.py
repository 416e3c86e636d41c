"""Tables for the terminal, Markdown, CSV and HTML. In each, names stay text."""

import base64
import csv
import html
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.text import Text

from depth360.experiments.compare.cells import Cell, Note, Table
from depth360.storage import spreadsheet_text
from depth360.terminal import print_table

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: #fff; margin: 2rem auto; max-width: 96rem;
  padding: 0 1.5rem }
h2 { font-size: 1.05rem; margin-top: 2.5rem }
div { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; border-block: 2px solid }
th, td { padding: .3rem .55rem; text-align: center; white-space: nowrap }
thead th:not(:empty) { border-bottom: 1px solid; white-space: normal }
th:first-child, td:first-child { text-align: left }
tbody + tbody { border-top: 1px solid }
tbody th { font-weight: normal; font-style: italic }
tbody tr:nth-child(even) { background: #f3f4f6 }
p { color: #555; font-size: 13px }
img { max-width: 100%; display: block; margin-top: 1rem }
"""


def show(table: Table) -> None:
    def marked(marks: Sequence[str]) -> str:
        return "".join(f" ({mark})" if mark.isalpha() else f" {mark}" for mark in marks)

    def styled(cell: Cell) -> Text:
        return Text(cell.whole + marked(cell.marks), {"best": "bold", "second": "underline"}.get(cell.place, ""))

    header = [
        (f"{block.heading * (k == 0)}\n" if table.has_headings else "") + text
        for block in table.blocks
        for k, text in enumerate(block.header)
    ]
    rows = []
    for group, lines in table.groups:
        rows += [[Text(group, "italic")]] * bool(group)
        rows += [list(map(styled, line)) for line in lines]
    print(f"\n{table.caption}")
    print_table(header, rows)
    for note in table.notes:
        print(f"{marked([note.mark] if note.mark else [])} {note.text}".strip())


def as_markdown(tables: Sequence[Table]) -> str:
    def text(plain: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(plain.split()))

    def paragraph(escaped: str) -> str:
        """Nor may its start make it an item of a list."""
        return re.sub(r"^(\d*)([-+.)])(?=[ -])", r"\1\\\2", escaped)

    def styled(cell: Cell) -> str:
        form = {"best": "**{}**", "second": "<ins>{}</ins>"}.get(cell.place, "{}")
        return form.format(text(cell.whole)) + _superscript(cell.marks)

    parts = []
    for table in tables:
        header = [
            f"{text(block.heading)}<br>" * bool(block.heading) + text(name)
            for block in table.blocks
            for name in block.header
        ]
        rows = [header, [":--", *[":-:"] * (table.width - 1)]]
        for group, lines in table.groups:
            rows += [[f"*{text(group)}*", *[""] * (table.width - 1)]] * bool(group)
            rows += [list(map(styled, line)) for line in lines]
        parts += [paragraph(text(table.caption)), "\n".join(f"| {' | '.join(row)} |" for row in rows)]
        parts += [paragraph(" ".join(_note(note, text(note.text)) for note in table.notes))] * bool(table.notes)
    return "\n\n".join(parts) + "\n"


def as_rows(tables: Sequence[Table]) -> tuple[list[str], list[list[Any]]]:
    """A header and every table's unrounded rows. Only rows with the same ``table`` number may be ranked together."""
    records = [{"table": number, **record} for number, table in enumerate(tables, 1) for record in table.records]
    header = list(dict.fromkeys(key for record in records for key in record))
    return header, [[record.get(key) for key in header] for record in records]


def as_csv(tables: Sequence[Table]) -> str:
    header, rows = as_rows(tables)
    text = io.StringIO()
    cells = ([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows))
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def as_html(sections: Sequence[Table | Path]) -> str:
    """One page of tables and PNG pictures that needs no other file."""
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f"<title>depth360 comparison</title><style>{_STYLE}</style><h1>Comparison</h1>",
        *(_html_table(section) if isinstance(section, Table) else _html_picture(section) for section in sections),
    ]
    return "\n".join([*parts, "</html>", ""])


def _html_table(table: Table) -> str:
    def styled(cell: Cell) -> str:
        form = {"best": "<b>{}</b>", "second": "<u>{}</u>"}.get(cell.place, "{}")
        return f"<td>{form.format(html.escape(cell.whole))}{_superscript(cell.marks)}</td>"

    def heading(text: str, span: int = 1) -> str:
        return f'<th colspan="{span}">{html.escape(text)}</th>'

    def row(cells: Sequence[str]) -> str:
        return f"<tr>{''.join(cells)}</tr>"

    parts = [f"<h2>{html.escape(table.caption)}</h2>", "<div><table><thead>"]
    parts += [row([heading(block.heading, len(block.header)) for block in table.blocks])] * table.has_headings
    parts += [row([heading(text) for block in table.blocks for text in block.header]), "</thead>"]
    for group, lines in table.groups:
        parts += ["<tbody>", *[row([heading(group, table.width)])] * bool(group)]
        parts += [*(row(list(map(styled, line))) for line in lines), "</tbody>"]
    notes = " ".join(_note(note, html.escape(note.text)) for note in table.notes)
    return "\n".join([*parts, "</table></div>", f"<p>{notes}</p>"])


def _html_picture(path: Path) -> str:
    source = f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"
    return f'<img alt="{html.escape(path.stem)}" src="{source}">'


def _superscript(marks: Sequence[str]) -> str:
    return f"<sup>{','.join(marks)}</sup>" if marks else ""


def _note(note: Note, escaped: str) -> str:
    return f"{_superscript([note.mark])} {escaped}" if note.mark else escaped
