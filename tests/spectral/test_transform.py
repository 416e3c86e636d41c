import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from torch.testing import assert_close

from depth360 import ContourletTransform
from depth360.errors import InputError
from depth360.spectral.masks import MASKS
from tests.support import oracle

WRAPS = ("lattice", "toolbox")


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.float32, 1e-5)])
@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("size", ["16x32", "32x32", "32x64", "64x128"])
def test_matches_the_contourlet_toolbox(golden, size, wrap, dtype, tolerance):
    def get(key):
        return torch.tensor(golden["contourlet"][f"{size}_{key}"], dtype=dtype)

    transform = ContourletTransform(wrap)
    low, subbands = transform(get("x"))
    rebuilt = transform.inverse(get("syn_low"), [get(f"syn_sub{k}") for k in range(8)])
    expected = [get("low"), *(get(f"{wrap}_sub{k}") for k in range(8)), get(f"{wrap}_syn_out")]
    assert_close([low, *subbands, rebuilt], expected, atol=tolerance, rtol=0)


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from(WRAPS))
def test_inverts_exactly_at_any_size(rows, columns, wrap):
    x, transform = torch.rand(2, 3, 4 * rows, 4 * columns, dtype=torch.float64), ContourletTransform(wrap)
    assert_close(transform.inverse(*transform(x)), x, atol=1e-11, rtol=0)


def test_samples_and_channels_do_not_mix():
    x, transform = torch.rand(2, 3, 16, 32), ContourletTransform()
    assert_close([s[1, 2] for s in transform(x)[1]], transform(x[1, 2])[1])


def test_lattice_wrap_commutes_with_yaw():
    x, transform = torch.rand(32, 64, dtype=torch.float64), ContourletTransform()
    expected = [s.roll(2 if k < 4 else 1, -1) for k, s in enumerate(transform(x)[1])]
    assert_close(transform(x.roll(4, -1))[1], expected)


@pytest.mark.parametrize("wrap", WRAPS)
def test_gradients_match_finite_differences(wrap):
    transform, x = ContourletTransform(wrap), torch.rand(8, 16, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: (transform(x)[0], *transform(x)[1]), x, fast_mode=True)
    coefficients = [torch.randn_like(c, requires_grad=True) for c in (transform(x)[0], *transform(x)[1])]
    assert torch.autograd.gradcheck(lambda low, *s: transform.inverse(low, s), coefficients, fast_mode=True)


def test_stays_float32_under_autocast():
    x, transform = torch.rand(1, 1, 16, 32).bfloat16(), ContourletTransform()
    with torch.autocast("cpu", torch.bfloat16):
        coefficients = transform(x)
        assert_close(transform.inverse(*coefficients), x.float(), atol=1e-5, rtol=0)
    assert_close(coefficients, transform(x.float()), atol=0, rtol=0)


def test_follows_the_device_of_its_input():
    transform = ContourletTransform()
    assert transform.inverse(*transform(torch.empty(1, 1, 16, 32, device="meta"))).is_meta


def test_tables_made_in_inference_serve_training():
    transform, x = ContourletTransform(), torch.rand(44, 52, requires_grad=True)
    with torch.inference_mode():
        transform(x)
    transform.inverse(*transform(x)).sum().backward()
    assert_close(x.grad, torch.ones_like(x))


def test_refuses_wrong_shapes():
    transform = ContourletTransform()
    with pytest.raises(InputError, match="multiples of 4"):
        transform(torch.rand(18, 32))
    low, subbands = transform(torch.rand(16, 32))
    with pytest.raises(InputError, match=r"four subbands of shape \(4, 16\)"):
        transform.inverse(low, subbands[::-1])


# Few distinct values make ties common; the large ones pass VisuShrink.
@pytest.mark.parametrize("kind", list(MASKS))
@given(
    arrays(
        float,
        st.tuples(st.just(2), st.integers(1, 17), st.integers(1, 17)),
        elements=st.sampled_from([0, 1, -1, 2, 30, -30, 50]),
        fill=st.nothing(),
    )
)
def test_masks_match_loops(kind, subbands):
    expected = [getattr(oracle, f"{kind}_mask")(subband) for subband in subbands]
    np.testing.assert_array_equal(MASKS[kind](torch.tensor(subbands)[None])[0], expected)


@pytest.mark.parametrize("wrap", ["lattice", "toolbox"])
@pytest.mark.parametrize("shape", [(2, 3, 4, 8), (24, 40)])
def test_the_matrix_form_for_gpus_and_compilers_is_the_same_transform(wrap, shape, monkeypatch):
    transform, x = ContourletTransform(wrap), torch.rand(shape, dtype=torch.float64)
    expected = transform(x)
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: True)
    torch.testing.assert_close(transform(x), expected, atol=1e-12, rtol=0)
    torch.testing.assert_close(transform.inverse(*expected), x, atol=1e-10, rtol=0)
