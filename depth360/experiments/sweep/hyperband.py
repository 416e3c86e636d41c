"""Hyperband early stopping, by the rule that W&B applies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from depth360.errors import InputError, check_choice, check_keys


@dataclass(frozen=True)
class Hyperband:
    bands: list[int]  # the numbers of validations after which trials are compared
    eta: float  # about one in this many goes on
    strict: bool  # judge a trial by its score at the band, not by its best so far

    @classmethod
    def read(cls, entry: Any) -> Hyperband:
        check_keys("early_terminate", entry, ("type", "min_iter", "max_iter", "s", "eta", "strict"), required=("type",))
        check_choice("early_terminate.type", entry["type"], ("hyperband",))
        counts = {key: entry[key] for key in ("min_iter", "max_iter", "s") if key in entry}
        eta = entry.get("eta", 3)
        bands = []
        if all(type(n) is int and 0 < n < 1e6 for n in counts.values()) and type(eta) in (int, float) and 1 < eta < 100:
            if counts.keys() == {"min_iter"}:
                bands = [int(counts["min_iter"] * eta**k) for k in range(100)]
            elif counts.keys() == {"max_iter", "s"}:
                bands = [int(counts["max_iter"] / eta**k) for k in range(min(counts["s"], 100), 0, -1)]
        if not any(bands):
            raise InputError(
                "early_terminate needs eta above 1, and either min_iter, or s and a max_iter of eta or more."
            )
        return cls([band for band in bands if band], eta, bool(entry.get("strict")))

    def stops(self, losses: Sequence[float], others: Sequence[Sequence[float]]) -> bool:
        """Whether a trial with these scores so far, lower being better, has fallen behind the other trials."""
        if not (band := max((band for band in self.bands if band <= len(losses)), default=0)):
            return False
        field = sorted(history[band - 1] for history in (losses, *others) if len(history) >= band)
        return (losses[band - 1] if self.strict else min(losses)) > field[int(len(field) / self.eta)]
