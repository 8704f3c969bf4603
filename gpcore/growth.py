"""Growing random trees, for generation 0 and for mutation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpcore.arrays import Array, Floats, Integers, frozen
from gpcore.compiling.arena import new_arena, take
from gpcore.compiling.borrowing import borrowed
from gpcore.compiling.intrinsics import copy_range, float_bits
from gpcore.compiling.kernels import kernel
from gpcore.errors import InputError
from gpcore.population import Population, forest_of, join_trees
from gpcore.primitives import Language
from gpcore.randomness import Random, below, uniform
from gpcore.trees import Forest, Tree, levels, measure_subtrees, sealed_tree

MIN_INITIAL_DEPTH, MAX_INITIAL_DEPTH = 2, 6
_ANY_CONSTANT = _UNDECIDED = -1
_FAILURES_PER_LEVEL, _MOST_DUPLICATES = 20, 100
_MOST_GROWN_NODES, _ARENA_WORDS = 1_000_000, 4096
# Numba would compile a function anew for each plain literal that it is called with.
_NO_MODULE: Any = np.int64(-1)
_NO: Any = np.bool_(False)


class Grammar(NamedTuple):
    """What evolution may draw."""

    arities: Integers
    max_arity: int
    #: Codes, and past the last code the modules, in the order of `modules`.
    functions: Integers
    #: Codes, and -1 for "a random constant".
    terminals: Integers
    constant_codes: Integers
    number: int
    lowest: float
    highest: float
    #: Patterns that are drawn like functions and expanded at once, each `#` an argument.
    modules: Forest
    module_levels: Integers
    module_depths: Integers
    #: Holds the trees that one call of a compiled mutation grows, while they fit.
    arena: Integers


def grammar_of(language: Language, modules: Sequence[Tree] = ()) -> Grammar:
    """The grammar that draws the language's primitives, and these modules."""
    drawn = [(code, p) for code, p in enumerate(language.primitives) if p.drawn]
    functions = [code for code, p in drawn if p.arity]
    constants = [code for code, p in drawn if p.constant]
    terminals = [code for code, p in drawn if not p.arity and not p.constant]
    terminals += [_ANY_CONSTANT] * bool(constants)
    if not functions or not terminals:
        raise InputError("a problem needs at least one function and one terminal")
    functions += [len(language.arities) + index for index in range(len(modules))]
    module_levels = [levels(module) for module in modules]
    lowest, highest = language.constants or (0.0, 0.0)
    return Grammar(
        language.arities,
        language.max_arity,
        frozen(np.array(functions, np.int64)),
        frozen(np.array(terminals, np.int64)),
        frozen(np.array(constants, np.int64)),
        language.number,
        float(lowest),
        float(highest),
        join_trees(language, modules),
        frozen(np.concatenate([np.empty(0, np.int64), *module_levels])),
        frozen(np.array([found.max() + 1 for found in module_levels], np.int64)),
        new_arena(_ARENA_WORDS),
    )


@kernel(inline=True)
def random_terminal(grammar: Grammar, rng: Random) -> tuple[int, float]:
    """A uniformly drawn terminal's code, and its value if it is a number."""
    code = grammar.terminals[below(rng, len(grammar.terminals))]
    if code == _ANY_CONSTANT:
        code = grammar.constant_codes[below(rng, len(grammar.constant_codes))]
    if code == grammar.number:
        return code, grammar.lowest + uniform(rng) * (grammar.highest - grammar.lowest)
    return code, 0.0


@kernel(inline=True)
def _draw(grammar: Grammar, rng: Random, depth: int, function: bool) -> tuple[int, float]:
    """A primitive or a module that fits in `depth` levels."""
    while depth > 1:
        index = below(rng, len(grammar.functions) + (0 if function else len(grammar.terminals)))
        if index >= len(grammar.functions):
            break
        module = grammar.functions[index] - len(grammar.arities)
        if module < 0 or grammar.module_depths[module] <= depth:
            return grammar.functions[index], 0.0
    return random_terminal(grammar, rng)


@kernel(inline=True)
def _grow_into(
    codes: Integers,
    constants: Floats,
    pending: Integers,
    grammar: Grammar,
    rng: Random,
    depth: int,
    full: bool,
    function_root: bool,
    module: int,
) -> int:
    """Draw one tree and return its size. Nodes past the end of `codes` are only counted.

    Each two items of `pending` are a node to come: the depth left, and its place in `modules`.
    """
    modules, top, count = grammar.modules, 1, 0
    pending[0], pending[1] = depth, _UNDECIDED
    while top:
        top -= 1
        depth, node = pending[2 * top], pending[2 * top + 1]
        if node != _UNDECIDED:
            code = modules.codes[node]
            constant = modules.constants[node] if code == grammar.number else 0.0
        elif module != _NO_MODULE:
            code, constant, module = len(grammar.arities) + module, 0.0, _NO_MODULE
        else:
            code, constant = _draw(grammar, rng, depth, full or (function_root and count == 0))
        if code >= len(grammar.arities):
            drawn = code - len(grammar.arities)
            for node in range(modules.offsets[drawn + 1] - 1, modules.offsets[drawn] - 1, -1):
                is_hole = modules.codes[node] == len(grammar.arities) - 1
                pending[2 * top] = depth - grammar.module_levels[node]
                pending[2 * top + 1] = _UNDECIDED if is_hole else node
                top += 1
            continue
        if node == _UNDECIDED:
            # As many as any node has, so that the CPU can predict this loop.
            for place in range(top, top + grammar.max_arity):
                pending[2 * place], pending[2 * place + 1] = depth - 1, _UNDECIDED
            top += grammar.arities[code]
        if count < len(codes):
            codes[count] = code
        if count < len(constants):
            constants[count] = constant
        count += 1
    return count


@kernel(inline=True)
def _room(grammar: Grammar, depth: int, most: int) -> tuple[int, int]:
    """How many nodes, up to `most`, a tree of this depth can have, and how many can be pending."""
    nodes = 1
    for _ in range(depth - 1):
        nodes = min(1 + grammar.max_arity * nodes, most)
    return nodes, 1 + max(depth, 1) * (grammar.max_arity + len(grammar.modules.codes))


@kernel(allocates=True, inline=True)
def _grown(grammar: Grammar, rng: Random, depth: int, function_root: bool, module: int) -> Tree:
    room, most_pending = _room(grammar, depth, _MOST_GROWN_NODES)
    width = max(room, most_pending)
    memory = take(grammar.arena, 5 * width)
    codes = memory[:width].view(np.int16)
    constants = memory[width : width + room * (grammar.number >= 0)].view(np.float64)
    pending = borrowed(memory)[3 * width :]
    count = _grow_into(codes, constants, pending, grammar, rng, depth, _NO, function_root, module)
    if count > room:
        raise InputError("a grown tree passed the limit of 1,000,000 nodes; lower its depth")
    sizes = memory[2 * width :].view(np.int32)[:count]
    measure_subtrees(codes[:count], grammar.arities, sizes, pending.view(np.int32))
    return sealed_tree(
        codes[:count], sizes, constants[:count], grammar.arities, grammar.modules.dead
    )


@kernel(allocates=True, inline=True)
def grow(grammar: Grammar, rng: Random, depth: int, function_root: bool = True) -> Tree:
    """A random tree of at most `depth` levels, each node drawn among all primitives."""
    return _grown(grammar, rng, int(depth), bool(function_root), _NO_MODULE)


@kernel(allocates=True, inline=True, checked=True)
def grow_module(grammar: Grammar, rng: Random, module: int, depth: int) -> Tree:
    """A module with a grown tree for each `#`, no deeper than `depth` unless the module is."""
    if not 0 <= module < len(grammar.module_depths):
        raise IndexError("the grammar has no such module")
    depth = max(depth, grammar.module_depths[module])
    return _grown(grammar, rng, int(depth), _NO, int(module))


def initial_population(
    language: Language,
    grammar: Grammar,
    rng: Random,
    count: int,
    initialiser: str,
    max_depth: int,
    max_size: int,
) -> Population:
    """Generation 0, by ramped half-and-half in Koza's or ECJ's way."""
    smallest = 1 + int(
        language.arities[grammar.functions[grammar.functions < language.wildcard]].min()
    )
    if max_size < smallest:
        raise InputError(f"max_size must be at least {smallest}, a function and its arguments")
    deepest = min(MAX_INITIAL_DEPTH, max_depth)
    arrays = _ramp(grammar, rng, count, initialiser == "koza", deepest, max_size)
    return Population.from_forest(language, forest_of(language, *arrays))


@kernel(allocates=True)
def _ramp(
    grammar: Grammar, rng: Random, count: int, koza: bool, deepest: int, max_size: int
) -> tuple[Integers, Floats, Integers]:
    room, most_pending = _room(grammar, deepest, max_size)
    pending = np.empty(2 * most_pending, np.int64)
    tree_codes, tree_constants = np.empty(room, np.int16), np.zeros(room)
    codes: Integers = np.empty(0, np.int16)
    constants: Floats = np.empty(0)
    offsets = np.zeros(count + 1, np.int64)
    digests = np.zeros(4 * count, np.int64)
    span = deepest - MIN_INITIAL_DEPTH + 1
    for index in range(count):
        depth, full = MIN_INITIAL_DEPTH + index % span, index // span % 2 == 0
        duplicates = oversized = 0
        while True:
            if not koza:
                depth, full = MIN_INITIAL_DEPTH + below(rng, span), uniform(rng) < 0.5
            nodes = _grow_into(
                tree_codes, tree_constants, pending, grammar, rng, depth, full, koza, _NO_MODULE
            )
            if nodes > max_size:
                oversized += 1
                if oversized % _FAILURES_PER_LEVEL == 0:
                    depth = max(depth - 1, MIN_INITIAL_DEPTH)
            elif _is_new(digests, tree_codes, tree_constants, nodes):
                break
            else:
                duplicates += 1
                # A small language can run out of distinct trees.
                if duplicates > _MOST_DUPLICATES * (span if koza else 1):
                    break
                if duplicates % _FAILURES_PER_LEVEL == 0:
                    depth = min(depth + 1, deepest)
        at = offsets[index]
        codes, constants = with_room(codes, at, at + nodes), with_room(constants, at, at + nodes)
        copy_range(codes, at, tree_codes, 0, nodes)
        copy_range(constants, at, tree_constants, 0, nodes)
        offsets[index + 1] = at + nodes
    return codes[: offsets[-1]], constants[: offsets[-1] * (grammar.number >= 0)], offsets


@kernel(allocates=True, inline=True)
def with_room(items: Array, used: int, needed: int) -> Array:
    """This array, or a longer one that begins alike."""
    if needed <= len(items):
        return items
    longer = np.empty(2 * needed, items.dtype)
    copy_range(longer, 0, items, 0, used)
    return longer


@kernel
def _is_new(digests: Integers, codes: Integers, constants: Floats, nodes: int) -> bool:
    """Add a tree's digest to a hash set. A clash would only cost one more draw."""
    digest = 1
    for node in range(nodes):
        digest = (digest + codes[node] + float_bits(constants[node])) * 6364136223846793005
        digest ^= digest >> 29
    slot = digest % len(digests)
    while digests[slot] and digests[slot] != digest:
        slot = (slot + 1) % len(digests)
    is_new = digests[slot] == 0
    digests[slot] = digest
    return is_new
