"""ONNX export, checked in onnxruntime."""

import copy
import logging
import os
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from depth360.data.rooms import Rooms
from depth360.errors import InputError, require_extra
from depth360.inference.folding import fold_batch_norms
from depth360.inference.optimized import DepthModel
from depth360.networks.base import DepthNetwork
from depth360.storage import replacing
from depth360.tensors import as_rgb_batch

TOLERANCE = 0.001  # metres: the mean difference allowed in each image


def export(network: DepthNetwork, height: int, path: Path) -> tuple[float, float]:
    """Write one file from ``rgb``, B×3×height×2·height in [0, 1], to ``depth``, B×1×height×2·height in metres.

    Returns:
        The mean and the largest difference from ``network`` in metres, on generated rooms that it was not traced with.

    Raises:
        InputError: On a mismatch, in which case nothing is written.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    if sys.version_info >= (3, 15) and find_spec("onnxruntime") is None:
        raise InputError("export needs onnxruntime, which has no build for Python 3.15. Run it under Python 3.14.")
    require_extra("export", "onnx", "onnxscript", "onnxruntime")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    rooms = Rooms("test", 3)
    rgb = as_rgb_batch(torch.from_numpy(np.stack([rooms.read(index, height).rgb for index in range(3)])))
    model = DepthModel(network)
    with torch.no_grad():
        expected = torch.cat([model(image[None]) for image in rgb]).numpy()
    folded = copy.deepcopy(model)
    with torch.no_grad():
        fold_batch_norms(folded)  # the exporter would do so too, but only after tracing each norm several times
    content = _serialise(folded, height)
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    depth = np.concatenate([session.run(None, {"rgb": batch.contiguous().numpy()})[0] for batch in rgb.split([1, 2])])
    error = np.abs(depth - expected)
    if not (worst := error.mean((1, 2, 3)).max()) <= TOLERANCE:
        raise InputError(
            f"The ONNX model differs from the checkpoint by {1000 * worst:.2f} mm on average, where "
            f"{1000 * TOLERANCE:g} is allowed, so nothing was written. Use depth360.load for this network."
        )
    with replacing(path) as file:
        file.write(content)
    return float(error.mean()), float(error.max())


def _serialise(model: DepthModel, height: int) -> bytes:
    from onnx_ir.passes import common as passes
    from onnxscript import optimizer

    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    example = torch.zeros(4, 3, height, 2 * height)
    free_batch = {0: torch.export.Dim("batch")}
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                model,
                (example,),
                input_names=["rgb"],
                output_names=["depth"],
                dynamic_shapes=(free_batch,),
                dynamo=True,
                optimize=False,  # its rewriting takes longer than all the rest, and runtimes do their own
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"This network cannot be exported ({cause}). Use depth360.load for it.") from error
    assert program is not None
    optimizer.inline(program.model)
    optimizer.fold_constants(program.model, onnx_shape_inference=False)
    optimizer.remove_unused_nodes(program.model)
    passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(program.model)
    passes.ClearMetadataAndDocStringPass()(program.model)  # each node holds a stack trace, with the user's paths
    passes.DeduplicateHashedInitializersPass()(program.model)
    passes.CommonSubexpressionEliminationPass()(program.model)
    passes.NameFixPass()(program.model)
    program.model.doc_string = "rgb: equirectangular RGB in [0, 1]. depth: metres along the ray."
    return program.model_proto.SerializeToString()
