"""The decorators that turn a function into an operator. The built-in operators use them too.

An operator's parameters after the required ones are its options. Each takes its value from the
experiment's `[operator.LABEL]` table, else from the `[evolution]` setting of the same name, else
from its default. With `compiled=False` a function always runs as plain Python.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from gpcore.arrays import Floats, Integers
from gpcore.compiling.lengths import without_len
from gpcore.registry import declare

#: How many parameters each kind of operator takes before its options.
REQUIRED_PARAMETERS = 3


@without_len("the candidates have no len(); use len(candidates.errors)")
class Candidates(NamedTuple):
    """What a selection knows of each individual."""

    errors: Floats
    sizes: Integers
    #: A row for each individual and a column for each case; empty unless asked for.
    case_errors: Floats


def crossover(
    target: Any = None,
    /,
    *,
    dead_code: bool = False,
    keep_best: bool = False,
    compiled: bool = True,
) -> Any:
    """Register `function(first, second, rng)`, which chooses where two trees swap subtrees.

    It returns a position in each, or an array of such rows to swap at all of
    them. A third column of 0 swaps just the two functions, which must have equal arity.
    With `dead_code`, each tree's `dead` marks its dead nodes. With `keep_best`, the function is
    called once for each child, every row is tried alone, and the first best child is kept.
    """
    return declare("crossover", target, dead_code=dead_code, keep_best=keep_best, compiled=compiled)


def mutation(
    target: Any = None, /, *, survey: Callable[..., Any] | None = None, compiled: bool = True
) -> Any:
    """Register `function(tree, grammar, rng)`, which returns a position and the tree to put there.

    `survey(problem, population, scores, rng, **options)` is called on each generation that is a
    multiple of the option `every`. It returns patterns, which become the grammar's modules until
    the next call, and the number of evaluations that it spent.
    """
    return declare("mutation", target, survey=survey, compiled=compiled)


def selection(target: Any = None, /, *, case_errors: bool = False, compiled: bool = True) -> Any:
    """Register `function(candidates, count, rng)`, which returns `count` individuals' indices."""
    return declare("selection", target, case_errors=case_errors, compiled=compiled)
