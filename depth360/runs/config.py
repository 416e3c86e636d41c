"""Finding, reading and comparing configs."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml

from depth360.errors import InputError

Config = dict[str, Any]

_SHIPPED = Path(__file__).parents[1]  # the package, which holds configs/
# The settings that hold a path, a name or a time.
_NAMES = re.compile(
    r"(.*\.)?(root|(train|val|test)_list|\w+_dir|part|name|project|init_from|encoder_weights|max_time|extends)"
)
_INT, _FLOAT, _TEXT = (f"tag:yaml.org,2002:{kind}" for kind in ("int", "float", "str"))
_DIGITS = r"\d+(_\d+)*"


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Reads YAML as people mean it, where YAML 1.1 would not.

    Numbers are decimal, 1e-5 and 010 among them, and 1:30 is text. A path or a name stays text even if it looks like
    a number. A repeated key is refused, since it would hide the first.
    """

    yaml_implicit_resolvers: ClassVar = {
        start: [(tag, pattern) for tag, pattern in resolvers if tag not in (_INT, _FLOAT)]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, value in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {name} is repeated; keep one", problem_mark=key.start_mark)
            seen.add(name)
            if value.tag in (_INT, _FLOAT) and _NAMES.fullmatch(name):
                value.tag = _TEXT
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(_INT, re.compile(rf"[-+]?{_DIGITS}$"), "-+0123456789")
_Loader.add_implicit_resolver(
    _FLOAT,
    re.compile(rf"[-+]?(({_DIGITS}(\.\d*)?|\.\d+)([eE][-+]?\d+)?|\.(inf|Inf|INF|nan|NaN|NAN))$"),
    "-+.0123456789",
)
_Loader.add_constructor(_INT, lambda loader, node: int(loader.construct_scalar(node)))


def shipped_config(name: str) -> Path:
    """The package's own ``configs/...`` file, whatever the current folder holds."""
    return _SHIPPED / name


def find_config(name: str | Path) -> Path:
    """The file ``name``, or else the shipped config with that ``configs/...`` path."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.parts[:1] == ("configs",) and (_SHIPPED / path).is_file():
        return _SHIPPED / path
    shipped = sorted(file.relative_to(_SHIPPED).as_posix() for file in (_SHIPPED / "configs").rglob("*.yaml"))
    nearby = [file for file in shipped if Path(file).parent == path.parent] or shipped
    raise InputError(f"There is no config {name}. Shipped ones include {', '.join(nearby[:12])}.")


def read_config(path: Path, holds: str = "model, data or trainer") -> Config:
    try:
        with path.open("rb") as file:
            config = yaml.load(file, _Loader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read as YAML: {error}") from error
    if not isinstance(config, dict):
        raise InputError(f"{path} must hold sections such as {holds}.")
    return config


def peek(path: Path, keys: Iterable[str]) -> list[str | None]:
    """Single values of a stored config as text, by their dotted keys. That is much quicker than reading it all."""
    try:
        root = yaml.compose(path.read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read as YAML: {error}") from error
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} holds no settings. Restore it from a sound copy.")
    values = []
    for dotted in keys:
        node: yaml.Node | None = root
        for key in dotted.split("."):
            entries = node.value if isinstance(node, yaml.MappingNode) else ()
            node = next((value for name, value in entries if name.value == key), None)
        values.append(node.value if isinstance(node, yaml.ScalarNode) and node.value != "null" else None)
    return values


def flatten(config: Mapping[str, Any], prefix: str = "") -> Config:
    """Every setting under the dotted name it has on the command line."""
    flat: Config = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, prefix if key == "init_args" else f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The (old, new) values of settings that both configs have and that differ.

    A setting that only one has follows from a changed class, which is a difference itself.
    """
    before, after = flatten(old), flatten(new)
    return {key: (before[key], value) for key, value in after.items() if before.get(key, value) != value}


def written(layers: Iterable[Config], setting: str) -> list[Any]:
    """The values that the layers give to a setting such as ``data.height``, in order."""
    flat = (item for layer in layers for item in flatten(layer).items())
    return [value for key, value in flat if key.replace(".init_args", "") == setting]


def class_paths(config: Any) -> Iterator[str]:
    """Every ``class_path`` in a nested config."""
    if isinstance(config, dict):
        if "class_path" in config:
            yield str(config["class_path"])
        config = list(config.values())
    if isinstance(config, list):
        for value in config:
            yield from class_paths(value)


def split_names(values: Iterable[str]) -> set[str]:
    """The class paths given to --trust, each use of which may hold several with commas between them."""
    return {name.strip() for value in values for name in value.split(",")}
