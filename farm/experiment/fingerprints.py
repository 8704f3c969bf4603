"""Digests of users' code, by which a store tells whether it is what the runs were made with."""

import hashlib
import inspect
from collections.abc import Callable, Iterable
from typing import Any

from farm.experiment.cell import Cell
from farm.experiment.plugins import UserCode, plugin_of
from farm.experiment.variables import settings_read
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
    # A problem's data is tried against the stored runs instead.
    if definition.kind != "problem":
        for variable, text in settings_read(definition.function).items():
            found[f"{own_name}: {variable}"] = _digest(f"{own_name} {variable} {text}")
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
