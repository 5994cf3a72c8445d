"""Reading a hand-written YAML file into a dataclass, whose fields are its schema."""

import dataclasses
import re
import typing
from contextlib import chdir
from difflib import get_close_matches
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar

import yaml
from jsonargparse import ArgumentParser, set_parsing_settings

from lightning_vos.configs import compose
from lightning_vos.errors import InputError
from lightning_vos.parser import UNION_NOISE, refusing

Spec = TypeVar("Spec")

_SHAPES = {yaml.ScalarNode: "one value", yaml.SequenceNode: "a list, as in [a, b]", yaml.MappingNode: "`key: value`s"}
_NOISE = {UNION_NOISE: "", re.compile(r"Problem with given class_path 'lightning_vos\.studies\S+ "): ""}


def read_spec(path: Path, schema: type[Spec]) -> Spec:
    """A mistake is one line that names the file. A `LocalPath` in it is relative to it."""
    if (top := compose(path)) is None:
        raise InputError(f"{path}: is empty, or has no settings")
    _conform(path, "the file", top, schema)
    set_parsing_settings(instantiate_subclass_spec_in_any=False)  # A stage among the values stays plain data.
    parser = ArgumentParser(exit_on_error=False, add_help=False)
    parser.add_class_arguments(schema)
    with refusing(path, _NOISE), chdir(path.parent):
        return schema(**vars(parser.instantiate(parser.parse_string(yaml.serialize(top)))))


def _shape(hint: Any) -> type[yaml.Node]:
    origin = typing.get_origin(hint)
    if origin is dict or dataclasses.is_dataclass(hint):
        return yaml.MappingNode
    return yaml.SequenceNode if origin in (list, tuple) else yaml.ScalarNode


def _is_empty(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")


def _conform(path: Path, name: str, node: yaml.Node, hint: Any) -> None:
    """Names a value of the wrong shape by its line. Where the schema has text, `0010` or `No` stays as it is typed."""
    options = typing.get_args(hint) if typing.get_origin(hint) in (typing.Union, UnionType) else [hint]
    if hint is Any or (_is_empty(node) and NoneType in options):
        return
    by_shape = {_shape(each): each for each in options if each is not NoneType}
    if (hint := by_shape.get(type(node))) is None or _is_empty(node):
        expected = " or ".join(_SHAPES[each] for each in by_shape)
        raise InputError(f"{path}, line {node.start_mark.line + 1}: {name} takes {expected}")
    if isinstance(node, yaml.MappingNode):
        _conform_mapping(path, node, hint)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _conform(path, f"an item of {name}", item, typing.get_args(hint)[0])
    elif isinstance(node, yaml.ScalarNode) and isinstance(hint, type) and issubclass(hint, str):
        node.tag, node.style = yaml.SafeLoader.DEFAULT_SCALAR_TAG, '"'


def _conform_mapping(path: Path, node: yaml.MappingNode, hint: Any) -> None:
    """Names a misspelt or missing key, wherever the schema has a dataclass."""
    try:
        yaml.SafeLoader("").flatten_mapping(node)
    except yaml.YAMLError:
        raise InputError(f"{path}, line {node.start_mark.line + 1}: << takes a mapping, as in `<<: *name`") from None
    given = {key.value: (key, value) for key, value in node.value}  # A mapping's own keys come after merged ones.
    is_class = dataclasses.is_dataclass(hint)
    hints = typing.get_type_hints(hint) if is_class else dict.fromkeys(given, typing.get_args(hint)[1])
    for name, (key, value) in list(given.items()):
        if name not in hints:
            known = ", ".join(get_close_matches(name.lower(), hints) or hints)
            raise InputError(f"{path}, line {key.start_mark.line + 1}: {name} is no setting; expected {known}")
        if is_class and _is_empty(value):  # As when all of its items are commented out.
            del given[name]
        else:
            _conform(path, "a key", key, str)
            _conform(path, name, value, hints[name])
    node.value = list(given.values())
    for field in dataclasses.fields(hint) if is_class else ():
        if field.name not in given and field.default is field.default_factory is dataclasses.MISSING:
            raise InputError(f"{path}, line {node.start_mark.line + 1}: needs `{field.name}:`")
