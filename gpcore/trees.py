"""One program, and what an operator may ask about it, from plain Python or from a kernel."""

from typing import NamedTuple

import numpy as np

from gpcore.arrays import Flags, Floats, Integers
from gpcore.compiling.borrowing import read_only
from gpcore.compiling.intrinsics import prefetch
from gpcore.compiling.kernels import kernel
from gpcore.compiling.lengths import without_len


@without_len("a tree has no len(); use size(tree)")
class Tree(NamedTuple):
    """A program's nodes in prefix order. A node's *position* is its index, so the root's is 0."""

    #: Each node's primitive.
    codes: Integers
    #: The size of the subtree at each node, which is thus `position : position + sizes[position]`.
    sizes: Integers
    #: Each number's value and 0 for other nodes; empty in a language without numbers.
    constants: Floats
    #: The arity of each code.
    arities: Integers
    #: Which nodes are dead code; empty unless the operator asked for it.
    dead: Flags


class Forest(NamedTuple):
    """Many programs laid end to end: program `i` is the nodes `offsets[i] : offsets[i + 1]`."""

    codes: Integers
    sizes: Integers
    constants: Floats
    arities: Integers
    dead: Flags
    offsets: Integers


@kernel(allocates=True, inline=True)
def tree_at(forest: Forest, index: int) -> Tree:
    """A view of one program."""
    start, end = forest.offsets[index], forest.offsets[index + 1]
    return Tree(
        forest.codes[start:end],
        forest.sizes[start:end],
        forest.constants[start:end],
        forest.arities,
        forest.dead[start:end],
    )


@kernel(inline=True)
def size(tree: Tree) -> int:
    """How many nodes the tree has."""
    return len(tree.codes)


@kernel(inline=True, checked=True)
def arity(tree: Tree, position: int) -> int:
    """How many branches leave the node."""
    return tree.arities[tree.codes[position]]


@kernel(inline=True, checked=True)
def subtree_end(tree: Tree, position: int) -> int:
    """The first position past the node's subtree."""
    return position + tree.sizes[position]


@kernel(inline=True, checked=True)
def child(tree: Tree, position: int, branch: int) -> int:
    """The position of the node's child on this branch, counted from 1."""
    if not 1 <= branch <= arity(tree, position):
        raise IndexError("the node has no such branch; branches are counted from 1")
    position += 1
    for _ in range(branch - 1):
        position += tree.sizes[position]
    return position


@kernel(allocates=True, inline=True, checked=True)
def subtree(tree: Tree, position: int) -> Tree:
    """The node's subtree, as a tree."""
    end = subtree_end(tree, position)
    return Tree(
        tree.codes[position:end],
        tree.sizes[position:end],
        tree.constants[position:end],
        tree.arities,
        tree.dead[position:end],
    )


@kernel(allocates=True)
def levels(tree: Tree) -> Integers:
    """Each node's level: 0 for the root, 1 for its children, and so on."""
    # Each function lifts the range of its descendants by one; a running sum adds the ranges up.
    steps = np.zeros(size(tree) + 1, np.int64)
    level = 0
    for position in range(size(tree)):
        level += steps[position]
        steps[position] = level
        level += 1
        steps[position + tree.sizes[position]] -= 1
    return steps[:-1]


@kernel(allocates=True, checked=True)
def coordinates(tree: Tree, position: int) -> Integers:
    """The branches, counted from 1, that lead from the root to the node."""
    if not 0 <= position < size(tree):
        raise IndexError("the tree has no such position")
    branches = np.empty(position, np.int64)
    level = here = 0
    while here != position:
        here += 1
        branches[level] = 1
        while subtree_end(tree, here) <= position:
            here = subtree_end(tree, here)
            branches[level] += 1
        level += 1
    return branches[:level]


@kernel(checked=True)
def position_at(tree: Tree, branches: Integers) -> int:
    """The position with these coordinates, or -1 if the tree has none."""
    position = 0
    for branch in branches:
        if not 1 <= branch <= arity(tree, position):
            return -1
        position = child(tree, position, branch)
    return position


@kernel(inline=True)
def fetch_range(nodes: Tree | Forest, start: int, end: int) -> None:
    """Have the CPU load these nodes' codes and sizes. They may lie past the end."""
    for node in range(start, end, 32):
        prefetch(nodes.codes, node)
        prefetch(nodes.sizes, node)
        prefetch(nodes.sizes, node + 16)


@kernel
def measure_subtrees(codes: Integers, arities: Integers, sizes: Integers, ends: Integers) -> bool:
    """Fill in the subtree sizes of one program. False if the codes do not spell one.

    `ends` is scratch, as long as the program.
    """
    # A stack of where the subtrees end that have no parent yet. A function ends with its last.
    top = 0
    for position in range(len(codes) - 1, -1, -1):
        if not 0 <= codes[position] < len(arities) or arities[codes[position]] > top:
            return False
        ends[top] = position + 1
        top -= arities[codes[position]]
        sizes[position] = ends[top] - position
        top += 1
    return top == 1


@kernel(allocates=True)
def tree_from(codes: Integers, constants: Floats, arities: Integers) -> Tree:
    """The tree that these codes spell in prefix order."""
    sizes, ends = np.empty(len(codes), np.int32), np.empty(len(codes), np.int32)
    if not measure_subtrees(codes, arities, sizes, ends) or len(constants) not in (0, len(codes)):
        raise ValueError("these nodes do not spell one whole program")
    own_codes, own_constants = np.empty(len(codes), np.int16), np.empty(len(constants))
    for position in range(len(codes)):
        own_codes[position] = codes[position]
    for position in range(len(constants)):
        own_constants[position] = constants[position]
    return sealed_tree(own_codes, sizes, own_constants, arities, np.empty(0, np.bool_))


@kernel(allocates=True, inline=True)
def sealed_tree(
    codes: Integers, sizes: Integers, constants: Floats, arities: Integers, dead: Flags
) -> Tree:
    """Read-only like a parent, so that compiled code can return either from one function."""
    return Tree(
        read_only(codes),
        read_only(sizes),
        read_only(constants),
        read_only(arities),
        read_only(dead),
    )
