"""The settings of one run."""

from typing import Literal, Self

from pydantic import Field, model_validator

from gpcore.options import Settings


class Evolution(Settings):
    """The `[evolution]` table of an experiment."""

    population: int = Field(500, ge=2, le=10_000_000)
    #: Counted from generation 0, so 51 ends with generation 50.
    generations: int = Field(51, ge=1, le=10_000_000)
    initialiser: Literal["koza", "ecj"] = "koza"
    selection: str = "tournament"
    tournament_size: int = Field(7, ge=1, le=100_000)
    #: Shares of the offspring; reproduction takes the rest.
    crossover: float = Field(0.9, ge=0, le=1)
    mutation: float = Field(0.0, ge=0, le=1)
    #: How many of the best individuals are copied unchanged, as part of reproduction.
    elitism: int = Field(0, ge=0)
    max_depth: int = Field(17, ge=2, le=1_000_000)
    max_size: int = Field(10_000, ge=2, le=1_000_000)
    stop_when_solved: bool = True
    #: A run ends with the generation in which it has spent this many evaluations.
    max_evaluations: int | None = Field(None, ge=1)
    #: Patterns that generation 0 and mutation draw like functions, each `#` an argument.
    modules: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.crossover + self.mutation > 1 + 1e-9:
            raise ValueError(
                f"crossover ({self.crossover}) and mutation ({self.mutation}) are shares of the "
                "offspring, and add up to more than 1"
            )
        if self.elitism >= self.population:
            raise ValueError(
                f"elitism ({self.elitism}) must be below population ({self.population})"
            )
        return self

    def stops_at(self, evaluations: int, solved: bool) -> bool:
        """Whether a run ends with such a generation, however many more are asked for."""
        spent = self.max_evaluations is not None and evaluations >= self.max_evaluations
        return spent or (self.stop_when_solved and solved)

    def offspring_counts(self) -> tuple[int, int]:
        """How many pairs are crossed, and how many individuals mutate. The others are copied."""
        free = self.population - self.elitism
        mutants = min(round(self.mutation * self.population), free)
        return min(round(self.crossover * self.population / 2), (free - mutants) // 2), mutants
