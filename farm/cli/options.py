"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Results = Annotated[str, Argument(metavar="RESULTS", help="A store: a folder or an s3:// URI.")]
ExperimentName = Annotated[
    str, Argument(metavar="EXPERIMENT", help="A TOML file, or a preset's name.")
]
Out = Annotated[
    str, Option("--out", metavar="RESULTS", help="The store: a folder or an s3:// URI.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
WorkerCount = Annotated[
    int | None,
    Option("--workers", metavar="N", help="Every core by default; 0 works in this process."),
]
Address = Annotated[
    str | None, Option("--address", metavar="ADDRESS", help="Join the Ray cluster at this address.")
]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE", help="Load a plug-in. Repeatable.")
]
PassId = Annotated[
    str | None, Option("--pass", metavar="ID", help="A schema pass; the latest by default.")
]
Problems = Annotated[
    list[str] | None, Option("--problem", metavar="LABEL", help="Only this problem. Repeatable.")
]
Variants = Annotated[
    list[str] | None,
    Option("--variant", metavar="KEY=VALUE", help="Only this variant. Repeatable."),
]
Mixes = Annotated[
    list[str] | None, Option("--mix", metavar="MIX", help="Only this mix. Repeatable.")
]
Seeds = Annotated[
    list[int] | None, Option("--seed", metavar="SEED", help="Only this seed. Repeatable.")
]
