"""Users' code: loading plug-in files, and packing it for workers."""

import hashlib
import linecache
import sys
import traceback
import types
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

# The built-in names must be known first, so that a plug-in cannot take one.
import gpcore.operators.catalogue  # noqa: F401
import problems.catalogue  # noqa: F401
from gpcore.compiling.user_code import generators_seeded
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
    def digest(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()

    @property
    def module(self) -> str:
        return f"gpfarm_plugin_{self.digest[:16]}"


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
            # Every worker runs the file anew, and must draw the same data.
            with generators_seeded(0):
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


def plugin_of(definition: Definition) -> Plugin | None:
    """The file that made a definition, if one did."""
    module = definition.function.__module__
    return _loaded[module][0] if module in _loaded else None


@dataclass(frozen=True)
class UserCode:
    """What a worker must load to know the names that this process knows."""

    plugins: tuple[Plugin, ...] = ()
    #: Definitions made outside plug-in files, as in a script or a notebook.
    loose: tuple[Definition, ...] = ()

    @classmethod
    def of(cls, used: Iterable[Definition]) -> "UserCode":
        origins = {found: plugin_of(found) for found in used}
        plugins = tuple(dict.fromkeys(filter(None, origins.values())))
        return cls(plugins, tuple(found for found, plugin in origins.items() if not plugin))

    def install(self) -> None:
        for plugin in self.plugins:
            _load(plugin)
        for definition in self.loose:
            register(definition)
