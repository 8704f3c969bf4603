"""Makes the whole programs that replacing one subtree in each gives."""

from collections.abc import Iterator

import numpy as np

from gpcore.anatomy import Anatomy
from gpcore.arrays import Integers, batches_of
from gpcore.population import Population
from gpcore.recipes import single_cuts
from gpcore.splice import splice

_NODES_PER_BATCH = 1 << 21


def rebuilt_programs(
    anatomy: Anatomy, nodes: Integers, replacements: Integers
) -> Iterator[tuple[Integers, Population]]:
    """A batch at a time: places in `nodes`, and the program with that node replaced for each."""
    population, owners = anatomy.population, anatomy.owners[nodes]
    for batch in batches_of(population.sizes[owners], _NODES_PER_BATCH):
        ids, grafts = np.unique(replacements[batch], return_inverse=True)
        positions = nodes[batch] - population.forest.offsets[owners[batch]]
        recipes = single_cuts(owners[batch], positions, len(population) + grafts, 0)
        yield batch, splice(population, recipes, anatomy.expand(ids))[0]
