import random

import pytest

from gpcore.hash_index import fill, first_slot, id_with, new_index, next_slot


def search(index, digest):
    """The ids with this digest, and the free slot after them."""
    slot, ids = first_slot(index, digest), set()
    while index[slot]:
        ids.add(id_with(index, slot, digest))
        slot = next_slot(index, slot)
    return ids - {0}, slot


@pytest.mark.parametrize("most", [1, 7, 1600])
def test_an_index_that_is_filled_to_its_limit_finds_what_a_dict_does(most):
    rng, index, expected = random.Random(most), new_index(most, 0), {}
    # Few enough to repeat; the last two begin their searches at the two ends.
    digests = [*(rng.getrandbits(31) for _ in range(most)), 0, 2**31 - 1]
    for new_id in range(1, most + 1):
        digest = rng.choice(rng.choice([digests] * 30 + [digests[-2:]]))
        fill(index, search(index, digest)[1], digest, new_id)
        expected.setdefault(digest, set()).add(new_id)
    assert all(search(index, digest)[0] == expected.get(digest, set()) for digest in digests)
