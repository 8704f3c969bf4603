"""The public names of gpfarm, for plug-ins, scripts and notebooks.

They are listed once, in `__init__.pyi`, where type checkers and editors find them. Each is
imported on first use, so that a plug-in does not make its workers load the report.
"""

import importlib
import re
import sys
from pathlib import Path
from typing import Any

_LISTING = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_HOMES = {
    name: module for module, name in re.findall(r"^from (\S+) import (\w+)", _LISTING, re.MULTILINE)
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"gpfarm has no {name!r}")
    # The built-in names must be known before a user's decorator can claim one.
    _load("gpcore.operators.catalogue")
    _load("problems.catalogue")
    globals()[name] = getattr(_load(_HOMES[name]), name)
    return globals()[name]


def _load(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        # Python looks beside the script first, and a user's problems.py is a likely file.
        package = (error.name or "").partition(".")[0]
        if package in ("farm", "problems") and package in sys.modules:
            file = sys.modules[package].__file__
            raise ImportError(f"{file} hides gpfarm's package {package!r}; rename it") from None
        raise


def __dir__() -> list[str]:
    return __all__
