"""Fingerprints of the classes that a user wrote, so that an edit to one is noticed.

A fingerprint covers a class and whatever it uses by name in the user's own files, across their imports. Comments,
docstrings, layout and unrelated definitions do not count. Files are parsed, and never imported.
"""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

# Upgrading these does not void a result.
_PLATFORM = ("depth360",)
_LIBRARIES = ("lightning", "pytorch_lightning", "torch", "torchvision", "timm")
_WHOLE_MODULE = ""

Use = tuple[str, str]  # a module, and a dotted name in it


def is_users(class_path: str) -> bool:
    return class_path.partition(".")[0] not in (*_PLATFORM, *_LIBRARIES)


def fingerprints(class_paths: Iterable[str]) -> dict[str, str]:
    """A digest for each of these classes that is the user's, and whose source can be found from here."""
    digests = {path: _fingerprint(path) for path in sorted(set(class_paths)) if is_users(path)}
    return {path: digest for path, digest in digests.items() if digest}


def _fingerprint(class_path: str) -> str | None:
    home, _, name = class_path.rpartition(".")
    modules: dict[str, _Module | None] = {}
    pending = [(home, name)]
    seen = set()
    texts = set()
    while pending:
        if (use := pending.pop()) in seen:
            continue
        seen.add(use)
        if use[0] not in modules:
            modules[use[0]] = _Module.find(use[0], home)
        if module := modules[use[0]]:
            statements, uses = module.resolve(use[1])
            if len(seen) == 1 and not module.mentions(name):
                return None
            texts.update(statements)
            pending += uses
    return hashlib.sha256("\n".join(sorted(texts)).encode()).hexdigest()[:12] if texts else None


class _Module:
    """The top-level statements of one source file."""

    def __init__(self, name: str, spec: ModuleSpec) -> None:
        self.name = name
        self.is_package = spec.submodule_search_locations is not None
        tree = ast.parse(Path(spec.origin).read_bytes()) if spec.origin else ast.Module([], [])
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
                node.body = node.body[1:] or [ast.Pass()]
        self.statements = [node for node in tree.body if not _is_main_guard(node)]
        self.imports = list(self._imports(ast.Module(self.statements, [])))

    @classmethod
    def find(cls, name: str, home: str) -> _Module | None:
        """The module, if it is in the package of ``home`` or in a folder of the user's."""
        top, *below = name.split(".")
        if top in sys.stdlib_module_names or not is_users(top):
            return None
        try:
            spec = importlib.util.find_spec(top)
            for part in below:
                folders = spec and list(spec.submodule_search_locations or [])
                spec = PathFinder.find_spec(part, folders) if folders else None
            if spec is None or not (spec.origin or ".py").endswith(".py"):
                return None
            installed = {"site-packages", "dist-packages"} & set(Path(spec.origin or "").parts)
            if installed and top != home.partition(".")[0]:
                return None
            return cls(name, spec)
        except OSError, SyntaxError, ValueError:
            return None

    def mentions(self, name: str) -> bool:
        defined = any(name in _defined(statement) for statement in self.statements)
        return defined or any(alias in (name, "*") for alias, _ in self.imports)

    def resolve(self, dotted: str) -> tuple[list[str], list[Use]]:
        """The statements that give ``dotted`` its value, and what those use in turn."""
        first, _, rest = dotted.partition(".")
        chosen = [
            node
            for node in self.statements
            if not isinstance(node, ast.Import | ast.ImportFrom | ast.Pass)
            and (dotted == _WHOLE_MODULE or first in _defined(node) or _changes(node, first))
        ]
        uses = [(self.name, name) for node in chosen for name in _used(node)]
        # The imports count too, since another library's name can stand for another function.
        texts = [ast.unparse(node) for node in chosen]
        for alias, (module, name) in self.imports:
            if alias == "*":
                uses.append((module, dotted))
            elif alias == first or dotted == _WHOLE_MODULE:
                uses.append((module, ".".join(filter(None, (name, rest)))))
                texts += [f"{alias} = {module} {name}"] * (module.partition(".")[0] not in _PLATFORM)
        if self.is_package and first:
            uses.append((f"{self.name}.{first}", rest))
        return texts, uses

    def _imports(self, tree: ast.AST) -> Iterator[tuple[str, Use]]:
        """Each imported name, and what it stands for."""
        package = self.name if self.is_package else self.name.rpartition(".")[0]
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    module = alias.name if alias.asname else alias.name.partition(".")[0]
                    yield alias.asname or module, (module, _WHOLE_MODULE)
            elif isinstance(node, ast.ImportFrom):
                above = package.rsplit(".", node.level - 1)[0] if node.level else None
                module = ".".join(filter(None, (above, node.module)))
                yield from ((alias.asname or alias.name, (module, alias.name)) for alias in node.names)


def _defined(statement: ast.AST) -> set[str]:
    """The top-level names that a statement binds."""
    match statement:
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
            return {name}
    return set().union(*map(_defined, ast.iter_child_nodes(statement)))


def _changes(statement: ast.AST, name: str) -> bool:
    """Whether a statement may change what ``name`` holds: ``name.x = 1``, ``name.append(1)`` or ``@name.register``."""
    match statement:
        case ast.ClassDef(decorator_list=calls) | ast.FunctionDef(decorator_list=calls):
            return any(used.startswith(f"{name}.register") for call in calls for used in _used(call))
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()) | ast.Expr():
            return any(used.partition(".")[0] == name for used in _used(statement))
    return any(_changes(child, name) for child in ast.iter_child_nodes(statement))


def _used(node: ast.AST) -> Iterator[str]:
    """The names in a statement, each with the attributes that follow it."""
    parts = []
    inner = node
    while isinstance(inner, ast.Attribute):
        parts.append(inner.attr)
        inner = inner.value
    if isinstance(inner, ast.Name):
        yield ".".join([inner.id, *reversed(parts)])
    else:
        for child in ast.iter_child_nodes(inner):
            yield from _used(child)


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
