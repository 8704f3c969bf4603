"""A published seed must mean the same run for good. The digests are of the first release's runs."""

import hashlib

import pytest

from problems.catalogue import make_problem
from tests.making import make_run, texts

EVERY_KIND = dict.fromkeys(
    ["standard", "scpc", "wcpc", "fractional", "partial", "one-point", "uniform", "size-fair"], 1
) | dict.fromkeys(["mutation", "point", "hoist", "tournament", "parsimony-tournament"], 1)


def digest_of(name):
    settings = {"population": 100, "generations": 15, "crossover": 0.7, "mutation": 0.2}
    *_, last = make_run(make_problem(name, 1), EVERY_KIND, 1, elitism=2, **settings)
    described = texts(last.population), last.scores.errors.tolist(), last.lineage.donor.tolist()
    return hashlib.sha256(repr(described).encode()).hexdigest()[:12]


# Regressions are left out, since their last bits depend on the CPU.
@pytest.mark.parametrize(
    ("name", "digest"),
    [("multiplexer-11", "a1d3ef798c10"), ("robot", "9e99f78a9b7e"), ("santa-fe", "ba4caf918f66")],
)
def test_a_seed_gives_the_run_that_it_always_gave(name, digest):
    assert digest_of(name) == digest
