"""Building timm models, with errors that say what to do."""

import difflib
from pathlib import Path
from typing import Any

import timm
import torch
from huggingface_hub import constants as hub
from torch import nn

from depth360.errors import InputError
from depth360.networks import hardnet

_LONGEST_WAIT = 86400  # seconds; set to "for ever", the hub's timeout overflows in its HTTP client


def create_model(name: str, pretrained: bool, weights: Path | None, **options: Any) -> Any:
    """The timm model ``name``, with the state dict in ``weights`` or else, if ``pretrained``, timm's own."""
    architecture, _, tag = name.partition(".")
    tags = timm.list_pretrained(f"{architecture}.*")
    if architecture not in timm.list_models() or (tag and name not in tags):
        close = difflib.get_close_matches(name, tags or timm.list_models(), n=3, cutoff=0.5)
        raise InputError(f"timm has no encoder {name!r}. Try {', '.join(close) or 'a name from timm.list_models()'}.")
    if weights is not None and not Path(weights).is_file():
        raise InputError(f"encoder_weights: there is no file {weights}.")
    if pretrained and weights is None and name == hardnet.NAME:
        raise InputError(f"timm has no weights for {name}. Set encoder_weights to a file, or pretrained to false.")
    hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    load = pretrained or weights is not None
    source = None if weights is None else {"file": str(weights), "custom_load": False}
    try:
        return timm.create_model(name, pretrained=load, pretrained_cfg_overlay=source, **options)
    except Exception as error:  # timm passes on whatever the hub client or the file reader raises
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        remedy = "Without network access, set encoder_weights to a local file, or pretrained to false."
        if weights is not None:
            remedy = f"{weights} must hold a state dict of that timm model."
        raise InputError(
            f"Could not build encoder {name!r} ({cause}). {remedy if load else 'Choose another.'}"
        ) from error


def register_statistics(encoder: nn.Module, body: Any) -> None:
    """Give ``encoder`` the 3×1×1 buffers ``mean`` and ``std`` with which timm's ``body`` was trained."""
    for statistic in ("mean", "std"):
        values = torch.tensor(body.pretrained_cfg[statistic]).view(3, 1, 1)
        encoder.register_buffer(statistic, values, persistent=False)
