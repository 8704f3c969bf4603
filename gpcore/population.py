"""A population: flat arrays of nodes, and each program's id among the distinct subtrees."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gpcore.arrays import Array, Flags, Floats, Integers, frozen, offsets_of
from gpcore.compiling.intrinsics import copy_range
from gpcore.compiling.kernels import kernel
from gpcore.errors import InputError
from gpcore.primitives import Language
from gpcore.subtrees import DEPTH, Subtrees, compacted, intern_forest, new_subtrees
from gpcore.text import format_program, parse_program
from gpcore.trees import Forest, Tree, measure_subtrees

# Freeing one large block teaches glibc to keep such blocks, and twice that size in all. Otherwise
# it returns each generation's arrays to the system, and page faults take a tenth of a run.
np.empty(31 << 20, np.uint8)

NO_FLAGS: Flags = frozen(np.empty(0, np.bool_))


def forest_of(
    language: Language,
    codes: Integers,
    constants: Floats,
    offsets: Integers,
    sizes: Integers | None = None,
) -> Forest:
    """Bundle arrays as a read-only forest. Without `sizes`, each program is checked too."""
    if sizes is None:
        sizes = np.empty(len(codes), np.int32)
        malformed = _measure_programs(codes, offsets, language.arities, sizes, np.empty_like(sizes))
        if malformed >= 0:
            raise InputError(
                f"program {malformed} is not a whole tree of this problem's primitives"
            )
    return Forest(
        frozen(codes), frozen(sizes), frozen(constants), language.arities, NO_FLAGS, frozen(offsets)
    )


def join_trees(language: Language, parts: Sequence[Tree | Forest]) -> Forest:
    """The trees, or the forests' trees, end to end."""
    codes = np.concatenate([np.empty(0, np.int16), *(part.codes for part in parts)])
    constants = np.concatenate([np.empty(0), *(part.constants for part in parts)])
    if len(constants) != len(codes) * (language.number >= 0):
        raise InputError("these trees belong to another problem")
    lengths = [np.diff(p.offsets) if isinstance(p, Forest) else [len(p.codes)] for p in parts]
    offsets = offsets_of(np.concatenate([np.empty(0, np.int64), *lengths]))
    return forest_of(language, codes, constants, offsets)


class Population:
    """Programs that never change. Index it for a `Tree`."""

    def __init__(
        self, language: Language, forest: Forest, subtrees: Subtrees, roots: Integers
    ) -> None:
        self.language = language
        self.forest = forest
        self.subtrees = subtrees
        #: Each program's id in `subtrees`. Equal programs have equal ids.
        self.roots = roots

    @classmethod
    def from_forest(cls, language: Language, forest: Forest) -> Self:
        table = new_subtrees(language, 1024 + len(forest.codes) // 6)
        table, ids = intern_nodes(table, forest)
        population = cls(language, forest, table, ids[forest.offsets[:-1]])
        population.node_ids = ids
        return population

    @classmethod
    def from_trees(cls, language: Language, trees: Sequence[Tree]) -> Self:
        return cls.from_forest(language, join_trees(language, trees))

    @classmethod
    def parse(cls, language: Language, programs: Sequence[str]) -> Self:
        """The population of these programs, given as text."""
        return cls.from_trees(language, [parse_program(language, text) for text in programs])

    def __len__(self) -> int:
        return len(self.roots)

    def __getitem__(self, index: int) -> Tree:
        codes, sizes, constants, arities, dead, offsets = self.forest
        index = range(len(self))[index]
        nodes = slice(offsets[index], offsets[index + 1])
        return Tree(codes[nodes], sizes[nodes], constants[nodes], arities, dead[nodes])

    def __iter__(self) -> Iterator[Tree]:
        return (self[index] for index in range(len(self)))

    def text(self, index: int) -> str:
        """One program, printed."""
        return format_program(self.language, self[index])

    @cached_property
    def sizes(self) -> Integers:
        """How many nodes each program has."""
        return frozen(self.forest.offsets[1:] - self.forest.offsets[:-1])

    @cached_property
    def depths(self) -> Integers:
        """How many levels each program has."""
        return frozen(self.subtrees.rows[:, DEPTH][self.roots])

    @cached_property
    def node_ids(self) -> Integers:
        """The id of the subtree at every node."""
        return intern_nodes(self.subtrees, self.forest)[1]

    def take(self, members: Integers) -> "Population":
        """These programs, in this order."""
        roots = self.roots[members]
        members = np.arange(len(self))[members]
        offsets = offsets_of(self.sizes[members])
        codes, sizes, constants = (
            gather_nodes(values, self.forest.offsets, members, offsets)
            for values in (self.forest.codes, self.forest.sizes, self.forest.constants)
        )
        forest = forest_of(self.language, codes, constants, offsets, sizes)
        return Population(self.language, forest, self.subtrees, roots)


def intern_nodes(table: Subtrees, forest: Forest) -> tuple[Subtrees, Integers]:
    """Every node's id, in `table` or in a larger copy of it that keeps the same ids."""
    ids, terminals = np.empty(len(forest.codes), np.int32), np.zeros(len(forest.arities), np.int32)
    reached = intern_forest(table, forest, 0, ids, terminals)
    while reached < len(forest.offsets) - 1:
        next_size = int(forest.offsets[reached + 1] - forest.offsets[reached])
        table, _ = compacted(table, np.arange(table.used[0]), next_size)
        reached = intern_forest(table, forest, reached, ids, terminals)
    return table, ids


def gather_nodes(values: Array, offsets: Integers, members: Integers, starts: Integers) -> Array:
    """The members' stretches of an array that has a value for each node, laid out by `starts`."""
    gathered = np.empty(starts[-1] if len(values) else 0, values.dtype)
    if len(gathered):
        as_bytes = frozen(values.view(np.uint8))
        _gather(
            as_bytes, offsets[members], frozen(starts), values.itemsize, gathered.view(np.uint8)
        )
    return gathered


@kernel
def _gather(source: Array, origins: Integers, starts: Integers, width: int, target: Array) -> None:
    for index, origin in enumerate(origins):
        length = starts[index + 1] - starts[index]
        copy_range(target, starts[index] * width, source, origin * width, length * width)


@kernel
def _measure_programs(
    codes: Integers, offsets: Integers, arities: Integers, sizes: Integers, ends: Integers
) -> int:
    for index in range(len(offsets) - 1):
        start, end = offsets[index], offsets[index + 1]
        if not measure_subtrees(codes[start:end], arities, sizes[start:end], ends):
            return index
    return -1


_NO_ROOTS = np.empty(0, np.int32)


class Twins(NamedTuple):
    #: For each program, the first that equals it, counting through the earlier ones and then these.
    first: Integers
    #: The programs that are the first of their kind.
    fresh: Integers


def find_twins(population: Population, earlier: Integers = _NO_ROOTS) -> Twins:
    """Which programs repeat one another, or one of those with the ids `earlier`."""
    first, fresh = np.empty(len(population), np.int64), np.empty(len(population), np.int64)
    scratch = np.empty(len(population.subtrees.rows), np.int32)
    return Twins(first, fresh[: _find_twins(earlier, population.roots, scratch, first, fresh)])


@kernel
def _find_twins(
    earlier: Integers, roots: Integers, first_with_id: Integers, first: Integers, fresh: Integers
) -> int:
    for index in range(len(roots) - 1, -1, -1):
        first_with_id[roots[index]] = len(earlier) + index
    for index in range(len(earlier)):
        first_with_id[earlier[index]] = index
    count = 0
    for index in range(len(roots)):
        first[index], fresh[count] = first_with_id[roots[index]], index
        count += first[index] == len(earlier) + index
    return count
