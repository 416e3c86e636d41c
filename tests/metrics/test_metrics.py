import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from depth360 import Protocol, score
from depth360.errors import InputError
from depth360.geometry.icosahedron import icosahedron_vertices
from depth360.metrics.accumulate import DepthMetrics
from depth360.metrics.direct import DIRECT
from depth360.metrics.protocol import PROTOCOLS, with_standard
from depth360.metrics.scoring import image_metrics
from tests.support.oracle import erp_directions

REFERENCES = {name: PROTOCOLS[name] for name in ("unifuse", "hohonet", "omnifusion", "pano3d", "pano3d_weighted")}
REFERENCES |= {"plain": PROTOCOLS["standard"], "unifuse_median": replace(PROTOCOLS["unifuse"], align="median")}


def assert_as_expected(scores, data, prefix, case=()):
    keys = [key for key in data if key.startswith(prefix)]
    assert len(keys) >= 7
    for key in keys:
        name = key.removeprefix(prefix)
        assert scores[name] == approx(data[key][case], rel=1e-4, abs=2e-4 if name[0] == "d" else 1e-6), (key, case)


@pytest.mark.parametrize("group", REFERENCES)
def test_protocols_match_their_references(golden, group):
    data = golden["metrics"]
    for case, name in enumerate(data["names"]):
        prediction, truth = data[f"{name}/pred"], data[f"{name}/gt"]
        protocol = REFERENCES[group]
        if group.startswith("unifuse") and (overshoot := (prediction > 10) & (truth > 0) & (truth <= 10)).any():
            # UniFuse clips the truth where it means to clip the prediction. Doing so here gives its numbers.
            truth, protocol = np.where(overshoot, 10, truth) * (truth <= 10), replace(protocol, clip=(0.1, 999))
        assert_as_expected(score(prediction, truth, protocol), data, f"expected/{group}/", case)


def test_pooling_matches_omnifusion(golden):
    data, metric = golden["metrics"], DepthMetrics("omnifusion")
    for case, name in enumerate(data["names"]):
        prediction, truth = (torch.tensor(data[f"{name}/{side}"])[None, None] for side in ("pred", "gt"))
        metric.update(prediction, truth, truth > 0, torch.tensor([case]))
    assert_as_expected(metric.table().means(), data, "pooled/omnifusion/")


def test_pooled_scores_are_those_of_one_big_image():
    prediction, truth = 0.1 + 12 * torch.rand(2, 3, 1, 8, 16) * torch.tensor([0.2, 0.5, 1]).view(3, 1, 1, 1)
    prediction[0] *= 2
    metric = DepthMetrics(Protocol("pooled", pooled=True))
    metric.update(prediction, truth, truth > 0, torch.arange(3))
    whole = score(prediction.reshape(-1, 16), truth.reshape(-1, 16))
    assert [metric.compute()[name].item() for name in DIRECT] == approx([whole[name] for name in DIRECT], rel=1e-5)


def test_range_floor_and_strict_thresholds_by_hand():
    truth, prediction = np.array([[2.0, 10.0, 4.0, 10.5, 0.0, np.nan]]), np.array([[2.5, 10.0, -1.0, 1.0, 1.0, 1.0]])
    scores = score(prediction, truth)
    assert scores["absrel"] == approx((0.25 + 0 + 3.999 / 4) / 3)
    assert scores["rmse"] == approx(math.sqrt((0.25 + 3.999**2) / 3))
    assert (scores["d1"], scores["d2"]) == approx((1 / 3, 2 / 3))


def test_unifuse_clips_the_prediction():
    scores = score(np.full((2, 4), 12.0), np.full((2, 4), 2.0), "unifuse")
    assert (scores["mae"], scores["d1"]) == (8, 0)


def test_scale_and_shift_alignment_is_least_squares():
    rng, protocol = np.random.default_rng(0), Protocol("fitted", align="scale_shift")
    truth = rng.uniform(1, 5, (8, 16))
    prediction = 0.3 * truth + 7 + rng.normal(0, 0.1, truth.shape)
    fitted = np.polyval(np.polyfit(prediction.ravel(), truth.ravel(), 1), prediction)
    assert score(prediction, truth, protocol)["mae"] == approx(np.abs(fitted - truth).mean())
    assert score(np.full(truth.shape, 1.7, np.float32), truth, protocol)["rmse"] == approx(truth.std())


def test_pole_crop_and_latitude_bands():
    truth, prediction = np.ones((24, 48)), np.ones((24, 48))
    prediction[:3], prediction[12:16] = 2, 1.5
    assert score(prediction, truth, Protocol("cropped", pole_crop=0.15))["mae"] == approx(2 / 18)
    truth[20:] = 0
    bands = {name[-3:]: value for name, value in score(prediction, truth).items() if name.startswith("absrel_")}
    assert bands == {"n60": 0.75, "n30": 0, "n00": 0, "s00": 0.5, "s30": 0}


def test_seam_error_ignores_a_true_step_and_an_offset():
    truth = np.tile(np.linspace(1, 3, 16), (8, 1))
    assert score(truth + 0.5, truth)["seam"] == approx(0, abs=1e-12)
    assert score(truth + np.linspace(0, 0.4, 16), truth)["seam"] == approx(0.4)


@pytest.mark.parametrize(("tilt", "shares"), [(0, (1, 1, 1)), (15, (0, 1, 1)), (25, (0, 0, 1)), (40, (0, 0, 0))])
def test_normals_of_two_planes_differ_by_their_tilt(tilt, shares):
    _, y, z = erp_directions(128).float().unbind(-1)
    tilted = 1.5 / (-y * math.cos(math.radians(tilt)) - z * math.sin(math.radians(tilt)))
    scores = score(tilted, (-1.5 / y).where(y < -0.8, 0))
    assert scores["normal_rmse"] == approx(tilt, abs=0.05)
    assert (scores["normal_1125"], scores["normal_225"], scores["normal_30"]) == shares


def test_icosahedral_delta_measures_area_on_the_sphere():
    vertices = icosahedron_vertices(6)
    assert len(np.unique(vertices.round(9), axis=0)) == 40_962
    np.testing.assert_allclose(np.linalg.norm(vertices, axis=1), 1)
    truth, prediction = np.ones((180, 360)), np.ones((180, 360))
    prediction[:60] = 2  # the cap above 30° north: a third of the rows, a quarter of the sphere
    scores = score(prediction, truth)
    assert (scores["d1"], scores["ico_d1"]) == approx((2 / 3, 3 / 4), abs=5e-3)
    assert score(prediction, truth, "pano3d_weighted")["d1"] == approx(3 / 4)


@given(
    st.sampled_from([*PROTOCOLS.values(), Protocol("all", 0, None, 0.2, (1, 9), "scale_shift", True, True, True)]),
    st.permutations(range(7)),
    st.integers(1, 7),
    st.sampled_from([0.0, 3.0, math.nan, math.inf]),
)
def test_batching_order_repeats_and_masked_values_change_nothing(protocol, order, batch_size, junk):
    torch.manual_seed(0)
    prediction, truth = 0.1 + 11 * torch.rand(2, 7, 1, 8, 16)
    mask = torch.rand(truth.shape) < torch.linspace(0, 1, 7).view(7, 1, 1, 1)  # the first image has no truth
    clean, muddled = DepthMetrics(protocol), DepthMetrics(protocol)
    for index in torch.arange(1, 7).split(1):
        clean.update(prediction[index], truth[index], mask[index], index)
    for index in torch.tensor([*order, order[0]]).split(batch_size):
        muddled.update(prediction.where(mask, junk)[index], truth.where(mask, junk)[index], mask[index], index)
    assert muddled.table().means() == approx(clean.table().means(), rel=1e-5, nan_ok=True)
    assert muddled.table().scored.tolist() == [False] + [True] * 6


@pytest.mark.parametrize("protocol", ["standard", "hohonet"])
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_non_finite_prediction_is_never_dropped(bad, protocol):
    truth, prediction = torch.ones(2, 1, 2, 4), torch.ones(2, 1, 2, 4)
    prediction[1, 0, 0, 0] = bad
    metric = DepthMetrics(protocol)
    metric.update(prediction, truth, truth > 0, torch.arange(2))
    assert all(value.isnan() for value in metric.compute().values())
    with pytest.raises(InputError, match="NaN or infinite"):
        score(prediction[1, 0], truth[1, 0], protocol)


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=PROTOCOLS)
def test_scoring_never_reads_a_value_back_from_the_device(protocol):
    depth = torch.empty(2, 1, 8, 16, device="meta")  # has no values, so any read would raise
    assert all(value.is_meta for value in image_metrics(depth, depth, depth > 0, protocol).values())


def test_a_protocols_name_means_one_thing():
    assert [p.name for p in with_standard(["hohonet", "standard", "hohonet"])] == ["standard", "hohonet"]
    with pytest.raises(InputError, match="already called unifuse"):
        with_standard([Protocol("unifuse", max_depth=5)])
    with pytest.raises(InputError, match="min_depth < max_depth"):
        Protocol("mine", min_depth=11)


def test_alignment_in_inverse_depth_stays_within_the_range_and_a_reversed_fit_is_refused():
    truth = np.array([[1.0, 1, 2, 2], [4, 4, 8, 8]])
    disparity = np.array([[9.0, 9, 7, 7], [6, 6, 6, 1]])
    inverse = np.polyval(np.polyfit(disparity.ravel(), 1 / truth.ravel(), 1), disparity)
    assert inverse.min() < 0.1
    for limit, end in ((10, 10), (None, 8)):
        scores = score(1 / disparity, truth, Protocol("inverse", max_depth=limit, align="disparity"))
        assert scores["mae"] == approx(np.abs(1 / np.maximum(inverse, 1 / end) - truth).mean())
    with pytest.raises(ValueError, match="negative scale"):
        score(disparity, truth, Protocol("fitted", align="scale_shift"))
