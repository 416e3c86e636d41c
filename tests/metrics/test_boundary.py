import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pytest import approx

from depth360 import boundary_score
from depth360.data.rooms import Rooms
from depth360.errors import InputError
from depth360.metrics.boundary import THRESHOLDS
from depth360.metrics.edges import EdgeFinder
from tests.support import oracle_metrics


def test_edges_and_scores_match_the_reference(golden):
    data = golden["metrics"]
    for case, name in enumerate(data["names"]):
        finder = EdgeFinder((data[f"{name}/gt"] > 0) & (data[f"{name}/gt"] <= 10))
        for side in ("gt", "pred"):
            assert_array_equal(finder.canny(data[f"{name}/{side}"]), data[f"{name}/edges/canny_{side}"])
            for key, threshold in THRESHOLDS.items():
                assert_array_equal(
                    finder.sobel(data[f"{name}/{side}"]) > threshold, data[f"{name}/edges/sobel{key}_{side}"]
                )
        for key, value in boundary_score(data[f"{name}/pred"], data[f"{name}/gt"]).items():
            kind = "canny" if key.startswith("dbe") else f"sobel{key[-3:]}"
            # Without true edges the reference measures to the corner and calls any prediction precise.
            expected = data[f"expected/boundary/{key}"][case] if data[f"{name}/edges/{kind}_gt"].any() else math.nan
            assert value == approx(expected, rel=1e-4, abs=1e-6, nan_ok=True), (name, key)


@given(st.integers(0, 999), st.sampled_from([0.0, 0.01, 0.3]), st.booleans())
def test_matches_scikit_image_on_rooms_and_on_steps_full_of_ties(seed, noise, steps):
    rng = np.random.default_rng(seed)
    blocks = np.kron(rng.integers(1, 9, (4, 8)), np.ones((12, 12), np.float32)).astype(np.float32)
    truth = blocks if steps else Rooms("test", 1000).read(seed, 48).depth
    prediction = (np.roll(truth, 2, 1) + noise * rng.normal(size=truth.shape)).astype(np.float32)
    truth[rng.random(truth.shape) < noise / 10] = 0
    assert boundary_score(prediction, truth) == approx(oracle_metrics.boundary_score(prediction, truth), nan_ok=True)


def test_values_under_the_mask_change_nothing_and_others_must_be_finite(golden):
    prediction, truth = golden["metrics"]["holes/pred"], golden["metrics"]["holes/gt"]
    junk = [np.where(truth > 0, x, np.nan) for x in (prediction, truth)]
    assert boundary_score(*junk) == boundary_score(prediction, truth)
    with pytest.raises(InputError, match="NaN or infinite"):
        boundary_score(junk[0], truth + 1)
