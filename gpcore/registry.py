"""Everything that an experiment can name: problems, operators and primitives."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from gpcore.compiling.cache import is_builtin
from gpcore.errors import PluginError, unknown

Kind = Literal["problem", "primitive", "crossover", "mutation", "selection"]
OPERATOR_KINDS: tuple[Kind, ...] = ("crossover", "mutation", "selection")


@dataclass(frozen=True, eq=False)
class Definition:
    """A function under a name, with what its decorator was told about it."""

    kind: Kind
    name: str
    function: Callable[..., Any]
    traits: dict[str, Any] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        """The first line of the function's docstring."""
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    @property
    def builtin(self) -> bool:
        return is_builtin(self.function)


_definitions: dict[tuple[str, str], Definition] = {}


def _namespace(kind: Kind) -> str:
    # A mix names operators of every kind, so they share one set of names.
    return "operator" if kind in OPERATOR_KINDS else kind


def plain_function(kind: Kind, target: Any) -> Callable[..., Any]:
    """The Python function behind what is decorated. Its source is its fingerprint in a store."""
    plain = getattr(target, "py_func", target)
    if not hasattr(plain, "__code__"):
        name = getattr(plain, "__name__", type(plain).__name__)
        raise PluginError(f"@{kind} goes on a function of your own: write one that calls {name}")
    return plain


def register(definition: Definition) -> None:
    """Add a definition. A user's replaces an earlier one of theirs, as when a cell is run again."""
    plain_function(definition.kind, definition.function)
    key = (_namespace(definition.kind), definition.name)
    taken = key in _definitions and _definitions[key].builtin
    reserved = key in (("operator", "initial"), ("operator", "reproduction"))
    if (taken or reserved) and not definition.builtin:
        raise PluginError(f"{definition.name!r} is a built-in {key[0]}; choose another name")
    _definitions[key] = definition


def declare(kind: Kind, target: Any, **traits: Any) -> Any:
    """The body of a decorator that is used bare, with options, or with a name and options."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        plain = plain_function(kind, function)
        name = target if isinstance(target, str) else plain.__name__.replace("_", "-")
        register(Definition(kind, name, plain, traits))
        return function

    return decorate(target) if callable(target) else decorate


def definitions(*kinds: Kind) -> list[Definition]:
    """All definitions of these kinds, or of every kind, in the order in which they were made."""
    return [found for found in _definitions.values() if not kinds or found.kind in kinds]


def lookup(name: str, *kinds: Kind) -> Definition:
    """The definition of one of these kinds that has this name."""
    found = _definitions.get((_namespace(kinds[0]), name))
    if found is None or found.kind not in kinds:
        what = kinds[0] if len(kinds) == 1 else _namespace(kinds[0])
        raise unknown(what, name, (known.name for known in definitions(*kinds)))
    return found
