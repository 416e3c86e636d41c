"""One level of the Laplacian pyramid, with the CDF 9/7 filters."""

from torch import Tensor

from depth360.spectral.filtering import Taps, periodic_filter


def _symmetric(*from_centre: float) -> Taps:
    return from_centre[:0:-1] + from_centre


_ANALYSIS = _symmetric(0.85269867900940, 0.37740285561265, -0.11062440441842, -0.023849465019380, 0.037828455506995)
_SYNTHESIS = _symmetric(0.78848561640566, 0.41809227322221, -0.040689417609558, -0.064538882628938)


def reduce(x: Tensor) -> Tensor:
    """Low-pass ...×m×n to ...×m/2×n/2. The gain is 2: a constant comes out doubled."""
    return periodic_filter(x, _ANALYSIS, 4, down=2)


def expand(low: Tensor) -> Tensor:
    """Interpolate ...×m/2×n/2 to ...×m×n, with gain 1/2."""
    return periodic_filter(low, _SYNTHESIS, 3, up=2)


def analyse(x: Tensor) -> tuple[Tensor, Tensor]:
    """Split ...×m×n into its half-size low-pass and its full-size band-pass."""
    low = reduce(x)
    return low, x - expand(low)


def synthesise(low: Tensor, band: Tensor) -> Tensor:
    """Invert :func:`analyse`.

    This is the dual-frame form. ``band + expand(low)`` inverts it too, but lets a learned band alter the low-pass.
    """
    return band + expand(low - reduce(band))
