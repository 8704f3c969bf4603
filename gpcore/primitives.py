"""Primitives, and the language that a problem's programs are written in."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpcore.arrays import Integers, frozen
from gpcore.errors import InputError

MAX_PRIMITIVES = 30_000
WILDCARD = "#"
NUMERAL = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_PLAIN_NAME = re.compile(r'[^\s()"\[\]]+|\[[^\s\]()]*\]')


@dataclass(frozen=True)
class Sibling:
    """As an identity: a copy of the parent's argument with this index, counted from 0."""

    argument: int


Identity = float | str | Sibling | None


@dataclass(frozen=True)
class Primitive:
    """A function or a terminal."""

    name: str
    arity: int = 0
    #: One case's value, from the arguments' values.
    compute: Callable[..., Any] | None = None
    #: A NumPy function applied to what `compute` gives. NumPy's are faster than Numba's.
    then: np.ufunc | None = None
    #: What takes the place of a neutralised argument: a number, a terminal's name, a `Sibling`,
    #: or None where nothing can. A tuple gives one for each argument.
    identity: Identity | tuple[Identity, ...] = None
    #: False for the neutral terminals, which programs may hold but evolution never draws.
    drawn: bool = True
    #: True for random constants, which are drawn as if they were all one primitive.
    constant: bool = False

    def identity_of(self, argument: int) -> Identity:
        return self.identity[argument] if isinstance(self.identity, tuple) else self.identity


def number_primitive(drawn: bool) -> Primitive:
    """The terminal that carries a float64. It has no name, since it prints as its value."""
    return Primitive("", drawn=drawn, constant=True)


class Language:
    """A problem's primitives. A node's *code* is its primitive's index here.

    `constants` is the range that random numbers are drawn from. One more code, the last, stands
    for `#` in patterns.
    """

    def __init__(
        self, primitives: Sequence[Primitive], constants: tuple[float, float] | None = None
    ) -> None:
        if constants and all(primitive.name for primitive in primitives):
            primitives = [*primitives, number_primitive(drawn=True)]
        if len(primitives) > MAX_PRIMITIVES:
            raise InputError(f"{len(primitives):,} primitives: the limit is {MAX_PRIMITIVES:,}")
        self.primitives = tuple(primitives)
        self.constants = constants
        self.wildcard = len(primitives)
        self.arities: Integers = frozen(np.array([p.arity for p in primitives] + [0], np.int64))
        self.max_arity = int(self.arities.max())
        self.functions = {p.name: code for code, p in enumerate(primitives) if p.arity}
        self.terminals = {p.name: code for code, p in enumerate(primitives) if not p.arity}
        #: The code of nodes that carry a float64, or -1 in a language without numbers.
        self.number = self.terminals.pop("", -1)
        for (name, _), count in Counter((p.name, p.arity > 0) for p in primitives).items():
            if count > 1:
                raise InputError(f"two primitives are named {name!r}")

    @cached_property
    def symbols(self) -> list[str]:
        """How each code prints. A name that could be read as something else is quoted."""
        return [self._symbol(primitive) for primitive in self.primitives] + [WILDCARD]

    def _symbol(self, primitive: Primitive) -> str:
        name = primitive.name
        plain = _PLAIN_NAME.fullmatch(name) and name != WILDCARD and not NUMERAL.fullmatch(name)
        if plain and (primitive.arity or name not in self.functions):
            return name
        return json.dumps(name, ensure_ascii=False)
