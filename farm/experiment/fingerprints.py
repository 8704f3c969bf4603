"""Digests of users' code, by which a store tells whether it is what the runs were made with."""

import hashlib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from farm.experiment.cell import Cell
from farm.experiment.plugins import UserCode, plugin_of
from gpcore.compiling.kernels import globals_used
from gpcore.errors import PluginError
from gpcore.registry import Definition, definitions


def fingerprints(used: Iterable[Definition]) -> dict[str, str]:
    """A digest for each plug-in file, or function of a script and variable that it reads."""
    found: dict[str, str] = {}
    for definition in used:
        if plugin := plugin_of(definition):
            if found.setdefault(plugin.name, plugin.digest) != plugin.digest:
                found[f"{plugin.name} ({definition.name})"] = plugin.digest
        else:
            found |= _as_in_a_script(definition)
    return found


def _as_in_a_script(definition: Definition) -> dict[str, str]:
    if definition.builtin:
        return {}
    own_name = f"{definition.kind} {definition.name}"
    found = {own_name: _digest(_sources(definition.function, set()))}
    for variable, text in _variables(definition.function, set()):
        name = f"{own_name}: {variable}"
        found[name] = _digest(f"{found.get(name, name)} {text}")
    return found


def code_behind(cells: Iterable[Cell], operators: bool = True) -> UserCode:
    """The users' code that these cells were made with. It must be loaded, and be unchanged."""
    needed = {
        digest: (name, cell.problem)
        for cell in cells
        for digests in (cell.spec.plugins, cell.operator_plugins if operators else {})
        for name, digest in digests.items()
    }
    loaded = {found: fingerprints([found]) for found in definitions()} if needed else {}
    if needed.keys() - {digest for prints in loaded.values() for digest in prints.values()}:
        # A script that made the runs may now be loaded as a plug-in.
        loaded = {found: prints | _as_in_a_script(found) for found, prints in loaded.items()}
    for digest, (name, problem) in needed.items():
        if not any(digest in prints.values() for prints in loaded.values()):
            changed = any(name in prints for prints in loaded.values())
            state = "has changed since" if changed else "is not loaded: name it with --plugin"
            raise PluginError(f"{problem!r} was run with the plug-in {name}, which {state}")
    return UserCode.of(found for found, prints in loaded.items() if needed.keys() & prints.values())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _sources(function: Callable[..., Any], seen: set[object]) -> str:
    """A function's text, with that of its module's helpers and the plain values that it uses.

    Stores hold digests of just this text, so it cannot change.
    """
    seen.add(function)
    try:
        text = inspect.getsource(function)
    except OSError:  # Typed at a bare prompt.
        text = function.__code__.co_code.hex() + repr(
            [c for c in function.__code__.co_consts if not inspect.iscode(c)]
        )
    context = inspect.getclosurevars(function)
    for name, value in sorted({**context.globals, **context.nonlocals}.items()):
        value = getattr(value, "py_func", value)
        if isinstance(value, int | float | str):
            text += f"{name} = {value!r}\n"
        elif getattr(value, "__module__", None) == function.__module__:
            members = vars(value).values() if inspect.isclass(value) else [value]
            text += "".join(
                _sources(f, seen) for f in members if inspect.isfunction(f) and f not in seen
            )
    return text


def _variables(user: Any, seen: set[object]) -> Iterator[tuple[str, str]]:
    """The data that a function or class reads from outside, itself or through those beside it."""
    seen.add(user)
    if inspect.isclass(user):
        read = {name: value for name, value in vars(user).items() if not name.startswith("__")}
        read |= {base.__name__: base for base in user.__bases__}
        read["__init__"] = vars(user).get("__init__")
    else:
        read = {**globals_used(user), **inspect.getclosurevars(user).nonlocals}
        read |= {name: found.default for name, found in inspect.signature(user).parameters.items()}
    for name, value in sorted(read.items()):
        # What is empty is most likely a log or a cache, and will not stay so.
        if text := _spelled(value):
            yield name, text
        value = getattr(value, "py_func", value)
        is_code = inspect.isfunction(value) or inspect.isclass(value)
        if is_code and value.__module__ == user.__module__ and value not in seen:
            yield from _variables(value, seen)


def _spelled(value: Any) -> str:
    """Text that changes with the numbers and words in a value, and is empty if it has none."""
    if isinstance(value, int | float | str | range):
        return repr(value)
    if isinstance(value, Mapping):
        return _spelled(list(value.items()))
    if isinstance(value, set | frozenset):
        return _spelled(sorted(map(_spelled, value)))
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelled, value))}]" if value else ""
    if not isinstance(value, np.ndarray | np.generic) and not hasattr(type(value), "to_numpy"):
        return ""
    array = np.ascontiguousarray(value)
    if array.dtype.hasobject:
        return _spelled(array.tolist())
    return f"{array.dtype}{array.shape}{hashlib.sha256(array.view(np.uint8).data).hexdigest()}"
