"""Checks what users write against models and function signatures, and says what is wrong."""

import contextlib
import functools
import inspect
import json
import math
import types
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import pydantic
from pydantic_core import to_jsonable_python

from gpcore.errors import InputError, PluginError, unknown

Model = TypeVar("Model", bound=pydantic.BaseModel)
_OPTIONAL_NUMBERS = (int | None, float | None)
_SHAPES = {
    "tuple_type": "expected a list, in [ ]",
    "dict_type": "expected a table, in { }",
    "mapping_type": "expected a table, in { }",
}


class Settings(pydantic.BaseModel):
    """A group of settings that cannot be changed, and has no stray keys."""

    model_config = pydantic.ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        ser_json_inf_nan="constants",
        defer_build=True,
        arbitrary_types_allowed=True,
    )


def validate_keys(where: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse a key that is not known, naming the nearest one that is."""
    for key in given:
        if key not in known:
            raise unknown(f"key in [{where}]:" if where else "key", str(key), known)


def validate(where: str, model: type[Model], given: Mapping[str, Any]) -> Model:
    """Build the model, or raise an error that names the key under `where` and its fault."""
    with checking(where, model, given):
        return model.model_validate(given)


@contextlib.contextmanager
def checking(where: str, model: type[Model], given: Mapping[str, Any]) -> Iterator[None]:
    """Around the building of a model from these values."""
    prefix = f"{where}." if where else ""
    validate_keys(where, given, model.model_fields)
    for key, value in given.items():
        # Pydantic would read true as 1, and the text "1.000" too. For "none", false will do.
        kind: Any = model.model_fields[key].annotation
        numeric = kind in (int, float) or (value is not False and kind in _OPTIONAL_NUMBERS)
        if numeric and isinstance(value, bool | str):
            raise InputError(f"{prefix}{key}: expected a number, not {json.dumps(value):.80}")
    try:
        yield
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        # Past the key itself come the names within a table, or else the branches of a union.
        place = fault["loc"][:2]
        if place and not (
            isinstance(given.get(str(place[0])), Mapping) and fault["type"] in _SHAPES
        ):
            place = place[:1]
        key = (prefix + ".".join(map(str, place))).rstrip(".")
        if fault["type"] == "missing" and len(fault["loc"]) == 1:
            raise InputError(f"the key {key} is missing") from None
        message = _SHAPES.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        shown = f", not {fault['input']!r:.80}" if place and fault["type"] != "missing" else ""
        raise InputError(f"{key}: {message[0].lower()}{message[1:]}{shown}") from None


def option_hints(function: Callable[..., Any], names: Collection[str]) -> dict[str, Any]:
    """The annotations of these parameters. The others may name what only a type checker imports."""
    written = {name: hint for name, hint in function.__annotations__.items() if name in names}
    annotated: Any = types.SimpleNamespace(__annotations__=written)
    try:
        scope = inspect.unwrap(function).__globals__
        return typing.get_type_hints(annotated, scope, include_extras=True)
    except NameError as error:
        raise PluginError(
            f"the options of {function.__name__} are checked against their annotations, but {error}"
        ) from None


@functools.cache
def _options_model(function: Callable[..., Any], names: tuple[str, ...]) -> type[Settings]:
    hints = option_hints(function, names)
    fields: dict[str, Any] = {}
    for name in names:
        default = inspect.signature(function).parameters[name].default
        # An unannotated option has its default's type.
        kind = hints.get(name, type(default) if type(default) in (bool, int, float, str) else Any)
        fields[name] = (kind, ... if default is inspect.Parameter.empty else default)
    return pydantic.create_model("Options", __base__=Settings, **fields)


def resolve_options(
    where: str,
    function: Callable[..., Any],
    parameters: Sequence[inspect.Parameter],
    given: Mapping[str, Any],
) -> dict[str, Any]:
    """A checked value for each of these parameters of the function, in order."""
    model = _options_model(function, tuple(parameter.name for parameter in parameters))
    defaults = {parameter.name: parameter.default for parameter in parameters}
    chosen = {
        key: value
        for key, value in given.items()
        if key not in defaults or not _stands_for(value, defaults[key])
    }
    return dict(validate(where, model, chosen))


def stored_options(
    where: str, options: Mapping[str, Any], given: Collection[str]
) -> dict[str, Any]:
    """The options as JSON holds them, from which `resolve_options` gives them back."""
    for key, value in options.items():
        if key in given and _is_opaque(value):
            raise InputError(
                f"{where}.{key}: an option is made of numbers, text, lists and tables, so that a "
                f"store can keep it; not {value!r:.80}"
            )
    return {key: _as_json(value) for key, value in options.items()}


def _as_json(value: Any) -> Any:
    def name_of(part: Any) -> str:
        return f"<{getattr(part, '__name__', type(part).__name__)}>"

    return to_jsonable_python(value, fallback=name_of)


def _is_opaque(value: Any) -> bool:
    """Whether JSON cannot hold the value, but only name it."""
    try:
        to_jsonable_python(value)
    except ValueError:
        return True
    return False


def _stands_for(value: Any, default: Any) -> bool:
    """Whether the value is what JSON makes of a default that it alters, such as a tuple."""
    if default is inspect.Parameter.empty or default is None or isinstance(default, int | str):
        return False
    if isinstance(default, float) and math.isfinite(default):
        return False
    return not _is_opaque(value) and json.dumps(_as_json(value)) == json.dumps(_as_json(default))
