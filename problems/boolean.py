"""Boolean problems. Sixty-four cases share a machine word."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from gpcore.anatomy import Anatomy
from gpcore.arrays import Array, Floats, Integers
from gpcore.compiling.cache import is_builtin
from gpcore.compiling.intrinsics import count_ones
from gpcore.compiling.user_code import where_defined
from gpcore.errors import InputError, PluginError
from gpcore.population import Population
from gpcore.primitives import Language, Primitive, Sibling
from gpcore.problem import Problem, Scores, problem
from gpcore.vector.problem import Sweep, VectorProblem
from gpcore.vector.routines import named_primitive, primitive


@primitive("AND", identity="TRUE")
def conjunction(a: int, b: int) -> int:
    return a & b


@primitive("OR", identity="FALSE")
def disjunction(a: int, b: int) -> int:
    return a | b


@primitive("NAND", identity="TRUE")
def negated_conjunction(a: int, b: int) -> int:
    return ~(a & b)


@primitive("NOR", identity="FALSE")
def negated_disjunction(a: int, b: int) -> int:
    return ~(a | b)


@primitive("NOT")
def negation(a: int) -> int:
    return ~a


@primitive("IF", identity=(None, Sibling(2), Sibling(1)))
def conditional(condition: int, then: int, otherwise: int) -> int:
    return (condition & then) | (~condition & otherwise)


# A tally's targets are a row of right answers and a row that marks the bits that are cases.


def _count_wrong(
    output: Any, targets: Any, stride: int, count: int, record: Any, spare: Any
) -> None:
    wrong = 0
    for word in range(count):
        wrong += count_ones((output[word] ^ targets[word]) & targets[stride + word])
    record[0] += wrong


def _count_true(
    output: Any, targets: Any, stride: int, count: int, record: Any, spare: Any
) -> None:
    true = 0
    for word in range(count):
        true += count_ones(output[word] & targets[stride + word])
    record[0] += true


def _bitwise(name: str) -> Primitive:
    """The primitive of this name, unless one case's bits change what it gives for another."""
    found = named_primitive(name)
    compute = found.compute
    if compute is None or is_builtin(compute):
        return found
    cases = [[case >> argument & 1 for argument in range(found.arity)] for case in range(16)]
    words = [sum(bit << case for case, bit in enumerate(column)) for column in zip(*cases)]
    try:
        alone = sum((int(compute(*bits)) & 1) << case for case, bits in enumerate(cases))
        together = int(compute(*words)) & 0xFFFF
    except Exception:  # Evaluation names the line that raises.
        return found
    if together != alone:
        raise PluginError(
            f"{where_defined(compute)}: the primitive {name!r} gets 64 cases at once, as the bits "
            "of an integer, so write it with &, |, ^ and ~, and not with if, and, or, not or =="
        )
    return found


def _packed(bits: Array, padding: bool) -> Array:
    padded = np.concatenate((bits, np.full(-len(bits) % 64, padding)))
    return np.packbits(padded, bitorder="little").view("<u8")


class TruthTable(VectorProblem):
    """Find a Boolean function. The error is the number of wrong cases.

    Primitives get 64 cases at once as bits, so they use `&`, `|`, `^` and `~`.
    """

    def __init__(
        self,
        inputs: Mapping[str, ArrayLike],
        target: ArrayLike,
        functions: Sequence[str] = ("AND", "OR", "NOT", "IF"),
    ) -> None:
        self._target = np.asarray(target, np.bool_)
        self.case_count = len(self._target)
        columns = {name: np.asarray(values, np.bool_) for name, values in inputs.items()}
        if not self.case_count or any(
            column.shape != self._target.shape for column in columns.values()
        ):
            raise InputError(
                "each input of a truth table needs one value for each value of the target"
            )
        terminals = [Primitive(name) for name in columns]
        terminals += [Primitive("TRUE", drawn=False), Primitive("FALSE", drawn=False)]
        every = np.ones(self.case_count, np.bool_)
        # Spare bits repeat the first case, so two words differ only if a case does.
        rows = [_packed(column, column[0]) for column in (*columns.values(), every, ~every)]
        super().__init__(
            Language([*map(_bitwise, functions), *terminals]),
            {terminal.name: row for row, terminal in enumerate(terminals)},
            np.stack(rows),
            np.stack((_packed(self._target, False), _packed(every, False))),
        )

    def measure(self, sweep: Sweep, count: int) -> Scores:
        wrong = np.zeros((count, 1))
        sweep(_count_wrong, wrong)
        return Scores(wrong[:, 0], (self.case_count - wrong[:, 0]).astype(np.int32))

    def case_errors(self, population: Population) -> Array:
        wrong = (self.outputs(population) ^ self.targets[0]).view(np.uint8)
        return np.unpackbits(wrong, axis=1, count=self.case_count, bitorder="little")

    def means(self, anatomy: Anatomy, nodes: Integers) -> Integers:
        ids, twins = np.unique(anatomy.ids[nodes], return_inverse=True)
        true: Floats = np.zeros((len(ids), 1))
        self.sweep(anatomy.subtrees, ids)(_count_true, true)
        terminals = self.language.terminals
        codes = np.where(2 * true[:, 0] > self.case_count, terminals["TRUE"], terminals["FALSE"])
        return anatomy.terminals(codes, np.zeros(len(codes)))[twins]


def _all_cases(names: Sequence[str]) -> dict[str, Array]:
    cases = np.arange(1 << len(names), dtype=np.int32)
    return {name: (cases >> bit & 1).astype(np.bool_) for bit, name in enumerate(names)}


@problem("multiplexer-N", examples=(6, 11, 20))
def multiplexer(seed: int, n: int) -> Problem:
    """Give the data bit that the address bits select."""
    address_bits = {3: 1, 6: 2, 11: 3, 20: 4}.get(n)
    if address_bits is None:
        raise InputError(f"a multiplexer has 3, 6, 11 or 20 inputs, not {n}")
    names = [f"A{bit}" for bit in range(address_bits)] + [
        f"D{bit}" for bit in range(n - address_bits)
    ]
    cases = np.arange(1 << n, dtype=np.int32)
    address = cases & (1 << address_bits) - 1
    return TruthTable(_all_cases(names), cases >> (address_bits + address) & 1)


@problem("parity-N", examples=(3, 4, 5))
def parity(seed: int, n: Annotated[int, Field(ge=2, le=24)]) -> Problem:
    """Even parity of N bits, for N from 2 to 24."""
    inputs = _all_cases([f"D{bit}" for bit in range(n)])
    even = np.bitwise_count(np.arange(1 << n, dtype=np.int32)) % 2 == 0
    return TruthTable(inputs, even, ("AND", "OR", "NAND", "NOR"))
