"""Tables for the terminal, Markdown, CSV, LaTeX and HTML. In each, names stay text."""

import base64
import csv
import html
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.text import Text

from depth360.experiments.compare.table import Bold, Table
from depth360.storage import spreadsheet_text
from depth360.terminal import print_table

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_LATEX |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": "--",
    "✓": r"\checkmark{}",
}
_MATHS = {
    "±": "pm",
    "×": "times",
    "↑": "uparrow",
    "↓": "downarrow",
    "†": "dagger",
    "‡": "ddagger",
    "≤": "le",
    "≥": "ge",
    "→": "to",
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omega pi rho sigma tau phi Delta"
_MATHS |= dict(zip("αβγδεζηθικλμνξωπρστφΔ", _GREEK.split(), strict=True))
_LATEX |= {character: f"$\\{name}$" for character, name in _MATHS.items()}
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: #fff; margin: 2rem auto; max-width: 96rem;
  padding: 0 1.5rem }
h2 { font-size: 1.05rem; margin-top: 2.5rem }
div { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; border-block: 2px solid }
th, td { padding: .3rem .55rem; text-align: center; white-space: nowrap }
th { border-bottom: 1px solid; white-space: normal }
th:first-child, td:first-child { text-align: left }
tbody tr:nth-child(even) { background: #f3f4f6 }
p { color: #555; font-size: 13px }
img { max-width: 100% }
"""


def show(table: Table) -> None:
    print(f"\n{table.caption}")
    print_table(table.header, [[Text(c, "bold") if isinstance(c, Bold) else c for c in line] for line in table.cells])
    for note in table.notes:
        print(note)


def as_markdown(tables: Sequence[Table]) -> str:
    def text(cell: str) -> str:
        plain = re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(cell.split()))
        return f"**{plain}**" if isinstance(cell, Bold) else plain

    blocks = []
    for table in tables:
        rule = [":--", *[":-:"] * (len(table.header) - 1)]
        lines = [map(text, table.header), rule, *(map(text, line) for line in table.cells)]
        blocks += [text(table.caption), "\n".join(f"| {' | '.join(line)} |" for line in lines)]
        blocks += [" ".join(map(text, table.notes))] * bool(table.notes)
    return "\n\n".join(blocks) + "\n"


def as_latex(tables: Sequence[Table]) -> str:
    def text(cell: str) -> str:
        plain = "".join(_LATEX.get(character, character) for character in " ".join(cell.split()))
        plain = re.sub(r"(^|[ }])-(?=\d)", r"\1$-$", plain)
        return f"\\textbf{{{plain}}}" if isinstance(cell, Bold) else plain

    lines = [r"% Needs \usepackage{amssymb,booktabs,graphicx}."]
    for table in tables:
        header, *rows = (" & ".join(map(text, line)) + r" \\" for line in (table.header, *table.cells))
        lines += [r"\begin{table*}", r"\centering", f"\\caption{{{text(' '.join([table.caption, *table.notes]))}}}"]
        lines.append(r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%")
        lines += [f"\\begin{{tabular}}{{l{'c' * (len(table.header) - 1)}}}", r"\toprule", header, r"\midrule", *rows]
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""]
    return "\n".join(lines)


def as_rows(tables: Sequence[Table]) -> tuple[list[str], list[list[Any]]]:
    """A header and every table's unrounded rows. Only rows with the same ``table`` number may be ranked together."""
    records = [{"table": number, **record} for number, table in enumerate(tables, 1) for record in table.records]
    header = list(dict.fromkeys(key for record in records for key in record))
    return header, [[record.get(key) for key in header] for record in records]


def as_csv(tables: Sequence[Table]) -> str:
    (header, rows) = as_rows(tables)
    text = io.StringIO()
    cells = ([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows))
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def as_html(sections: Sequence[tuple[Table, Sequence[Path]]]) -> str:
    """One page of tables, each followed by its pictures, that needs no other file."""

    def row(tag: str, cells: Sequence[str]) -> str:
        texts = (f"<b>{html.escape(cell)}</b>" if isinstance(cell, Bold) else html.escape(cell) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"

    parts = [
        '<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    ]
    parts += [f"<title>depth360 comparison</title><style>{_STYLE}</style><h1>Comparison</h1>"]
    for table, pictures in sections:
        parts += [
            f"<h2>{html.escape(table.caption)}</h2>",
            f"<div><table><thead>{row('th', table.header)}</thead><tbody>",
        ]
        parts += [*(row("td", line) for line in table.cells), "</tbody></table></div>"]
        parts.append(f"<p>{html.escape(' '.join(table.notes))}</p>")
        for path in pictures:
            parts.append(
                f'<img alt="{path.stem}" src="data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}">'
            )
    return "\n".join([*parts, "</html>", ""])
