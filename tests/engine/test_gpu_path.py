"""What a GPU needs, as far as a CPU can check it."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import depth360
from depth360.lightning_modules import DepthModule
from depth360.metrics.protocol import PROTOCOLS
from depth360.metrics.scoring import image_metrics
from tests.networks.test_networks import ENCODERS, LOSSES, contextfusion, contourlet, panodpt

NETWORKS = {
    "contourlet": (contourlet, {}),
    "paper": (contourlet, {"mask": "paper", "fusion": "aspp"}),
    "haar cube": (contourlet, {"transform": "haar", "cue": "cube", "mask": "visu", "spherical_encoder": True}),
    "contextfusion": (contextfusion, {"feather": True}),
    "panodpt": (panodpt, {"contourlet_cue": True}),
}


def module(name, encoder=None, **settings):
    make, options = NETWORKS[name]
    torch.manual_seed(0)
    network = make(encoder or ("test_vit" if make is panodpt else "test_resnet"), **options)
    if make is panodpt:  # a head of zeros would hide the rest
        torch.nn.init.normal_(network.head.out.weight, std=0.02)
    return DepthModule(network, LOSSES[make], **settings)


def batch(device="cpu", height=32):
    generator = torch.Generator().manual_seed(1)
    rgb, depth = (torch.rand(2, channels, height, 2 * height, generator=generator).to(device) for channels in (3, 1))
    return {"rgb": rgb, "depth": 1 + depth, "mask": depth > 0.1}


def step(model, samples):
    """The loss, the gradients and the new state."""
    (loss := model.training_step(samples)["loss"]).backward()
    return loss, [parameter.grad for parameter in model.parameters()], model.state_dict()


class NoHostArrays(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        assert not any(isinstance(x, torch.Tensor) and x.is_cpu and x.ndim for x in tree_leaves((args, kwargs))), func
        return func(*args, **kwargs or {})


@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_neither_reads_from_the_device_nor_copies_to_it(name):
    model, samples = module(name).to("meta"), batch("meta")  # a meta tensor has no values, so reading one raises

    def work():
        assert step(model, samples)[0].is_meta
        for protocol in PROTOCOLS.values():
            image_metrics(samples["depth"], samples["depth"], samples["mask"], protocol)

    work()  # builds the lookup tables
    with NoHostArrays():
        work()


@pytest.mark.parametrize(
    ("name", "recomputed"), [("contourlet", False), ("haar cube", True), ("contextfusion", True), ("panodpt", True)]
)
def test_network_and_loss_compile_to_one_graph(name, recomputed, monkeypatch):
    torch.compiler.reset()
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    whole = torch.compile(lambda m, b: m.batch_loss_terms(b), backend=backend, fullgraph=True, dynamic=False)
    monkeypatch.setattr("depth360.lightning_modules.base._compiled_loss_terms", lambda: whole)
    compiled = module(name, compile=True, activation_checkpointing=recomputed).double()
    samples = batch() | {"rgb": batch()["rgb"].double()}
    assert_close(step(compiled, samples), step(module(name).double(), samples), atol=1e-6, rtol=1e-6)
    compiled.training_step(samples)
    assert len(graphs) == 1


def test_the_inference_form_compiles_to_one_graph():
    model, rgb = depth360.optimize(contextfusion("test_resnet")), batch()["rgb"]
    assert_close(torch.compile(model, backend="eager", fullgraph=True)(rgb), model(rgb))


@pytest.mark.parametrize(
    ("name", "encoder"),
    [("contextfusion", "resnet10t"), ("panodpt", None), *(("contourlet", name) for name in ENCODERS[:4])],
)
def test_activation_checkpointing_saves_memory_and_changes_nothing(name, encoder):
    results, kept = [], []
    for recomputed in (False, True):
        model, sizes = module(name, encoder, activation_checkpointing=recomputed), {}

        def count(tensor, sizes=sizes):
            if tensor.grad_fn:
                sizes[tensor.data_ptr()] = tensor.nbytes
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            results.append(step(model, batch(height=64)))
        kept.append(sum(sizes.values()))
    assert_close(*results, atol=0, rtol=0)
    assert kept[1] < 0.85 * kept[0]
