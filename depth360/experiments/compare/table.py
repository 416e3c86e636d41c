"""The one way to make a table: rows down, and the scores on each dataset across."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import groupby
from typing import Any

from depth360.errors import InputError
from depth360.experiments.compare import notes
from depth360.experiments.compare.cells import BLANK, Block, Cell, Note, Table
from depth360.experiments.compare.collect import Row
from depth360.experiments.compare.comparison import Comparison, Difference
from depth360.experiments.compare.costs import COSTS, cost_cell, cost_of, device_note, devices_of
from depth360.experiments.compare.switches import differing_settings, switch_cell

USUAL_METRICS = ("absrel", "rmse", "d1")
_CAVEAT = "‡"
_ONE_SEED = "†"
_CHARACTERS_IN_A_COLUMN = 62  # of a two-column page, in LaTeX's \small


@dataclass(frozen=True)
class Layout:
    """What a table shows. The defaults are those of a report on folders."""

    metrics: Sequence[str] = USUAL_METRICS
    decimals: int | Mapping[str, int] = 4  # a metric that a mapping lacks has 4
    spread: bool = True  # the standard deviation over seeds
    cost: Sequence[str] = tuple(COSTS)
    switches: Mapping[str, str] | None = None  # each heading's setting; None for those that differ
    seeds: bool = True  # a column that counts them
    difference: bool = True  # from the baseline, in the first metric
    baseline: str | None = None  # by default the study's, or the first row
    rank_all: bool = False  # also the rows that are not alike
    corner: str = "Row"
    caption: str = ""
    label: str = ""
    wide: bool | None = True  # None to go by the text's length

    def rounded(self, metric: str, value: float) -> Decimal:
        places = self.decimals if isinstance(self.decimals, int) else self.decimals.get(metric, 4)
        with localcontext(rounding=ROUND_HALF_UP):  # a published 0.0935 is 0.094, although its float lies below
            return Decimal(f"{Decimal(repr(value)):.{places}f}")


@dataclass(frozen=True)
class _Part:
    """Some neighbouring columns, for every row."""

    block: Block
    cells: list[list[Cell]]
    records: list[dict[str, Any]]
    notes: list[Note]


def make_table(columns: Sequence[Comparison], layout: Layout) -> Table:
    """A table of comparisons that have the same rows in the same order, one for each dataset."""
    lines = list(zip(*(column.rows for column in columns), strict=True))
    rows = [next((row for row in line if row.results), line[0]) for line in lines]
    marks = notes.Marks()
    shared = [_shared_marks(marks, columns, line) for line in lines]
    parts = [_names(lines, shared, layout), _switches(rows, layout), _costs(columns, layout)]
    parts += [_scores(column, layout, marks, shared, prefixed=len(columns) > 1) for column in columns]

    cells = [[cell for part in parts for cell in part.cells[k]] for k in range(len(rows))]
    records = [{key: value for part in parts for key, value in part.records[k].items()} for k in range(len(rows))]
    grouped = groupby(zip(rows, cells, strict=True), lambda pair: pair[0].group)
    description = notes.describe_columns(columns)
    remarks = [Note(description)] * (bool(layout.caption) and any(column.example for column in columns))
    remarks += notes.notes_on_seeds(columns, layout.spread, layout.seeds)
    remarks += _ranking_note(columns, cells, layout)
    remarks += notes.notes_on_rows(columns)
    remarks += [*marks.notes(), *(note for part in parts for note in part.notes)]
    blocks = [part.block for part in parts if part.block.header]
    return Table(
        layout.caption or description,
        blocks,
        [(group, [line for _, line in pairs]) for group, pairs in grouped],
        sorted(dict.fromkeys(remarks), key=lambda note: bool(note.mark)),
        records,
        layout.label,
        _length(blocks, cells) > _CHARACTERS_IN_A_COLUMN if layout.wide is None else layout.wide,
    )


def _shared_marks(marks: notes.Marks, columns: Sequence[Comparison], line: Sequence[Row]) -> tuple[str, ...]:
    """A mark that all of a row's scores have stands at its name. Any other stands at the scores."""
    found = [marks.of(column, row) for column, row in zip(columns, line, strict=True) if row.results or row.quoted]
    return found[0] if len(set(found)) == 1 else ()


def _names(lines: Sequence[Sequence[Row]], shared: Sequence[tuple[str, ...]], layout: Layout) -> _Part:
    part = _Part(Block("", [layout.corner]), [], [], [])
    has_groups = any(line[0].group for line in lines)
    for line, marks in zip(lines, shared, strict=True):
        first = line[0]
        warnings = " ".join(notes.caveats([result for row in line for result in row.results]))
        part.cells.append([Cell(first.name, marks=marks + (_CAVEAT,) * bool(warnings), cite=first.cite)])
        part.records.append({"row": first.name} | ({"group": first.group} if has_groups else {}))
        if warnings:
            part.notes.append(Note(f"{first.name}: {warnings}", _CAVEAT))
    return part


def _switches(rows: Sequence[Row], layout: Layout) -> _Part:
    switches = differing_settings(rows) if layout.switches is None else layout.switches
    for setting in switches.values():
        if not any(setting in row.settings for row in rows):
            choices = ", ".join(differing_settings(rows).values()) or "none"
            raise InputError(f"No row has the setting {setting}. Those that differ among the rows are: {choices}.")
    cells = [[switch_cell(row, setting) for setting in switches.values()] for row in rows]
    records = [{setting: row.settings.get(setting) for setting in switches.values()} for row in rows]
    return _Part(Block("", list(switches)), cells, records, [])


def _costs(columns: Sequence[Comparison], layout: Layout) -> _Part:
    """Each row's cost at the first dataset's height, since it depends on that."""
    heights = [column.data.get("height", 0) for column in columns]
    height = next(filter(None, heights), 0)
    like = [column.rows for column, own in zip(columns, heights, strict=True) if own == height]
    costs = [next(filter(None, map(cost_of, line)), {}) if layout.cost else {} for line in zip(*like, strict=True)]
    devices = devices_of(costs)
    keys = layout.cost if devices else ()
    cells = [[cost_cell(cost, key, devices) for key in keys] for cost in costs]
    remarks = [device_note(devices, height)] if "latency_ms" in keys else []
    if "gflop" in keys and len(like) < len(columns):
        remarks.append(Note(f"GFLOP at {height}×{2 * height}."))
    return _Part(Block("", [COSTS[key][0] for key in keys]), cells, costs, remarks)


def _scores(
    column: Comparison, layout: Layout, marks: notes.Marks, shared: Sequence[tuple[str, ...]], prefixed: bool
) -> _Part:
    first = layout.metrics[0]
    baseline = column.baseline(layout.baseline) if layout.difference else None
    differences, scenes = column.differences(baseline, first)
    infos = [column.info(metric) for metric in layout.metrics]
    header = ["n"] * layout.seeds + [f"{info.heading} {'↑' if info.higher_is_better else '↓'}" for info in infos]
    header += [f"Δ {infos[0].heading} [95% interval]"] * bool(differences)
    part = _Part(Block(column.heading, header), [], [], [])
    places = {metric: _places(column, metric, layout) for metric in layout.metrics}
    for row, at_name in zip(column.rows, shared, strict=True):
        cells = [_count(row)] * layout.seeds
        record = _facts(column, row)
        for metric in layout.metrics:
            score = column.score(row, metric)
            record |= {metric: score and score.mean, f"{metric}_std": score and score.deviation}
            if score is None:
                cells.append(Cell(BLANK))
                continue
            mean = f"{layout.rounded(metric, score.mean):f}"
            spread = (
                "" if score.deviation is None or not layout.spread else f"{layout.rounded(metric, score.deviation):f}"
            )
            own_marks = () if at_name else marks.of(column, row)
            cells.append(Cell(mean, places[metric].get(row.name, ""), own_marks, spread=spread))
        if differences and baseline:
            difference = differences.get(row.name)
            cells.append(Cell("baseline") if row is baseline else _difference(difference, layout, row, baseline))
            value, width = difference or (None, None)
            low, high = (None, None) if value is None or width is None else (value - width, value + width)
            record |= {"baseline": baseline.name, f"{first}_delta": value, "delta_low": low, "delta_high": high}
        part.cells.append(cells)
        part.records.append({f"{column.heading}/" * prefixed + key: value for key, value in record.items()})
    if differences and scenes:
        place = f" on {column.heading}" * prefixed
        part.notes.append(Note(f"The interval{place} covers the choice of seeds and of the {scenes} scenes."))
    if any(_ONE_SEED in cells[-1].marks for cells in part.cells):
        part.notes.append(
            Note("Too narrow: a trained row has one seed, so its spread over seeds is unknown.", _ONE_SEED)
        )
    return part


def _places(column: Comparison, metric: str, layout: Layout) -> dict[str, Any]:
    """The best and the second best rows by name, as their scores are printed. Equal scores share a place."""
    sign = column.info(metric).sign
    scores = {row.name: column.score(row, metric) for row in (column.rows if layout.rank_all else column.alike())}
    printed = {name: sign * layout.rounded(metric, score.mean) for name, score in scores.items() if score}
    awarded = ("best", "second")[: max(len(printed) - 1, 0)]  # the last of one or two has won nothing
    places = dict(zip(sorted(set(printed.values())), awarded, strict=False))
    return {name: places[value] for name, value in printed.items() if value in places}


def _ranking_note(columns: Sequence[Comparison], cells: Sequence[Sequence[Cell]], layout: Layout) -> list[Note]:
    places = {cell.place for line in cells for cell in line}
    if "best" not in places:
        return []
    text = "The best is bold" + ", and the second best underlined" * ("second" in places)
    scored = sum(bool(row.results or row.quoted) for column in columns for row in column.rows)
    if scored > sum(len(column.alike()) for column in columns):
        text += ", whatever the protocol" if layout.rank_all else ". Other protocols and alignments are not ranked"
    return [Note(f"{text}.")]


def _count(row: Row) -> Cell:
    if row.quoted:
        return Cell(BLANK)
    gaps = notes.gaps(row)
    return Cell(f"{len(row.results)} of {len(row.states)} ({gaps})" if gaps else str(len(row.results)))


def _facts(column: Comparison, row: Row) -> dict[str, Any]:
    """What a record says about a row's scores on one dataset."""
    if quoted := row.quoted:
        facts = {"protocol": quoted.protocol or "unknown", "alignment": quoted.alignment, "published_in": quoted.source}
        return {"dataset": quoted.dataset, **facts}
    facts = {}
    if data := column.data:
        keys = ("generated", "split", "height", "fingerprint", "panoramas", "partial")
        facts = {"dataset": data["name"], **{key: data[key] for key in keys}, "protocol": column.protocol}
    kind = row.results[0].content["kind"] if row.results else None
    return facts | {
        "truth_left_out": notes.truth_left_out(column),
        "kind": kind,
        "alignment": column.alignment(row),
        "n": len(row.results),
        "missing": notes.gaps(row),
        "caveats": " ".join(notes.caveats(row.results)),
    }


def _difference(difference: Difference | None, layout: Layout, *rows: Row) -> Cell:
    def signed(value: float) -> str:
        return f"{layout.rounded(layout.metrics[0], value):+f}"

    if difference is None:
        return Cell(BLANK)
    value, width = difference
    if width is None:
        return Cell(signed(value))
    lone = any(len(row.results) == 1 and "checkpoint" in row.results[0].content for row in rows)
    return Cell(f"{signed(value)} [{signed(value - width)}, {signed(value + width)}]", marks=(_ONE_SEED,) * lone)


def _length(blocks: Sequence[Block], cells: Sequence[Sequence[Cell]]) -> int:
    """About how many characters a line takes, with two between neighbours."""
    header = [text for block in blocks for text in block.header]
    return sum(2 + max(len(text), *(len(line[k].whole) for line in cells)) for k, text in enumerate(header))
