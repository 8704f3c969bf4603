"""Each mix against the baseline, and what may be concluded."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from farm.report.contests import Contest, Entrant
from farm.report.results import Comparison, Conclusion
from farm.report.spelling import counted, listed
from farm.statistics import CONFIDENCE
from farm.statistics.comparing import chance_of_lower, holm, paired_permutation, pooled_ranks
from farm.statistics.effort import effort_ratio
from gpcore.arrays import Floats, Integers
from gpcore.quartiles import quartiles

_LEVEL = round(1 - CONFIDENCE, 9)
_ROUNDING = 1e-12
#: What a verdict means, by whether it rests on errors.
_CLAIMS = {
    ("better", False): "solves it sooner or more often",
    ("worse", False): "solves it later or less often",
    ("better", True): "reaches a lower error",
    ("worse", True): "ends with a higher error",
}


def compare(contests: Sequence[Contest]) -> list[Comparison]:
    """All the comparisons of one problem, which are one family for Holm's correction."""
    tested = [found for contest in contests for found in _against_baseline(contest)]
    adjusted = holm(np.array([found.p for found in tested])).tolist()
    return [
        dataclasses.replace(
            found, p_holm=p_holm, verdict=found.verdict if p_holm <= _LEVEL else "cannot tell"
        )
        for found, p_holm in zip(tested, adjusted)
    ]


def _against_baseline(contest: Contest) -> Iterator[Comparison]:
    """With uncorrected p-values, and verdicts that only say which way the data leans."""
    for baseline in (found for found in contest.entrants if found.mix == contest.baseline):
        for entrant in contest.entrants:
            if entrant is not baseline and (found := _compared(contest, entrant, baseline)):
                yield found


def _too_few(unequal_pairs: int, tests: int) -> bool:
    """Whether even the least p-value of so many pairs, 2 / 2^n, would fail among so many tests."""
    return tests * 2.0 ** (1 - unequal_pairs) > _LEVEL


def _errors_decide(costs: Sequence[Floats], errors: Sequence[Floats], tests: int) -> bool:
    """Where no run is solved, or too few to show anything while errors differ on more seeds.

    Swapping a pair changes none of this, so the choice leaves the test's size as it is.
    """
    by_cost, by_error = (int(np.count_nonzero(a != b)) for a, b in (costs, errors))
    return not np.isfinite(costs).any() or (_too_few(by_cost, tests) and by_error > by_cost)


def _paired_errors(
    entrant: Entrant, our_runs: Integers, baseline: Entrant, their_runs: Integers
) -> tuple[Floats, Floats]:
    """The best errors, made equal where only rounding parts them, as it does two exact fits."""
    ours, theirs = entrant.best_errors[our_runs], baseline.best_errors[their_runs]
    # Both runs of a pair begin with the same generation, whose error gives the scale.
    first = np.array([baseline.courses[run].history.best_error[0] for run in their_runs])
    tied = np.isclose(ours, theirs, rtol=0, atol=_ROUNDING * np.nan_to_num(first, posinf=0))
    lower = np.minimum(ours, theirs)
    return np.where(tied, lower, ours), np.where(tied, lower, theirs)


def _compared(contest: Contest, entrant: Entrant, baseline: Entrant) -> Comparison | None:
    common, our_runs, their_runs = np.intersect1d(
        entrant.seeds, baseline.seeds, return_indices=True
    )
    if not len(common):
        return None
    # A stream of its own, so that no figure depends on what else is in the report.
    rng = np.random.default_rng(0)
    costs = entrant.costs[our_runs], baseline.costs[their_runs]
    errors = _paired_errors(entrant, our_runs, baseline, their_runs)
    by_error = _errors_decide(costs, errors, len(contest.entrants) - 1)
    if by_error:
        ours, theirs = pooled_ranks(*errors)
        gaps = np.subtract(*errors, out=np.zeros(len(common)), where=errors[0] != errors[1])
        difference = float(quartiles(gaps)[1])
    else:
        # An unsolved run counts as just past the horizon.
        unsolved = contest.horizon + (contest.generation_cost or 1)
        ours, theirs = contest.in_units(np.minimum(costs, unsolved))
        difference = float(np.mean(ours - theirs))
    p, ratio = paired_permutation(ours, theirs, rng), effort_ratio(*costs, rng)
    return Comparison(
        contest.problem,
        contest.variant,
        entrant.mix,
        baseline.mix,
        len(common),
        int(np.count_nonzero(ours != theirs)),
        "best error" if by_error else "generations" if contest.generation_cost else "evaluations",
        difference,
        chance_of_lower(ours, theirs),
        p,
        p,
        "better" if ours.sum() < theirs.sum() else "worse",
        *(ratio or (None, None, None)),
    )


def conclude(contest: Contest, family: Sequence[Comparison], complete: bool) -> Conclusion | None:
    """Which differences the data supports, and which it cannot tell apart."""
    own = [found for found in family if found.variant == contest.variant]
    if not own:
        return None
    sentences = [] if complete else ["Provisional, since runs are unfinished."]
    for (verdict, by_error), claim in _CLAIMS.items():
        alike = (c for c in own if (c.verdict, c.measure == "best error") == (verdict, by_error))
        if mixes := [found.mix for found in alike]:
            subject = listed(mixes) if len(mixes) == 1 else f"each of {listed(mixes)}"
            sentences.append(f"The data supports that {subject} {claim} than “{contest.baseline}”.")
    if unclear := [found for found in own if found.verdict == "cannot tell"]:
        mixes = [found.mix for found in unclear]
        sentences.append(f"The data cannot tell {listed(mixes, 'or')} from “{contest.baseline}”.")
        pairs = max(found.unequal_pairs for found in unclear)
        if len(unclear) == len(own) and _too_few(pairs, len(family)):
            sentences.append(
                f"They differ on at most {counted(pairs, 'seed')}, too few to show anything."
                if pairs
                else "They do equally on every seed."
            )
    return Conclusion(contest.problem, contest.variant, " ".join(sentences))
