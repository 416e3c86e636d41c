"""What happens inside PanoDPT."""

from depth360.figures.picture import Picture, principal_colors
from depth360.networks.panodpt.network import PanoDPTOutput


def panodpt_pictures(output: PanoDPTOutput) -> list[Picture]:
    """Pictures of the first panorama in a batch."""
    maps = {f"Encoder tap {k}": tokens for k, tokens in enumerate(output.tokens, 1)} | {"Decoder": output.feature}
    return [Picture(f"{name}, principal components", principal_colors(x[0]), "rgb") for name, x in maps.items()]
