"""What happens inside PanoDPT."""

from torch import Tensor

from depth360.figures.sheet import Picture, principal_colors
from depth360.networks.panodpt import PanoDPTOutput


def panodpt_pictures(rgb: Tensor, truth: Tensor, output: PanoDPTOutput) -> list[Picture]:
    """Pictures of the first panorama in a batch, whose truth is NaN where it does not count."""
    maps = {f"Encoder tap {k}": tokens for k, tokens in enumerate(output.tokens, 1)} | {"Decoder": output.feature}
    return [
        Picture("Input", rgb[0], "rgb"),
        *(Picture(f"{name}, principal components", principal_colors(x[0]), "rgb") for name, x in maps.items()),
        Picture("Depth", output.depth[0], "depth"),
        Picture("Error", (output.depth - truth)[0].abs(), "error"),
    ]
