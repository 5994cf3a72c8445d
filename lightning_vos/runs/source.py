"""The code and the files behind a config, so that cached work goes when they are edited."""

import ast
import hashlib
import importlib.util
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from lightning_vos.runs.cache import files_in


def texts_in(config: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text at any depth of plain data, after the name of its setting."""
    if isinstance(config, str):
        yield name, config
    elif isinstance(config, dict | list):
        for key, value in config.items() if isinstance(config, dict) else ((name, each) for each in config):
            yield from texts_in(value, key)


def named_files(config: Any, apart_from: tuple[str, ...] = ()) -> list[tuple[str, int, int]]:
    """The size and time of each file that a setting names, and of those in a folder that it names by a path.

    Args:
        apart_from: the names of settings to pass over.
    """
    found = []
    for text in (text for name, text in texts_in(config) if name not in apart_from):
        with suppress(OSError, RuntimeError, ValueError):  # Most text is no path, and some cannot be one.
            if (path := Path(text).expanduser()).is_file():
                found.append((path.stat(), path))
            elif os.sep in text.strip(os.sep):  # A bare word, such as `auto`, is a folder only by chance.
                found += files_in(path)
    return sorted((str(path), status.st_size, status.st_mtime_ns) for status, path in found)


def code_hashes(config: Any, runner: str) -> dict[str, str]:
    """By module: of the one that runs a config, and of those with the classes that it names at any depth."""
    modules = {runner, *(text.rpartition(".")[0] for name, text in texts_in(config) if name == "class_path")}
    return {module: source_hash(module)[:16] for module in sorted(modules)}


@cache
def source_hash(module: str) -> str:
    """Of the module and all that it imports, at any depth, from its own top-level package or from this one."""
    loaded = (importlib.import_module(top) for top in {module.partition(".")[0], __name__.partition(".")[0]})
    roots = {
        top.__name__: Path(next(iter(getattr(top, "__path__", [])), None) or getattr(top, "__file__", None) or "")
        for top in loaded
    }
    seen, digests = [module], {}
    for name in seen:
        top, *inner = name.split(".")
        place = roots[top].joinpath(*inner)
        for path in (Path(f"{str(place).removesuffix('.py')}.py"), place / "__init__.py"):
            if path.is_file():
                digests[name], imported = _read(path, name if path.stem == "__init__" else name.rpartition(".")[0])
                seen += [each for each in imported if each.partition(".")[0] in roots and each not in seen]
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


@cache
def _read(path: Path, package: str) -> tuple[str, list[str]]:
    source = path.read_bytes()
    return hashlib.sha256(source).hexdigest(), sorted(set(_imports(ast.parse(source), package)))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """Every name that may be a module, those imported inside functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
