"""What a table says besides its numbers: the data and the protocol, and everything that sets a row apart."""

from collections import defaultdict
from collections.abc import Sequence
from string import ascii_lowercase

from depth360.experiments.compare.cells import Note
from depth360.experiments.compare.collect import Result, Row
from depth360.experiments.compare.comparison import Comparison
from depth360.metrics.catalogue import ALIGNMENTS
from depth360.runs.basis import Basis
from depth360.runs.labels import dataset_label, describe_resizing, describe_share


class Marks:
    """Gives a letter to each kind of score that is not plainly the protocol's."""

    def __init__(self) -> None:
        self._letters: dict[str, str] = {}

    def of(self, column: Comparison, row: Row) -> tuple[str, ...]:
        if not (text := departure(column, row)):
            return ()
        rounds, place = divmod(len(self._letters), len(ascii_lowercase))
        return (self._letters.setdefault(text, ascii_lowercase[place] * (rounds + 1)),)

    def notes(self) -> list[Note]:
        return [Note(text, letter) for text, letter in self._letters.items()]


def departure(column: Comparison, row: Row) -> str:
    """How a row's scores differ in kind from the protocol's; empty if they do not."""
    if row.quoted:
        return row.quoted.describe()
    if (alignment := column.alignment(row)) is None or alignment == column.own_alignment:
        return ""
    return f"Relative {row.results[0].content['kind']}, {ALIGNMENTS[alignment]} with each panorama's truth."


def caveats(results: Sequence[Result]) -> list[str]:
    """What a reader must know before trusting these scores."""
    found = []
    for content in (result.content for result in results):
        if content["overlap"]:
            found.append(f"OVERLAP: {content['overlap']} of these panoramas were seen in training.")
        found += [f"{name} was edited between training and this score." for name in content["edited"]]
        edited = Basis(code=content["code"]).edited_classes()
        found += [f"Outdated: {name} was edited after this score." for name in edited]
        found += content["warnings"]
        found += content["notes"] if "predictions" in content else []
    return list(dict.fromkeys(found))


def gaps(row: Row) -> str:
    """The seeds that have no result, each with the reason."""
    scored = {result.seed for result in row.results}
    lacking = {seed: state for seed, state in row.states.items() if seed not in scored}
    return "; ".join(state if seed is None else f"seed {seed} {state}" for seed, state in lacking.items())


def truth_left_out(column: Comparison) -> float | None:
    """The same for every result of a comparison, if any has recorded it."""
    shares = (result.content["truth_left_out"] for row in column.rows for result in row.results)
    return next((share[column.protocol] for share in shares if column.protocol in share), None)


def describe_columns(columns: Sequence[Comparison]) -> str:
    """The panoramas and the protocol. Rules that all the columns share are stated once."""
    scored = [(column, column.example) for column in columns if column.example]
    if not scored:
        return "Without a result."
    rules = [_rules(column, example) for column, example in scored]
    is_shared = len(scored) > 1 and len(set(rules)) == 1
    sentences = []
    for (column, _), own_rules in zip(scored, rules, strict=True):
        label = dataset_label(column.data | {"name": column.name or column.data["name"]})
        share = truth_left_out(column)
        if is_shared:
            sentences.append(f"{label}, with {describe_share(share)} of the truth left out." if share else f"{label}.")
        else:
            sentences += [f"{label}.", own_rules]
            sentences += [f"It leaves out {describe_share(share)} of the truth."] if share else []
    return " ".join(sentences + rules[:1] * is_shared)


def _rules(column: Comparison, example: Result) -> str:
    if example.folder is None:
        return f"Protocol: {column.protocol}. From the training logs, at each run's best checkpoint."
    return f"Protocol: {column.protocol} ({example.content['descriptions'][column.protocol]})."


def notes_on_seeds(columns: Sequence[Comparison], spread: bool, counted: bool) -> list[Note]:
    """How many seeds stand behind each score, and which are missing, unless the table has ``counted`` them."""
    rows = [row for column in columns for row in column.rows if row.results]
    most = max((len(row.results) for row in rows), default=0)
    statistic = "Mean ± standard deviation" if spread else "Mean"
    if counted:
        return [Note(f"{statistic} over n seeds.")] * (most > 1)
    fewer = [row for row in rows if row.runs and len(row.results) < most and not gaps(row)]
    exceptions = "; ".join(dict.fromkeys(f"{row.name}: {len(row.results)}" for row in fewer))
    notes = [Note(f"{statistic} over {most} seeds{f' ({exceptions})' * bool(fewer)}.")] * (most > 1)
    for column in columns:
        place = f" on {column.heading}" * (len(columns) > 1)
        notes += [Note(f"Missing from {row.name}{place}: {gaps(row)}.") for row in column.rows if gaps(row)]
    return notes


def notes_on_rows(columns: Sequence[Comparison]) -> list[Note]:
    """Resized predictions, partial training data and the sources of published scores."""
    rows = [row for column in columns for row in column.rows]
    resized = dict.fromkeys(row.name for row in rows for result in row.results if describe_resizing(result.content))
    partial = dict.fromkeys(row.name for row in rows if "(PARTIAL)" in row.settings.get("trained on", ""))
    notes = [Note(f"Predicted at another size, and resized: {'; '.join(resized)}.")] * bool(resized)
    notes += [Note(f"Trained on a PARTIAL copy of their data: {'; '.join(partial)}.")] * bool(partial)
    sources: dict[str, dict[str, None]] = defaultdict(dict)
    for row in rows:
        if row.quoted:
            sources[row.quoted.source][row.name] = None
    return notes + [Note(f"Source for {'; '.join(names)}: {source.rstrip('.')}.") for source, names in sources.items()]
