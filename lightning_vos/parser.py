"""The parser of flags and configs that commands share, and its refusals as one line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NoReturn

from jsonargparse import ArgumentError, ArgumentParser

from lightning_vos.errors import InputError, naming

# Of an optional value, jsonargparse also explains at length that it is not None.
UNION_NOISE = re.compile(
    r"Does not validate against any of the Union .*? Errors: - | - Expected a <class 'NoneType'>.*"
)


class CommandParser(ArgumentParser):
    """Reports a bad flag as one line, without the usage text."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise InputError(" ".join(message.split())) from ex


@contextmanager
def refusing(place: object, plainer: Mapping[re.Pattern[str], str]) -> Iterator[None]:
    """As `naming`, and also for a value that jsonargparse or a constructor refuses, reworded by `plainer`."""
    with naming(place):
        try:
            yield
        except (ArgumentError, TypeError, ValueError) as error:
            cause = " ".join(str(error).split())
            for pattern, words in plainer.items():
                cause = pattern.sub(words, cause)
            raise InputError(cause) from error
