"""Copies the nodes of spliced children from their parents and donors, a stretch at a time."""

from typing import NamedTuple

import numpy as np

from gpcore.arrays import Floats, Integers
from gpcore.compiling.intrinsics import copy_range
from gpcore.compiling.kernels import kernel
from gpcore.recipes import DONOR_POSITION, POSITION, WHOLE
from gpcore.trees import Forest

_SHORT = 32


class Children(NamedTuple):
    codes: Integers
    sizes: Integers
    #: Empty if all are 0.
    constants: Floats
    offsets: Integers
    roots: Integers
    lengths: Integers
    depths: Integers


def room_for_children(count: int, nodes: int, has_numbers: bool) -> Children:
    return Children(
        np.empty(nodes, np.int16),
        np.empty(nodes, np.int32),
        np.empty(nodes * has_numbers),
        np.empty(count + 1, np.int64),
        np.empty(count, np.int32),
        np.empty(count, np.int64),
        np.empty(count, np.int32),
    )


@kernel(inline=True)
def copy_nodes(
    parents: Forest,
    parent: int,
    donors: Forest,
    donor: int,
    cuts: Integers,
    children: Children,
    at: int,
) -> int:
    """Write the parent's nodes from `at` on, with each subtree cut replaced. Returns their end."""
    start = copied = parents.offsets[parent]
    for cut in range(len(cuts)):
        node = start + cuts[cut, POSITION]
        given = donors.offsets[donor] + cuts[cut, DONOR_POSITION]
        if cuts[cut, WHOLE]:
            at = append(children, at, parents, copied, node - copied)
            at = append(children, at, donors, given, donors.sizes[given])
            copied = node + parents.sizes[node]
    return append(children, at, parents, copied, parents.offsets[parent + 1] - copied)


@kernel(inline=True)
def append(children: Children, at: int, source: Forest, start: int, count: int) -> int:
    # A short stretch is copied with what follows it, which takes no call and no further branch.
    if count <= _SHORT <= min(len(source.codes) - start, len(children.codes) - at):
        copy_range(children.codes, at, source.codes, start, _SHORT)
        copy_range(children.sizes, at, source.sizes, start, _SHORT)
    else:
        copy_range(children.codes, at, source.codes, start, count)
        copy_range(children.sizes, at, source.sizes, start, count)
    if len(children.constants):
        copy_range(children.constants, at, source.constants, start, count)
    return at + count
