"""`gpfarm eval`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from farm.cli.options import Json, Plugins
from farm.cli.output import print_json

if TYPE_CHECKING:
    from gpcore.problem import Problem

FromExperiment = Annotated[
    str | None,
    Option(
        "--experiment",
        metavar="EXPERIMENT",
        help="Take the problem's options and plug-ins from this experiment.",
    ),
]
ProblemOptions = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="An option of the problem. Repeatable."),
]


def named_problem(
    name: str,
    seed: int,
    experiment: str | None,
    assignments: list[str] | None,
    plugins: list[Path] | None,
) -> "Problem":
    """The problem that a command line describes. Its notes go to standard error."""
    from farm.experiment.loading import parse_assignment
    from farm.programs import load_problem
    from farm.progress import Progress
    from gpcore.errors import InputError

    options = dict(map(parse_assignment, assignments or ()))
    if taken := options.keys() & {"name", "seed", "experiment", "plugins"}:
        raise InputError(f"{taken.pop()} is not an option of a problem")
    problem = load_problem(name, seed, experiment=experiment, plugins=plugins or (), **options)
    for note in problem.notes:
        Progress().say(note)
    return problem


def evaluate(
    problem: Annotated[
        str, Argument(metavar="PROBLEM", help="A problem's name, or its label in --experiment.")
    ],
    program: Annotated[str, Argument(metavar="PROGRAM", help="Such as '(IF A0 D1 D2)'.")],
    seed: Annotated[int, Option(metavar="N", help="Chooses the cases, where they are random.")] = 0,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Draw what an agent does: .png, .svg or .pdf.")
    ] = None,
    experiment: FromExperiment = None,
    assignments: ProblemOptions = None,
    plugins: Plugins = None,
    as_json: Json = False,
) -> None:
    """Score one program."""
    import dataclasses

    from farm import programs

    built = named_problem(problem, seed, experiment, assignments, plugins)
    result = dataclasses.asdict(programs.evaluate(built, program))
    if picture:
        from farm.pictures.saving import draw_world

        draw_world(built, program, picture)
    if as_json:
        return print_json(result)
    for key, value in result.items():
        if value is not None:
            print(f"{key}: {str(value).lower().removesuffix('.0')}")
