"""Tables and figures as LaTeX floats, and a page that shows them. Names stay text."""

import re
from collections.abc import Sequence

from depth360.experiments.compare.cells import Cell, Table

SIGNATURE = r"% Written by depth360 compare. Needs \usepackage{amssymb,booktabs,graphicx}."
COLUMN = 3.25  # inches, as in CVPR's style
PAGE = 6.875

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"}
_ESCAPES |= {character: f"{{{character}}}" for character in "[]*"}  # they would extend the \\ before them
_ESCAPES |= {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "–": "--",
    "−": "$-$",
    "✓": r"\checkmark{}",
}
_MATHS = {"±": "pm", "×": "times", "↑": "uparrow", "↓": "downarrow", "†": "dagger", "‡": "ddagger"}
_MATHS |= {"≤": "le", "≥": "ge", "→": "to", "←": "gets", "≈": "approx", "≠": "ne", "∞": "infty", "ℓ": "ell"}
_GREEK = """
    alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi omega
    Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega
"""
_MATHS |= dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True))
_ESCAPES |= {character: f"$\\{name}$" for character, name in _MATHS.items()}


def as_latex(tables: Sequence[Table]) -> str:
    return "\n".join([SIGNATURE, *(line for table in tables for line in _float(table))])


def figure_as_latex(name: str, caption: str, width: float) -> str:
    """A float for ``name``.pdf, which is ``width`` inches wide, and so is not scaled unless the column is narrower."""
    kind = "figure*" if width > (COLUMN + PAGE) / 2 else "figure"
    lines = [SIGNATURE, f"\\begin{{{kind}}}[tp]", r"\centering", _at_most_a_line(f"\\includegraphics{{{name}.pdf}}")]
    return "\n".join([*lines, f"\\caption{{{_text(caption)}}}", f"\\label{{fig:{name}}}", f"\\end{{{kind}}}", ""])


def page_as_latex(floats: Sequence[str]) -> str:
    """A two-column document with the measures of a conference paper, which reads in the named files."""
    lines = [
        SIGNATURE,
        r"\documentclass[10pt,twocolumn]{article}",
        f"\\usepackage[letterpaper,textwidth={PAGE}in,textheight=8.875in,columnsep={PAGE - 2 * COLUMN}in]{{geometry}}",
        r"\usepackage{amssymb,booktabs,graphicx,mathptmx}",
        r"\begin{document}",
        *(f"\\input{{{name}.tex}}" for name in floats),
        r"\end{document}",
    ]
    return "\n".join([*lines, ""])


def _text(plain: str) -> str:
    apart = re.sub(r"(?<=-)-", "\0-", " ".join(plain.split()))  # two hyphens would become a dash
    escaped = "".join(_ESCAPES.get(character, character) for character in apart).replace("\0", "{}")
    return re.sub(r"(^| |\{\[\})-(?=\d)", r"\1$-$", escaped)


def _superscript(marks: Sequence[str]) -> str:
    return f"\\textsuperscript{{{','.join(map(_text, marks))}}}" if marks else ""


def _cell(cell: Cell) -> str:
    text = _text(cell.text)
    if cell.place:  # the spread is set smaller, and takes no part in the ranking
        mean, sign, spread = text.partition(r" $\pm$ ")
        text = f"\\{'textbf' if cell.place == 'best' else 'underline'}{{{mean}}}{sign}{spread}"
    text = re.sub(r"(?<=[\d}]) \$\\pm\$ ([\d.]+)$", r"{\\scriptsize$\\,\\pm\\,$\1}", text)
    return text + f"~\\cite{{{cell.cite}}}" * bool(cell.cite) + _superscript(cell.marks)


def _at_most_a_line(content: str) -> str:
    return f"\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n{content}}}"


def _float(table: Table) -> list[str]:
    kind = "table*" if table.wide else "table"
    lines = [f"\\begin{{{kind}}}[tp]", r"\centering", f"\\caption{{{_text(table.caption)}}}"]
    lines += [f"\\label{{tab:{table.label}}}"] * bool(table.label)
    lines += [r"\smallskip\small\setlength{\tabcolsep}{4pt}", _at_most_a_line("\n".join(_tabular(table)))]
    if table.notes:
        notes = [_superscript([note.mark] if note.mark else []) + _text(note.text) for note in table.notes]
        lines += [r"\par\smallskip\parbox{\linewidth}{\footnotesize\raggedright", *notes, "}"]
    return [*lines, f"\\end{{{kind}}}", ""]


def _tabular(table: Table) -> list[str]:
    def row(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    lines = [f"\\begin{{tabular}}{{l{'c' * (table.width - 1)}}}", r"\toprule"]
    if table.has_headings:
        lines.append(row([f"\\multicolumn{{{len(b.header)}}}{{c}}{{{_text(b.heading)}}}" for b in table.blocks]))
        first = 1
        for block in table.blocks:
            last = first + len(block.header) - 1
            lines += [f"\\cmidrule(lr){{{first}-{last}}}"] * bool(block.heading)
            first = last + 1
    lines.append(row([_text(text) for block in table.blocks for text in block.header]))
    for group, cells in table.groups:
        lines.append(r"\midrule")
        lines += [row([f"\\multicolumn{{{table.width}}}{{l}}{{\\textit{{{_text(group)}}}}}"])] * bool(group)
        lines += [row(list(map(_cell, line))) for line in cells]
    return [*lines, r"\bottomrule", r"\end{tabular}"]
