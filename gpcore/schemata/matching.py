"""Matches many patterns at once against every distinct subtree of a population.

Patterns are kept as a table of distinct *terms*, like any other trees. A subtree can match a term
only if one of its children matches that term's largest child, so each subtree tries just the terms
that hang on what its children matched, however many patterns there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpcore.anatomy import Anatomy
from gpcore.arrays import Floats, Integers, offsets_of
from gpcore.compiling.intrinsics import float_bits
from gpcore.compiling.kernels import kernel
from gpcore.population import Population
from gpcore.primitives import Language
from gpcore.subtrees import CODE, FIRST_CHILD, SIZE, Subtrees
from gpcore.text import parse_pattern

# Codes are told apart in a key only by their remainder, which keeps the table of keys small.
_CLASSES = 4


class Groups(NamedTuple):
    """Group `i` is `items[starts[i] : starts[i + 1]]`."""

    starts: Integers
    items: Integers


def joined(parts: Sequence[Groups]) -> Groups:
    """The groups of all the parts, end to end."""
    lengths = np.concatenate([np.diff(part.starts) for part in parts])
    return Groups(offsets_of(lengths), np.concatenate([part.items for part in parts]))


class _Index(NamedTuple):
    """The terms in order of their *key*: for one whose children are all `#` that is its code, and
    for any other it is made of its largest child, that child's branch and its own code's class."""

    #: Where each key's terms start.
    starts: Integers
    #: A row for each term: its id, its code, and its children, with 0 for `#`.
    entries: Integers
    #: By id.
    constants: Floats
    code_count: int


class Patterns:
    """Patterns, given as terms of a table; they must all differ."""

    def __init__(self, language: Language, terms: Subtrees, ids: Integers) -> None:
        self.count = len(ids)
        rows = terms.rows[: terms.used[0]]
        self._pattern_of = np.full(len(rows), -1, np.int32)
        self._pattern_of[ids] = np.arange(len(ids))
        children = np.where(
            rows[rows[:, FIRST_CHILD:], CODE] == language.wildcard, 0, rows[:, FIRST_CHILD:]
        )
        branches = rows[children, SIZE].argmax(axis=1)
        anchors = children[np.arange(len(rows)), branches].astype(np.int64)
        code_count, width = len(language.arities), language.max_arity
        hung = (anchors * width + branches) * _CLASSES + rows[:, CODE] % _CLASSES
        keys = np.where(anchors > 0, code_count + hung, rows[:, CODE])[1:]
        key_count = code_count + len(rows) * width * _CLASSES
        starts = offsets_of(np.bincount(keys, minlength=key_count)).astype(np.int32)
        order = 1 + np.argsort(keys, kind="stable")
        entries = np.column_stack((order, rows[order, CODE], children[order])).astype(np.int32, "C")
        self._index = _Index(starts, entries, terms.constants, code_count)

    @classmethod
    def parse(cls, language: Language, texts: Sequence[str]) -> "Patterns":
        parsed = Population.from_trees(language, [parse_pattern(language, text) for text in texts])
        return cls(language, parsed.subtrees, parsed.roots)

    def match(self, anatomy: Anatomy) -> Groups:
        """For each subtree id, the patterns that it matches."""
        table = anatomy.population.subtrees
        count, most_terms = int(table.used[0]), len(self._pattern_of)
        matches, reached = Groups(np.zeros(count + 1, np.int64), np.empty(0, np.int32)), 1
        marks = np.zeros((most_terms, anatomy.language.max_arity), np.int32)
        while reached < count:
            filled = matches.starts[reached]
            items = np.empty(2 * filled + 4 * count + most_terms, np.int32)
            items[:filled] = matches.items[:filled]
            matches = Groups(matches.starts, items)
            reached = _match(self._index, table, reached, marks, matches)
        return relabelled(matches, self._pattern_of)


def relabelled(groups: Groups, labels: Integers) -> Groups:
    """The groups with each item's label in its place, and without those labelled -1."""
    kept = Groups(np.zeros_like(groups.starts), np.empty(groups.starts[-1], np.int32))
    _relabel(groups, labels.astype(np.int32, copy=False), kept)
    return Groups(kept.starts, kept.items[: kept.starts[-1]])


@kernel
def _relabel(groups: Groups, labels: Integers, kept: Groups) -> None:
    count = 0
    for group in range(len(groups.starts) - 1):
        for index in range(groups.starts[group], groups.starts[group + 1]):
            kept.items[count] = labels[groups.items[index]]
            count += kept.items[count] >= 0
        kept.starts[group + 1] = count


@kernel
def _match(index: _Index, table: Subtrees, first: int, marks: Integers, matches: Groups) -> int:
    """Find the terms that each subtree matches, until `matches` might overflow.

    `marks[term, branch]` is the latest subtree whose child on that branch matches the term.
    """
    key_starts, entries, constants, code_count = index
    rows, (starts, items), width = table.rows, matches, marks.shape[1]
    for subtree in range(first, len(starts) - 1):
        count, code = starts[subtree], rows[subtree, CODE]
        if count + len(marks) > len(items):
            return subtree
        for branch in range(width):
            child, marks[0, branch] = rows[subtree, FIRST_CHILD + branch], subtree
            for found in range(starts[child], starts[child + 1]):
                marks[items[found], branch] = subtree
        # The first key is the code; then comes one for each term that each child matched.
        key, branch, found, end = np.int64(code), -1, 0, 0
        while branch < width:
            for entry in range(key_starts[key], key_starts[key + 1]):
                items[count], fits = entries[entry, 0], entries[entry, 1] == code
                for other in range(width):
                    fits &= marks[entries[entry, 2 + other], other] == subtree
                if code == table.number:
                    bits = float_bits(constants[items[count]])
                    fits &= bits == float_bits(table.constants[subtree])
                count += fits
            while found == end and branch < width:
                branch += 1
                child = rows[subtree, FIRST_CHILD + branch] if branch < width else 0
                found, end = starts[child], starts[child + 1]
            key = code_count + (items[found] * width + branch) * _CLASSES + code % _CLASSES
            found += 1
        starts[subtree + 1] = count
    return len(starts) - 1


def count_instances(
    anatomy: Anatomy, matches: Groups, pattern_count: int, among: Integers | None = None
) -> Integers:
    """How many instances each pattern has, at every node or `among` some."""
    ids, counts = anatomy.ids, np.zeros(pattern_count, np.int64)
    copies = np.zeros(len(matches.starts) - 1, np.int32)
    _count_instances(ids if among is None else ids.take(among), matches, copies, counts)
    return counts


@kernel
def _count_instances(ids: Integers, matches: Groups, copies: Integers, counts: Integers) -> None:
    for node in range(len(ids)):
        copies[ids[node]] += 1
    for subtree in range(len(copies)):
        if copies[subtree]:
            for found in range(matches.starts[subtree], matches.starts[subtree + 1]):
                counts[matches.items[found]] += copies[subtree]


def support(anatomy: Anatomy, matches: Groups, pattern_count: int) -> Floats:
    """The share of the programs that hold each pattern."""
    programs = range(len(anatomy.population))
    return count_carriers(anatomy, matches, pattern_count, programs) / len(programs)


def count_carriers(
    anatomy: Anatomy, matches: Groups, pattern_count: int, programs: range
) -> Integers:
    """How many of these programs hold each pattern."""
    forest, carriers = anatomy.population.forest, np.zeros(pattern_count, np.int64)
    _count_carriers(
        anatomy.ids,
        forest.sizes,
        forest.offsets[programs.start : programs.stop + 1],
        matches,
        np.zeros(len(matches.starts) - 1, np.int32),
        np.zeros(pattern_count, np.int32),
        carriers,
    )
    return carriers


@kernel
def _count_carriers(
    ids: Integers,
    sizes: Integers,
    offsets: Integers,
    matches: Groups,
    last_with_subtree: Integers,
    last_with_pattern: Integers,
    carriers: Integers,
) -> None:
    for program in range(1, len(offsets)):
        node = offsets[program - 1]
        while node < offsets[program]:
            subtree = ids[node]
            if last_with_subtree[subtree] == program:
                node += sizes[node]
                continue
            last_with_subtree[subtree] = program
            for found in range(matches.starts[subtree], matches.starts[subtree + 1]):
                pattern = matches.items[found]
                carriers[pattern] += last_with_pattern[pattern] != program
                last_with_pattern[pattern] = program
            node += 1


def find_instances(
    anatomy: Anatomy, matches: Groups, pattern_count: int, among: Integers | None = None
) -> Groups:
    """For each pattern, the nodes where it matches, of all or `among` some, in rising order."""
    starts = offsets_of(count_instances(anatomy, matches, pattern_count, among))
    among = np.arange(len(anatomy.ids)) if among is None else among
    nodes = np.empty(starts[-1], np.int32)
    _fill_instances(among, anatomy.ids, matches, starts.copy(), nodes)
    return Groups(starts, nodes)


@kernel
def _fill_instances(
    among: Integers, ids: Integers, matches: Groups, next_free: Integers, nodes: Integers
) -> None:
    for index in range(len(among)):
        node = among[index]
        for found in range(matches.starts[ids[node]], matches.starts[ids[node] + 1]):
            nodes[next_free[matches.items[found]]] = node
            next_free[matches.items[found]] += 1
