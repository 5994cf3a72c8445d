"""Networks that describe themselves as plain data, and are built again from it without running a file's code."""

import inspect
import json
import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Self, TypeVar

from torch import Tensor, nn

from lightning_vos.errors import InputError

MODULES_VARIABLE = "LIGHTNING_VOS_NETWORKS"


class Network(nn.Module):
    """A module that remembers its constructor's arguments, which must be plain data or other Networks.

    Attributes:
        arguments: what a checkpoint calls the constructor with. A constructor may edit it, for instance
            to skip a download of initial weights that the checkpoint replaces anyway.
        borrowed: the submodules that the constructor fills from elsewhere and training leaves alone. Not saved.
    """

    arguments: dict[str, Any]
    borrowed: tuple[str, ...] = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        network = super().__new__(cls)
        bound = inspect.signature(cls.__init__).bind_partial(network, *args, **kwargs)
        bound.apply_defaults()
        network.__dict__["arguments"] = dict(list(bound.arguments.items())[1:])
        return network

    def describe(self) -> dict[str, Any]:
        """The class and its arguments, as they would stand in a YAML file."""
        arguments = {key: v.describe() if isinstance(v, Network) else v for key, v in self.arguments.items()}
        described = {"class_path": f"{type(self).__module__}.{type(self).__qualname__}", "init_args": arguments}
        return json.loads(json.dumps(described))

    def own_tensors(self) -> dict[str, Tensor]:
        """The state dict without what is borrowed."""
        networks = [(name, module) for name, module in self.named_modules() if isinstance(module, Network)]
        skipped = tuple(f"{name}.{part}.".lstrip(".") for name, module in networks for part in module.borrowed)
        return {key: tensor for key, tensor in self.state_dict().items() if not key.startswith(skipped)}


Kind = TypeVar("Kind", bound=Network)


def is_description(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("class_path"), str)
        and isinstance(value.get("init_args"), dict)
    )


def _find_class(name: str, path: Path) -> type[Network]:
    """Importing a module runs it, so a file may have only our own imported. The user names any other."""
    for module in os.environ.get(MODULES_VARIABLE, "").replace(",", " ").split():
        try:
            import_module(module)
        except ImportError as error:
            raise InputError(f"{MODULES_VARIABLE}: {error}") from error
    module = name.rpartition(".")[0]
    if module.startswith(f"{__package__}."):
        with suppress(ModuleNotFoundError):
            import_module(module)
    known = [Network]
    for each in known:
        known += each.__subclasses__()
    if found := [each for each in known if f"{each.__module__}.{each.__qualname__}" == name]:
        return found[-1]  # A notebook may have defined it again.
    raise InputError(
        f"{path}: needs the network {name}, which is not loaded; "
        f"if you trust its module, import it first or name it in {MODULES_VARIABLE}"
    )


def build(description: dict[str, Any], kind: type[Kind], path: Path) -> Kind:
    """The described network, which must be a `kind`, untrained. Errors name the file at `path`."""
    name = description["class_path"]
    found = _find_class(name, path)
    if not issubclass(found, kind):
        raise InputError(f"{path}: holds a {found.__name__}, not a {kind.__name__}")
    arguments = {
        key: build(value, Network, path) if is_description(value) else value
        for key, value in description["init_args"].items()
    }
    if unknown := arguments.keys() - inspect.signature(found.__init__).parameters.keys():
        raise InputError(f"{path}: is of another version of {name}, which had the argument {min(map(str, unknown))}")
    try:
        return found(**arguments)
    except InputError:
        raise
    except (TypeError, ValueError, RuntimeError, AttributeError, LookupError, ArithmeticError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: its arguments make no {found.__name__} ({cause})") from error
