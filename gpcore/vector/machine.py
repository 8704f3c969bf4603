"""Evaluates distinct subtrees once each, on a block of cases small enough to stay in cache.

A *plan* lists the distinct subtrees of some programs, children first, and gives each a row of a
scratch array for its values. Rows are reused as soon as no later step needs them.
"""

from typing import Any, NamedTuple

import numpy as np

from gpcore.anatomy import Links
from gpcore.arrays import Array, Flags, Floats, Integers
from gpcore.compiling.intrinsics import call_address, copy_range, prefetch
from gpcore.compiling.kernels import kernel
from gpcore.subtrees import CACHED_ROWS, CODE, FIRST_CHILD, Subtrees
from gpcore.vector.routines import NUMPY_CONTEXT, NUMPY_DATA, NUMPY_LOOP, ROUTINE

# The columns of a step. The rows of the result and of the arguments follow each other, as
# routines expect.
_CODE, _SUBTREE, _RECORD, _RESULT = 0, 1, 2, 3
# Rows 0 and 1 of the scratch array are spare; `Plan.rows` is 0 for subtrees outside the plan.
_SPARE_ROWS = 2
NO_FAILURE = -1
# How far ahead the CPU is told what it will need: a large population does not fit in its cache.
_ROWS_AHEAD, _CHILDREN_AHEAD, _STEPS_AHEAD = 128, 24, 12


class Plan(NamedTuple):
    steps: Integers
    #: Each subtree's row of values.
    rows: Integers
    row_count: int


class Machine(NamedTuple):
    """A problem's functions and cases, and room to work on one block."""

    routines: Integers
    #: The row of `inputs` for each terminal's code; -1 for numbers and functions.
    input_rows: Integers
    inputs: Array
    targets: Array
    values: Array
    spare: Floats
    #: The arguments of a NumPy inner loop: two pointers, a length and two strides.
    loop_arguments: Integers


class Sink(NamedTuple):
    """Where programs' outputs go: through the tally at an address, or else into `outputs`."""

    tally: int
    records: Floats
    outputs: Array


def make_plan(table: Subtrees, roots: Integers, keep_all: bool = False) -> Plan:
    """The plan for these distinct subtrees; output `i` belongs to `roots[i]`.

    With `keep_all` no row is reused and nothing is output.
    """
    count = int(table.used[0])
    steps = np.empty((count, _RESULT + 1 + table.rows.shape[1] - FIRST_CHILD), np.int32)
    (rows, records), free = np.zeros((2, count), np.int32), np.empty(count + 1, np.int32)
    first, row_count = _schedule(
        table.rows, roots.astype(np.int32, copy=False), keep_all, steps, rows, records, free
    )
    return Plan(steps[first:], rows, row_count)


@kernel
def _schedule(
    table: Integers,
    roots: Integers,
    keep_all: bool,
    steps: Integers,
    rows: Integers,
    records: Integers,
    free: Integers,
) -> tuple[int, int]:
    # Going backwards, a value is first met at its last use, and its row is free before its step.
    # `free[taken:]` are the rows that are free. Nothing here branches on the data if it can help
    # it: the CPU cannot predict a population.
    for index in range(len(free)):
        free[index] = _SPARE_ROWS + index
    for record, root in enumerate(roots):
        records[root] = record + 1
    first, taken, most_taken = len(steps), 0, 0
    rows[0] = 1
    for subtree in range(len(rows) - 1, 0, -1):
        prefetch(table, (subtree - _ROWS_AHEAD) * table.shape[1])
        for column in range(FIRST_CHILD, table.shape[1] if len(rows) > CACHED_ROWS else 0):
            prefetch(rows, table[max(subtree - _CHILDREN_AHEAD, 0), column])
        if not rows[subtree] | records[subtree]:
            continue
        first -= 1
        steps[first, _CODE], steps[first, _SUBTREE] = table[subtree, CODE], subtree
        steps[first, _RECORD] = -1 if keep_all else records[subtree] - 1
        for operand in range(steps.shape[1] - _RESULT):
            needed = table[subtree, FIRST_CHILD + operand - 1] if operand else subtree
            is_new = rows[needed] == 0
            rows[needed] += is_new * free[taken]
            steps[first, _RESULT + operand] = rows[needed]
            taken += is_new
        most_taken = max(most_taken, taken)
        if not keep_all:
            taken -= 1
            free[taken] = rows[subtree]
    return first, _SPARE_ROWS + most_taken


@kernel(inline=True)
def _row_address(array: Array, row: int) -> Any:
    return np.int64(array.ctypes.data) + row * array.strides[0]


@kernel(inline=True)
def _apply(machine: Machine, code: int, operands: int, result: int, count: int) -> bool:
    """Compute a function on the rows listed at the address `operands`. False if it raised."""
    values, routines = machine.values, machine.routines
    if not call_address(
        routines[code, ROUTINE], (values.ctypes.data, operands, values.shape[1], count)
    ):
        return False
    if routines[code, NUMPY_LOOP]:
        # Always in place: NumPy picks other code, with other last bits, for near overlaps.
        loop = machine.loop_arguments
        loop[0] = loop[1] = _row_address(values, result)
        loop[2] = count
        loop[3] = loop[4] = values.itemsize
        pointers, length, strides = (
            _row_address(loop, 0),
            _row_address(loop, 2),
            _row_address(loop, 3),
        )
        context, data = routines[code, NUMPY_CONTEXT], routines[code, NUMPY_DATA]
        call_address(routines[code, NUMPY_LOOP], (context, pointers, length, strides, data))
    return True


@kernel(inline=True)
def _emit(machine: Machine, sink: Sink, record: int, row: int, start: int, count: int) -> None:
    values, targets = machine.values, machine.targets
    if sink.tally:
        block = np.int64(targets.ctypes.data) + start * targets.itemsize
        totals, spare = _row_address(sink.records, record), machine.spare.ctypes.data
        call_address(
            sink.tally, (_row_address(values, row), block, targets.shape[1], count, totals, spare)
        )
    else:
        copy_range(
            sink.outputs,
            record * sink.outputs.shape[1] + start,
            values,
            row * values.shape[1],
            count,
        )


@kernel(inline=True)
def _fetch_operands(values: Array, steps: Integers, step: int) -> None:
    for operand in range(_RESULT, steps.shape[1]):
        for case in range(0, 32, 8):
            prefetch(values, steps[step, operand] * values.shape[1] + case)


@kernel
def run_plan(
    machine: Machine, steps: Integers, constants: Floats, sink: Sink, start: int, count: int
) -> int:
    """Run the plan on `count` cases from `start`. Returns the code of a function that raised."""
    values, inputs = machine.values, machine.inputs
    for step in range(len(steps)):
        code, result = steps[step, _CODE], steps[step, _RESULT]
        _fetch_operands(values, steps, min(step + _STEPS_AHEAD, len(steps) - 1))
        if machine.routines[code, ROUTINE]:
            operands = _row_address(steps, step) + _RESULT * steps.itemsize
            if not _apply(machine, code, operands, result, count):
                return code
        elif machine.input_rows[code] >= 0:
            origin = machine.input_rows[code] * inputs.shape[1] + start
            copy_range(values, result * values.shape[1], inputs, origin, count)
        else:
            constant = constants[steps[step, _SUBTREE]]
            for case in range(count):
                values[result, case] = constant
        if steps[step, _RECORD] >= 0:
            _emit(machine, sink, steps[step, _RECORD], result, start, count)
    return NO_FAILURE


class Replacements(NamedTuple):
    """Nodes to replace one at a time, in programs whose every subtree has its values at hand."""

    nodes: Integers
    subtrees: Integers
    ids: Integers
    links: Links
    table: Integers
    rows: Integers
    operands: Integers
    changed: Flags


@kernel
def run_replacements(
    machine: Machine, work: Replacements, sink: Sink, start: int, count: int
) -> int:
    """Output each program with one node replaced, recomputing only the path to its root."""
    values, parents, operands = machine.values, work.links.parents, work.operands
    for index, node in enumerate(work.nodes):
        row = work.rows[work.subtrees[index]]
        while parents[node] >= 0 and not _same_bits(values, row, work.rows[work.ids[node]], count):
            above = work.ids[parents[node]]
            for operand in range(1, len(operands)):
                operands[operand] = work.rows[work.table[above, FIRST_CHILD + operand - 1]]
            operands[1 + work.links.branches[node]] = row
            operands[0] = row = 1 if row == 0 else 0
            if not _apply(machine, work.table[above, CODE], operands.ctypes.data, row, count):
                return work.table[above, CODE]
            node = parents[node]
        if parents[node] < 0:
            work.changed[index] |= _differ(values, row, work.rows[work.ids[node]], count)
        else:
            # The change died out on the way, so the output is the program's own.
            while parents[node] >= 0:
                node = parents[node]
            row = work.rows[work.ids[node]]
        _emit(machine, sink, index, row, start, count)
    return NO_FAILURE


@kernel(inline=True)
def _same_bits(values: Array, row: int, other: int, count: int) -> bool:
    first, second = values[row].view(np.uint32), values[other].view(np.uint32)
    if first[0] != second[0]:
        return False
    difference = np.uint32(0)
    for word in range(count * values.itemsize // 4):
        difference = np.uint32(difference | (first[word] ^ second[word]))
    return difference == 0


@kernel(inline=True)
def _differ(values: Array, row: int, other: int, count: int) -> bool:
    for case in range(count):
        a, b = values[row, case], values[other, case]
        if a != b and (a == a or b == b):
            return True
    return False
