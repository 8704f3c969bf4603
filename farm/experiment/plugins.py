"""Users' code: loading plug-in files, fingerprinting it, and packing it for workers."""

import hashlib
import inspect
import linecache
import sys
import traceback
import types
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

# The built-in names must be known first, so that a plug-in cannot take one.
import gpcore.operators.catalogue  # noqa: F401
import problems.catalogue  # noqa: F401
from gpcore.errors import InputError, PluginError
from gpcore.registry import Definition, definitions, register


@dataclass(frozen=True)
class Plugin:
    """A plug-in travels as its text, so workers need not see the file."""

    path: str
    source: str

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def module(self) -> str:
        return f"gpfarm_plugin_{_digest(self.source)[:16]}"


_loaded: dict[str, tuple[Plugin, list[Definition]]] = {}


def load_plugins(paths: str | PathLike[str] | Iterable[str | PathLike[str]]) -> list[Plugin]:
    """Run these files, so that what they define can be named."""
    plugins, owners = [], dict[tuple[str, str], Plugin]()
    for path in [paths] if isinstance(paths, str | PathLike) else paths:
        try:
            plugin = Plugin(str(Path(path).absolute()), Path(path).read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise InputError(f"cannot read the plug-in {path}: {cause}") from None
        for made in _load(plugin):
            if (owner := owners.setdefault((made.kind, made.name), plugin)).source != plugin.source:
                raise PluginError(
                    f"both {owner.path} and {plugin.path} define the {made.kind} {made.name!r}"
                )
        plugins.append(plugin)
    return plugins


def _load(plugin: Plugin) -> list[Definition]:
    lines = plugin.source.splitlines(keepends=True)
    linecache.cache[plugin.path] = (len(plugin.source), None, lines, plugin.path)
    if plugin.module not in _loaded:
        before = set(definitions())
        module = sys.modules[plugin.module] = types.ModuleType(plugin.module)
        module.__file__ = plugin.path
        try:
            exec(compile(plugin.source, plugin.path, "exec"), module.__dict__)
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"the plug-in {plugin.name} failed to load:\n{users_lines(error, plugin.path)}"
                + _advice(error, plugin)
            ) from error
        _loaded[plugin.module] = plugin, [made for made in definitions() if made not in before]
    for made in _loaded[plugin.module][1]:
        register(made)
    return _loaded[plugin.module][1]


def _advice(error: BaseException, plugin: Plugin) -> str:
    beside = Path(plugin.path).parent / f"{getattr(error, 'name', '')}.py"
    if isinstance(error, ModuleNotFoundError) and beside.is_file():
        return (
            f"\nA plug-in travels to the workers alone, so it cannot import {beside.name}: move "
            "that code into it, or install it as a package"
        )
    return ""


def users_lines(error: BaseException, path: str) -> str:
    """The error, with only those lines of its traceback that are in the user's file."""
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path
    ]
    return "".join(traceback.format_list(frames) + traceback.format_exception_only(error)).rstrip()


def fingerprints(used: Iterable[Definition]) -> dict[str, str]:
    """A digest for each plug-in file, or function of a script or notebook, that these come from."""
    found = {}
    for definition in used:
        if definition.function.__module__ in _loaded:
            plugin, _ = _loaded[definition.function.__module__]
            found[plugin.name] = _digest(plugin.source)
        elif not definition.builtin:
            found[f"{definition.kind} {definition.name}"] = _digest(
                _sources(definition.function, set())
            )
    return found


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _sources(function: Callable[..., Any], seen: set[object]) -> str:
    """A function's text, with that of its module's helpers and the plain values that it uses."""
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


@dataclass(frozen=True)
class UserCode:
    """What a worker must load to know the names that this process knows."""

    plugins: tuple[Plugin, ...] = ()
    #: Definitions made outside plug-in files, as in a script or a notebook.
    loose: tuple[Definition, ...] = ()

    @classmethod
    def behind(cls, digests: Iterable[str]) -> "UserCode":
        """The loaded code that has these fingerprints."""
        wanted = set(digests)
        used = [
            found for found in definitions() if wanted.intersection(fingerprints([found]).values())
        ]
        modules = dict.fromkeys(found.function.__module__ for found in used)
        plugins = tuple(_loaded[module][0] for module in modules if module in _loaded)
        return cls(
            plugins, tuple(found for found in used if found.function.__module__ not in _loaded)
        )

    def install(self) -> None:
        for plugin in self.plugins:
            _load(plugin)
        for definition in self.loose:
            register(definition)
