"""Finding what is wrong with a dataset before any time is spent on it."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping

from tqdm import tqdm

from depth360.data.cache import CachedSplit, Entry
from depth360.data.geometry_check import Evidence, examine
from depth360.data.overlap import overlaps
from depth360.data.source import Split
from depth360.errors import some
from depth360.metrics.protocol import INDOOR_RANGE

# A split's typical depth in metres: its bounds indoors, and the least that could be in metres at all.
_INDOOR_DEPTH = (0.7, 6.0)
LEAST_TYPICAL_DEPTH = 0.1
_LEAST_SHARE_IN_RANGE = 0.1
_UNIT = "data.depth_scale must turn the files' values into metres; without it, floats are taken as metres."
# The panoramas of each split whose geometry data check examines, and that fit and test do.
_EXAMINED = 1000
_GLANCED_AT = 12
_MOST_FINDINGS = 5


def range_fault(split: Split, cached: CachedSplit, max_depth: float) -> str | None:
    """A message if the split's depth cannot be in metres, or if hardly any of it lies within ``max_depth``.

    Other splits than ``train`` may lie mostly beyond it, since their scores state the share that was left out.
    """
    if (typical := cached.typical_depth()) < LEAST_TYPICAL_DEPTH:
        return _unit_fault(split, typical)
    share = cached.share_within(0, max_depth)
    if not share or (share < _LEAST_SHARE_IN_RANGE and (split == "train" or typical > 3 * max_depth)):
        return (
            f"Only {share:.1%} of the {split} split's depth lies within data.max_depth ({max_depth:g} m); it has a "
            f"typical depth of {typical:.3g} m. If that is right, as outdoors, raise --data.max_depth. If not, its "
            f"unit looks wrong. {_UNIT}"
        )
    return None


def _unit_fault(split: Split, typical: float) -> str:
    found = f"a typical depth of {typical:.3g} m" if typical else "no valid depth"
    return f"The {split} split has {found}, where rooms give about 2 m, so its unit looks wrong. {_UNIT}"


def find_problems(splits: Mapping[Split, CachedSplit], max_depth: float) -> tuple[list[str], list[str]]:
    """Return the faults, which make results wrong or stop a run, and the notes, which may do neither."""
    faults = []
    notes = []
    for split, cached in splits.items():
        faults += [message for _, message in cached.faults]
        if cached:
            fault = range_fault(split, cached, max_depth)
            faults += [fault] if fault else _doubts(split, cached, max_depth)
            notes += _geometry_notes(split, cached, _EXAMINED)
        if cached.found < cached.expected:
            notes.append(
                f"The {split} split comes from {cached.found} of {cached.expected} panoramas, so its "
                "results are marked partial."
            )
        if blank := [name for name, entry in zip(cached.ids, cached.entries, strict=True) if not entry.valid]:
            notes.append(f"{len(blank)} {split} panoramas have no valid depth and are never scored: {some(blank)}.")
    notes += _unread_notes(splits.values())
    faults += overlaps(splits)
    for (first, a), (second, b) in itertools.combinations(splits.items(), 2):
        if shared := sorted(a.scenes() & b.scenes()):
            message = f"{len(shared)} scenes are in both {first} and {second}: {some(shared)}."
            (faults if "test" in (first, second) else notes).append(f"{message} Scores on {second} will flatter.")
    return faults, notes


def warnings_about(split: Split, cached: CachedSplit, max_depth: float) -> list[str]:
    """What the checks that take no time find, for the commands that go on regardless."""
    return [*_doubts(split, cached, max_depth), *_geometry_notes(split, cached, _GLANCED_AT), *_unread_notes([cached])]


def _doubts(split: Split, cached: CachedSplit, max_depth: float) -> list[str]:
    doubts = []
    typical = cached.typical_depth()
    if max_depth <= INDOOR_RANGE and not _INDOOR_DEPTH[0] <= typical <= _INDOOR_DEPTH[1]:
        doubts.append(f"{_unit_fault(split, typical)} For outdoor data, raise --data.max_depth.")
    if constant := [name for name, entry in zip(cached.ids, cached.entries, strict=True) if _is_constant(entry)]:
        doubts.append(
            f"The depth of {len(constant)} {split} panoramas is constant: {some(constant)}. Export it again, as floats "
            "that are neither normalised nor clipped."
        )
    return doubts


def _is_constant(entry: Entry) -> bool:
    return entry.valid > 0 and entry.farthest < 1.001 * entry.nearest


def _geometry_notes(split: Split, cached: CachedSplit, most: int) -> list[str]:
    """What up to ``most`` panoramas show together, which is the more sensitive test, and then what single ones do."""
    chosen = [k for k in cached.spread(most) if cached.entries[k].valid and not _is_constant(cached.entries[k])]
    progress = tqdm(chosen, f"Examining {split}", unit="panorama", delay=2)
    evidence = {cached.ids[index]: examine(*cached[index]) for index in progress}
    if not evidence:
        return []
    if common := Evidence.mean(list(evidence.values())).findings():
        return [f"The depth of the {split} split {finding}." for finding in common]
    names = defaultdict(list)
    for name, one in evidence.items():
        for finding in one.findings():
            names[finding].append(name)
    commonest = sorted(names, key=lambda finding: -len(names[finding]))
    notes = [f"In the {split} split, the depth of {some(names[one], 5)} {one}." for one in commonest[:_MOST_FINDINGS]]
    if others := sorted({name for one in commonest[_MOST_FINDINGS:] for name in names[one]}):
        notes.append(f"The depth of {len(others)} more {split} panoramas does not fit their colour: {some(others)}.")
    return notes


def _unread_notes(splits: Iterable[CachedSplit]) -> list[str]:
    if unread := sorted({path for cached in splits for path in cached.unread}):
        remedy = "Convert, move or rename any that should be"
        return [f"{len(unread)} files look like samples but are not read: {some(unread)}. {remedy}."]
    return []
