"""Seeded random streams that work alike in plain Python and in kernels.

The generator is xoshiro256++. It is spelled out here because NumPy does not promise the same draws
from one release to the next, and a published seed has to mean the same run for good.
"""

import hashlib
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload_method

from gpcore.arrays import Array, Floats
from gpcore.compiling.kernels import kernel

_WORD = np.dtype("<u8")


class Random(NamedTuple):
    """A random stream, as operators and problems receive it."""

    state: Array

    def random(self) -> float:
        """A float from [0, 1)."""
        return uniform(self)

    def randoms(self, count: int) -> Floats:
        """An array of floats from [0, 1)."""
        return _uniforms(self, count)

    def integers(self, low: int, high: int | None = None) -> int:
        """An integer from [0, low), or from [low, high)."""
        return _between(self, 0, low) if high is None else _between(self, low, high)

    def choice(self, items: Any) -> Any:
        """One item of an array or a list, each as likely as another."""
        return items[self.integers(len(items))]


def stream(*key: object) -> Random:
    """The stream for a key such as (seed, purpose, generation). Other keys give unrelated ones."""
    digest = hashlib.blake2b("/".join(map(str, key)).encode(), digest_size=32).digest()
    return Random(np.frombuffer(bytearray(digest), _WORD))


@kernel(inline=True)
def _rotated(word: Any, bits: int) -> Any:
    return (word << np.uint64(bits)) | (word >> np.uint64(64 - bits))


@kernel(inline=True)
def uniform(rng: Random) -> float:
    """A float from [0, 1)."""
    state = rng.state
    a, b, c, d = state[0], state[1], state[2], state[3]
    word = _rotated(a + d, 23) + a
    c ^= a
    d ^= b
    state[0], state[1] = a ^ d, b ^ c
    state[2], state[3] = c ^ (b << np.uint64(17)), _rotated(d, 45)
    return np.int64(word >> np.uint64(11)) * 2.0**-53


@kernel(inline=True)
def below(rng: Random, limit: int) -> int:
    """An integer from [0, limit), for a limit known to be positive."""
    return int(uniform(rng) * limit)


@kernel(inline=True)
def _between(rng: Random, low: int, high: int) -> int:
    if high <= low:
        raise ValueError("cannot draw from an empty range")
    return low + below(rng, high - low)


@kernel(allocates=True)
def _uniforms(rng: Random, count: int) -> Floats:
    draws = np.empty(count)
    for index in range(count):
        draws[index] = uniform(rng)
    return draws


@kernel
def shuffle(rng: Random, items: Array) -> None:
    """Put the items in a random order."""
    for last in range(len(items) - 1, 0, -1):
        other = below(rng, last + 1)
        items[last], items[other] = items[other], items[last]


@overload_method(types.NamedUniTuple, "random")
def _random_in_kernels(rng: Any) -> Any:
    def random(rng: Any) -> Any:
        return uniform(rng)

    return random if rng.instance_class is Random else None


@overload_method(types.NamedUniTuple, "randoms")
def _randoms_in_kernels(rng: Any, count: Any) -> Any:
    def randoms(rng: Any, count: Any) -> Any:
        return _uniforms(rng, count)

    return randoms if rng.instance_class is Random else None


@overload_method(types.NamedUniTuple, "integers")
def _integers_in_kernels(rng: Any, low: Any, high: Any = None) -> Any:
    def integers(rng: Any, low: Any, high: Any = None) -> Any:
        if high is None:
            return _between(rng, 0, low)
        return _between(rng, low, high)

    return integers if rng.instance_class is Random else None


@overload_method(types.NamedUniTuple, "choice")
def _choice_in_kernels(rng: Any, items: Any) -> Any:
    def choice(rng: Any, items: Any) -> Any:
        return items[rng.integers(len(items))]

    return choice if rng.instance_class is Random else None
