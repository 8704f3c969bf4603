"""Named tuples that refuse `len`, since a count of their fields could pass for one of items."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from numba.core import ir
from numba.core.ir_utils import get_definition, guard
from numba.core.rewrites import Rewrite, register_rewrite

from gpcore.compiling.freezing import instructions
from gpcore.errors import PluginError

Record = TypeVar("Record", bound=type)
_advice: dict[type | None, str] = {}


def without_len(advice: str) -> Callable[[Record], Record]:
    """Makes a named tuple refuse `len`, compiled or not, and do all else as before."""

    def refuse(_: Any) -> int:
        raise TypeError(advice)

    def decorate(record: Record) -> Record:
        changed: Any = record
        changed.__len__, changed.__bool__ = refuse, lambda _: True
        changed._make = classmethod(lambda cls, fields: cls(*fields))
        _advice[record] = advice
        return record

    return decorate


@register_rewrite("after-inference")
class _RefuseLen(Rewrite):
    """Numba makes one for each function that it compiles, users' own `njit` helpers included."""

    def __init__(self, state: Any) -> None:
        for variable, line in _measured(state.func_ir):
            kind = getattr(state.typemap.get(variable), "instance_class", None)
            if advice := _advice.get(kind):
                raise PluginError(f'File "{state.func_id.filename}", line {line}: {advice}')


def _measured(function: ir.FunctionIR) -> Iterator[tuple[str, int | None]]:
    """The variables that are given to `len`, and on which lines."""
    for block in function.blocks.values():
        for call in block.find_exprs("call"):
            if getattr(guard(get_definition, function, call.func), "value", None) is len:
                yield from ((given.name, call.loc.line) for given in call.args)
    # Numba has by now put a constant in place of each `len` of an argument.
    steps = instructions(function.func_id.func)
    for called, given, call in zip(steps, steps[1:], steps[2:]):
        if (called.opname, called.argval) == ("LOAD_GLOBAL", "len") and "CALL" in call.opname:
            yield given.argval, call.positions and call.positions.lineno
