import pytest
import torch
from torch.testing import assert_close

from depth360.errors import InputError
from depth360.geometry.patch_layout import PatchLayout, patches_per_row
from depth360.geometry.tangent import cut_patches, merge_patches
from tests.support import oracle

LAYOUTS = {
    9: [3, 3, 3],
    10: [3, 4, 3],
    18: [3, 6, 6, 3],
    26: [3, 6, 8, 6, 3],
    33: [3, 8, 11, 8, 3],
    46: [3, 8, 12, 12, 8, 3],
    56: [3, 8, 11, 12, 11, 8, 3],
}


def test_rows_hold_the_published_counts():
    assert {count: patches_per_row(count) for count in LAYOUTS} == LAYOUTS
    assert all(sum(patches_per_row(count)) == count for count in range(9, 200))


def test_round_trip_of_a_smooth_function():
    x, y, z = oracle.erp_directions(512).unbind(-1)
    image, layout = (2 + x * y + 0.5 * torch.sin(3 * z + x)).float()[None, None], PatchLayout(18, 80)
    error = (merge_patches(cut_patches(image, layout, 256), layout, 512) - image).abs()
    assert error.mean() <= 3e-5
    assert error.max() <= 2e-3


@pytest.mark.parametrize(
    ("count", "fov", "size", "feather"), [(18, 80, 16, False), (9, 130, 41, True), (33, 70, 8, False)]
)
def test_cut_and_merge_match_the_dense_formulas(count, fov, size, feather):
    layout, counts = PatchLayout(count, fov), LAYOUTS[count]
    image = torch.rand(2, 3, 24, 48, dtype=torch.float64, requires_grad=True)
    weights = torch.rand(2, count, 1, size, size, dtype=torch.float64, requires_grad=True)
    results = []
    for cut, merge in (
        (lambda: cut_patches(image, layout, size), lambda p: merge_patches(p, layout, 24, weights, feather)),
        (lambda: oracle.cut(image, counts, fov, size), lambda p: oracle.merge(p, weights, counts, fov, 24, feather)),
    ):
        merged = merge(patches := cut())
        results.append((patches, merged, torch.autograd.grad(merged.square().sum(), [image, weights])))
    assert_close(*results, atol=1e-9, rtol=1e-9)


def test_tables_depend_on_the_field_of_view():
    image = torch.rand(1, 1, 16, 32)
    assert not torch.allclose(cut_patches(image, PatchLayout(18, 80), 8), cut_patches(image, PatchLayout(18, 90), 8))


def test_unseen_pixels_are_refused_with_the_angle_needed():
    with pytest.raises(InputError, match=r"unseen. Raise fov to at least 65\.[345]"):
        PatchLayout(18, 60).views(512)
    assert len(PatchLayout(18, 65.5).views(512)) == 18
    assert len(PatchLayout(10, 90).views(256)) == 10  # its slivers miss every pixel centre
