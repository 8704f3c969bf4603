"""The settings that a function of a script or a notebook reads from outside itself."""

import ast
import dataclasses
import enum
import functools
import hashlib
import inspect
import textwrap
import types
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from gpcore.compiling.freezing import Function, read_from_outside, with_helpers

_WRITING_METHODS = {
    *("add", "append", "clear", "discard", "extend", "fill", "insert", "pop", "popitem"),
    *("remove", "reverse", "setdefault", "sort", "subtract", "update"),
}
_NO_PART = object()


def settings_read(function: Function) -> dict[str, str]:
    """Text that changes with each value read, by its expression, such as `CONFIG['depth']`.

    What the code writes into is a log or a cache, and is left out.
    """
    uses = [use for user in with_helpers(function) for use in _uses(user)]
    written = {name for name, _, _, writes in uses if writes}
    read = {path: value for name, path, value, _ in uses if name not in written}
    return {path: text for path, value in read.items() if (text := spelled(value))}


def spelled(value: Any, within: tuple[int, ...] = ()) -> str:
    """Text that changes with the data in a value, and is empty for what is not plain data."""
    if value is None or isinstance(value, int | float | str | range | enum.Enum | np.generic):
        return repr(value)
    if callable(value) or id(value) in within:
        return ""
    inner = functools.partial(spelled, within=(*within, id(value)))
    if hasattr(value, "__array__"):
        if (array := np.asarray(value)).dtype.hasobject:
            return inner(array.tolist())
        return f"{array.dtype}{array.shape}{hashlib.sha256(array.tobytes()).hexdigest()}"
    if dataclasses.is_dataclass(value):
        return inner([getattr(value, field.name, None) for field in dataclasses.fields(value)])
    if isinstance(value, dict | types.SimpleNamespace):
        return inner(list((value if isinstance(value, dict) else vars(value)).items()))
    if isinstance(value, set | frozenset):
        return inner(sorted(map(inner, value)))
    return f"({','.join(map(inner, value))})" if isinstance(value, tuple | list) else ""


def _uses(function: Function) -> Iterator[tuple[str, str, Any, bool]]:
    """Each outer variable, the part of it that is used, that part's value, and if it may change."""
    outside = read_from_outside(function)
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))))
    except (OSError, SyntaxError):  # Typed at a prompt, or a lambda within a longer statement.
        for variable, value in outside.items():
            yield variable, variable, value, not isinstance(value, Hashable | np.ndarray)
        return
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    for name in nodes:
        if isinstance(name, ast.Name) and name.id in outside:
            chain = _chain(name, parents)
            used, value = chain[0], outside[name.id]
            for step in chain[1:]:
                if (part := _part(value, step)) is _NO_PART:
                    break
                used, value = step, part
            yield name.id, ast.unparse(used), value, _may_write(chain[-1], parents[chain[-1]])


def _chain(name: ast.Name, parents: dict[ast.AST, ast.AST]) -> list[ast.expr]:
    """For `a.b[c]`, the nodes of `a`, `a.b` and `a.b[c]`."""
    chain: list[ast.expr] = [name]
    while isinstance(outer := parents[chain[-1]], ast.Attribute | ast.Subscript):
        if outer.value is not chain[-1]:
            break
        chain.append(outer)
    return chain


def _part(value: Any, step: ast.expr) -> Any:
    """The field, or the entry under a literal key, that a step of a chain names."""
    match step:
        case ast.Attribute(attr=field) if not callable(part := getattr(value, field, _NO_PART)):
            return part
        case ast.Subscript(slice=ast.Constant(value=key)) if isinstance(value, Mapping):
            return value.get(key, _NO_PART)
    return _NO_PART


def _may_write(end: ast.expr, parent: ast.AST) -> bool:
    if isinstance(end, ast.Attribute) and isinstance(parent, ast.Call) and parent.func is end:
        return end.attr in _WRITING_METHODS
    return not isinstance(getattr(end, "ctx", None), ast.Load)
