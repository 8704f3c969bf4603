"""`gpfarm explain`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from farm.cli.evaluate import FromExperiment, ProblemOptions, named_problem
from farm.cli.options import Json, Plugins
from farm.cli.output import print_json
from gpcore.errors import InputError

if TYPE_CHECKING:
    from farm.explaining import ExplainedNode, Explanation

_DEEPEST_INDENT, _LONGEST_FOLDED = 20, 40
_UNMEASURED = {
    "no_neutraliser": "unmeasured: nothing neutral can take its place",
    "infinite_error": "unmeasured: the program's error is infinite, so it has no fitness to share",
}


def explain(
    source: Annotated[
        str,
        Argument(metavar="PROBLEM|RESULTS", help="A problem's name, or a store."),
    ],
    program: Annotated[
        str | None, Argument(metavar="PROGRAM", help="Such as '(IF A0 D1 D2)'.")
    ] = None,
    problem: Annotated[
        str | None, Option(metavar="LABEL", help="Chooses the run in a store.")
    ] = None,
    variant: Annotated[
        str | None, Option(metavar="KEY=VALUE", help="Chooses the run in a store.")
    ] = None,
    mix: Annotated[str | None, Option(metavar="MIX", help="Chooses the run in a store.")] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Chooses the run, or a typed program's cases.")
    ] = None,
    generation: Annotated[
        int | None, Option(metavar="N", help="By default, that of the run's solution or best.")
    ] = None,
    individual: Annotated[
        int | None, Option(metavar="N", help="By default, the generation's best.")
    ] = None,
    neutraliser: Annotated[str, Option(metavar="NAME", help="identity or mean.")] = "identity",
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the tree: .png, .svg or .pdf.")
    ] = None,
    experiment: FromExperiment = None,
    assignments: ProblemOptions = None,
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """Show what each subtree of one program contributes, its dead code, and a pruned program.

    Give a problem and a program, or a store and enough keys to choose one of its runs. With a
    store and a program, that program is explained on the run's cases.
    """
    import dataclasses

    from farm import explaining
    from farm.store.files import Files
    from farm.store.metadata import is_store
    from farm.store.store import Store

    if program is not None and (generation, individual) != (None, None):
        raise InputError("give either a program, or the generation and individual of a stored one")
    if (
        program is not None
        and (problem, variant, mix) == (None, None, None)
        and (experiment or assignments or not _is_only_a_store(source, plugins))
    ):
        built = named_problem(source, seed or 0, experiment, assignments, plugins)
    else:
        if experiment or assignments:
            raise InputError("--experiment and --set are for a typed problem; a store has its own")
        if program is None and not is_store(Files(source)):
            raise InputError(f"{source} is not a gpfarm store; after a problem, give a program")
        store = Store(source, plugins or ())
        run = store.run(problem=problem, variant=variant, mix=mix, seed=seed)
        built = store.problem(run)
        if program is None:
            program = explaining.stored_program(store, run, generation, individual)
    chosen: Any = neutraliser
    found = explaining.explain(built, program, neutraliser=chosen)
    if picture:
        from farm.pictures.trees import draw_explanation

        draw_explanation(found, picture)
    if as_json:
        return print_json(dataclasses.asdict(found))
    result = found.evaluation
    print(
        f"error {result.error:.6g}, hits {result.hits}, size {result.size}, depth {result.depth}\n"
    )
    print(*_tree_lines(found), sep="\n")
    for reason, meaning in _UNMEASURED.items():
        if any(node.unmeasured == reason for node in found.nodes):
            print(f"{'·':>12}  {meaning}")
    dead = f"\nDead nodes: {sum(node.dead for node in found.nodes):,} of {result.size:,}."
    if found.pruned_size == result.size:
        return print(f"{dead} Nothing can be pruned.")
    print(f"{dead} Pruned to {found.pruned_size:,}, with the same result on every case:")
    print(found.pruned)


def _is_only_a_store(source: str, plugins: list[Path] | None) -> bool:
    """A store is often named after its problem, and then the problem is meant."""
    from farm.experiment.plugins import load_plugins
    from farm.store.files import Files
    from farm.store.metadata import is_store
    from problems.catalogue import find_problem

    load_plugins(plugins or ())
    try:
        find_problem(source)
    except InputError:
        return is_store(Files(source))
    return False


def _tree_lines(found: "Explanation") -> Iterator[str]:
    """A line for each live node, and one for each dead subtree."""
    yield "contribution  error without  subtree"
    nodes, guides = found.nodes, list[str]()
    for node in nodes:
        if node.parent is not None and nodes[node.parent].dead:
            continue
        del guides[max(node.level - 1, 0) :]
        branch = ""
        if node.parent is not None:
            last = node.position + node.size == node.parent + nodes[node.parent].size
            skipped = f"…{node.level} " if len(guides) > _DEEPEST_INDENT else ""
            branch = skipped + "".join(guides[-_DEEPEST_INDENT:]) + ("└─ " if last else "├─ ")
            guides.append("   " if last else "│  ")
        figures = f"{'·':>12}  {'':>13}"
        if node.contribution is not None:
            figures = f"{node.percentage:>12}  {node.neutralised_error:>13.6g}"
        label = node.symbol
        if node.dead:
            why = "never ran" if node.ran is False else "dead"
            count = f", {node.size:,} nodes" if node.size > 1 else ""
            label = f"{_folded(nodes, node.position)}  [{why}{count}]"
        yield f"{figures}  {branch}{label}"


def _folded(nodes: list["ExplainedNode"], position: int) -> str:
    """The start of a subtree's text."""
    part, text = nodes[position : position + nodes[position].size], ""
    for node, following in zip(part, [*part[1:], part[0]]):
        if len(text) > _LONGEST_FOLDED:
            return f"{text}…"
        closers = ")" * (node.level - following.level)
        text += f"({node.symbol} " if node.size > 1 else f"{node.symbol}{closers} "
    return text.rstrip()
