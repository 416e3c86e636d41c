import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from depth360 import score
from depth360.errors import InputError
from depth360.metrics.accumulate import DepthMetrics


def test_standard_protocol_matches_the_reference(golden):
    data = golden["metrics"]
    keys = [key.rpartition("/")[2] for key in data if key.startswith("expected/plain/")]
    assert len(keys) >= 10
    for case, name in enumerate(data["names"]):
        scores = score(data[f"{name}/pred"], data[f"{name}/gt"])
        for key in keys:
            tolerance = 2e-4 if key.startswith("d") else 1e-6
            assert scores[key] == approx(data[f"expected/plain/{key}"][case], rel=1e-4, abs=tolerance), (name, key)


def test_range_floor_and_strict_thresholds_by_hand():
    truth, prediction = np.array([[2.0, 10.0, 4.0, 10.5, 0.0, np.nan]]), np.array([[2.5, 10.0, -1.0, 1.0, 1.0, 1.0]])
    scores = score(prediction, truth)
    assert scores["absrel"] == approx((0.25 + 0 + 3.999 / 4) / 3)
    assert scores["rmse"] == approx(math.sqrt((0.25 + 3.999**2) / 3))
    assert (scores["d1"], scores["d2"]) == approx((1 / 3, 2 / 3))


@given(st.permutations(range(7)), st.integers(1, 7), st.sampled_from([0.0, 3.0, math.nan, math.inf]))
def test_batching_order_repeats_and_masked_values_change_nothing(order, batch_size, junk):
    torch.manual_seed(0)
    prediction, truth = 0.1 + 11 * torch.rand(2, 7, 1, 8, 16)
    mask = torch.rand(truth.shape) < torch.linspace(0, 1, 7).view(7, 1, 1, 1)  # the first image has no truth
    alone = [score(prediction[k, 0], (truth * mask)[k, 0]) for k in range(1, 7)]
    metric = DepthMetrics()
    for index in torch.tensor([*order, order[0]]).split(batch_size):
        metric.update(prediction.where(mask, junk)[index], truth.where(mask, junk)[index], mask[index], index)
    assert {k: v.item() for k, v in metric.compute().items()} == approx(
        {k: np.mean([s[k] for s in alone]) for k in alone[0]}
    )
    assert metric.table().scored.tolist() == [False] + [True] * 6


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_non_finite_prediction_is_never_dropped(bad):
    truth, prediction = torch.ones(2, 1, 2, 4), torch.ones(2, 1, 2, 4)
    prediction[1, 0, 0, 0] = bad
    metric = DepthMetrics()
    metric.update(prediction, truth, truth > 0, torch.arange(2))
    assert all(value.isnan() for value in metric.compute().values())
    with pytest.raises(InputError, match="NaN or infinite"):
        score(prediction[1, 0], truth[1, 0])
