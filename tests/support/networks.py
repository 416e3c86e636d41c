"""Miniatures of every registered network."""

from importlib import import_module

from jsonargparse import ArgumentParser

from depth360.engine.validation import validate
from depth360.experiments.sweep.file import as_flags
from depth360.lightning_modules import DepthModule
from depth360.networks import NETWORKS
from tests.support.commands import SHORT, SMALL_ROOMS


def small_settings(name):
    return import_module(f"depth360.networks.{name}").SMALL


def small_network(name, **changes):
    return getattr(import_module(f"depth360.networks.{name}"), NETWORKS[name])(**small_settings(name) | changes)


def small_options(name):
    """Options of fit for the network's shipped config, at its smallest."""
    flags = as_flags({f"model.network.{key}": value for key, value in small_settings(name).items()})
    return [f"--config=configs/model/{name}.yaml", *flags]


def small_module(name):
    """The module, network and loss that those options build."""
    config = validate([[*small_options(name), "--config=configs/data/rooms.yaml"]], "names").config
    parser = ArgumentParser()
    parser.add_argument("--model", type=DepthModule)
    return parser.instantiate(parser.parse_object({"model": config["model"]})).model


def small_fit(name):
    """The command that trains it for two epochs on a few small rooms."""
    return ["fit", *small_options(name), "--config=configs/data/rooms.yaml", *SMALL_ROOMS, *SHORT]
