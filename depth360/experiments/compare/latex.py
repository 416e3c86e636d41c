"""Tables and figures as LaTeX floats, and a page that shows them. Names stay text."""

import re
from collections.abc import Mapping, Sequence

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


def is_wide(width: float) -> bool:
    """Whether a figure of this many inches spans both columns."""
    return width > (COLUMN + PAGE) / 2


def figure_as_latex(name: str, caption: str, width: float) -> str:
    """A float for ``name``.pdf, which is ``width`` inches wide, and so is not scaled unless the column is narrower."""
    kind = "figure*" if is_wide(width) else "figure"
    lines = [SIGNATURE, f"\\begin{{{kind}}}[tp]", r"\centering", _at_most_a_line(f"\\includegraphics{{{name}.pdf}}")]
    return "\n".join([*lines, f"\\caption{{{_text(caption)}}}", f"\\label{{fig:{name}}}", f"\\end{{{kind}}}", ""])


def page_as_latex(floats: Mapping[str, bool]) -> str:
    """A two-column document with the measures of a conference paper, for named floats and whether each is wide."""
    inputs = {name: f"\\input{{{name}.tex}}" for name in floats}
    lines = [
        SIGNATURE,
        r"\documentclass[10pt,twocolumn]{article}",
        f"\\usepackage[letterpaper,textwidth={PAGE}in,textheight=10in,columnsep={PAGE - 2 * COLUMN}in]{{geometry}}",
        r"\usepackage{amssymb,booktabs,graphicx,mathptmx}",
        r"\pagestyle{empty}\renewcommand{\dbltopfraction}{0.9}\renewcommand{\textfraction}{0.04}",
        r"\renewcommand{\topfraction}{0.96}\renewcommand{\dblfloatpagefraction}{0.9}\setcounter{dbltopnumber}{4}",
        r"\renewcommand{\floatpagefraction}{0.9}\makeatletter\setlength{\@fptop}{0pt}\makeatother",
        r"\begin{document}",
        *(inputs[name] for name, wide in floats.items() if wide),
        "% LaTeX holds wide floats back for the second page, so the first is dropped.",
        r"\AddToHookNext{shipout/before}{\DiscardShipoutBox}\null\newpage\null\newpage",
        *(inputs[name] for name, wide in floats.items() if not wide),
        r"\null",
        r"\end{document}",
    ]
    return "\n".join([*lines, ""])


def _text(plain: str) -> str:
    apart = re.sub(r"(?<=-)-", "\0-", " ".join(plain.split()))  # two hyphens would become a dash
    escaped = "".join(_ESCAPES.get(character, character) for character in apart).replace("\0", "{}")
    return re.sub(r"(^| |\{\[\})-(?=\d)", r"\1$-$", escaped)


def _superscript(marks: Sequence[str]) -> str:
    return f"\\textsuperscript{{{','.join(map(_text, marks))}}}" if marks else ""


def _cell(cell: Cell, usual_spread: str) -> str:
    """A score without a spread leaves room for that of the others in its column, so that the digits line up."""
    text = {"best": "\\textbf{%s}", "second": "\\underline{%s}"}.get(cell.place, "%s") % _text(cell.text)
    text += f"~\\cite{{{cell.cite}}}" * bool(cell.cite)
    if not usual_spread:
        return text + _superscript(cell.marks)
    spread = f"{{\\scriptsize$\\,\\pm\\,${cell.spread or usual_spread}}}"
    marks = f"\\rlap{{{_superscript(cell.marks)}}}" * bool(cell.marks)
    return text + (spread + marks if cell.spread else f"{marks}\\phantom{{{spread}}}")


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
    columns = zip(*(line for _, cells in table.groups for line in cells), strict=True)
    spreads = [max((cell.spread for cell in column), key=len) for column in columns]
    for group, cells in table.groups:
        lines.append(r"\midrule")
        lines += [row([f"\\multicolumn{{{table.width}}}{{l}}{{\\textit{{{_text(group)}}}}}"])] * bool(group)
        lines += [row(list(map(_cell, line, spreads, strict=True))) for line in cells]
    return [*lines, r"\bottomrule", r"\end{tabular}"]
