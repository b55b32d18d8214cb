"""Pools rows by gait and similar terrain, so that no fit takes longer with more rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from dro_gait.arrays import Indices
from dro_gait.outcomes.terms import CostTerms
from dro_gait.terrain.support import Support

_SAMPLE = 2**14
"""The rows on which the shapes of distributions are fitted. They show tails down to 10⁻⁴."""
_CPU_CHUNK = 2**16
"""Rows that a CPU handles at once, so that intermediate columns stay in its cache."""
_RIDGE = 0.05
"""Keeps a plane through fewer rows than it has slopes level in the other directions."""


@dataclass(frozen=True)
class Cells:
    """The rows of a log on the training device, each assigned to a cell of terrain.

    Sums come as (fits, gaits, cells). Fit 0 has every row, and fit k > 0 leaves out fold k − 1.
    """

    inputs: Tensor
    """(rows, columns)."""
    gait: Tensor
    cell: Tensor
    """Each row's cell, in 32 bits."""
    index: Tensor
    """Each row's place among (folds, gaits, cells), flattened."""
    centres: Tensor
    """(cells, columns)."""
    sample: Tensor
    """The numbers of a random sample of the rows."""
    gaits: int
    folds: int

    @classmethod
    def of(cls, terms: CostTerms, support: Support, fold: Indices, device: torch.device) -> "Cells":
        """Moves rows to `device`. `fold` numbers each row's fold, and is all 0 to hold none out."""
        codes, gaits, cells = terms.log.gait.codes, len(terms.log.gait.names), len(support.centres)
        sample = np.random.default_rng(0).choice(len(codes), min(len(codes), _SAMPLE), False)
        index = (fold * gaits + codes) * cells + support.group
        arrays = terms.inputs, codes, support.group, index, support.centres, sample
        inputs, gait, group, place, centres, rows = (_moved(array, device) for array in arrays)
        return cls(inputs, gait, group, place, centres, rows, gaits, int(fold.max()) + 1)

    def tensor(self, values: np.ndarray) -> Tensor:
        """Returns a column of the log on the same device as the rows."""
        return _moved(values, self.inputs.device).double()

    def chunks(self) -> list[slice]:
        """Returns slices that cover the rows. A GPU takes all of them at once."""
        size = _CPU_CHUNK if self.index.is_cpu else len(self.index)
        return [slice(start, start + size) for start in range(0, len(self.index), size)]

    def at_rows(self, table: Tensor, rows: Tensor | slice) -> Tensor:
        """Returns the entries of a (gaits, cells) table for these rows' own gaits and cells."""
        return table.flatten().repeat(self.folds).index_select(0, self.index[rows])

    def sums(self, values: Tensor) -> Tensor:
        """Returns (fits, gaits, cells), the sum of a column over the rows of each fit."""
        shape = self.folds, self.gaits, len(self.centres)
        parts = values.new_zeros(shape).flatten().index_add_(0, self.index, values).view(shape)
        whole = parts.sum(0, keepdim=True)
        return torch.cat([whole, whole - parts]) if self.folds > 1 else whole

    @cached_property
    def counts(self) -> Tensor:
        """(fits, gaits, cells): the number of rows."""
        return self.sums(self.inputs.new_ones(1).expand(len(self.inputs)))

    @cached_property
    def centroids(self) -> Tensor:
        """(gaits, cells, columns): the mean of each gait's own rows in each cell."""
        sums = torch.stack([self.sums(column)[0] for column in self.inputs.T], -1)
        return sums / self.counts[0, ..., None].clamp(min=1)

    def planes(self, values: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
        """Fits each gait a plane to (sample, k) values, weighing rows by (sample,) `known`.

        Returns the slopes, (gaits, columns, k), and the residuals, (sample, k).
        """
        gait, centred = self.gait[self.sample], self.inputs[self.sample] - self.centres.mean(0)
        design = pad(centred, (0, 1), value=1.0)
        width, weighed = design.shape[1], (design * known[:, None])[:, :, None]
        ridge = pad(design.new_full((width - 1,), _RIDGE), (0, 1), value=1e-9).diag()
        gram = ridge.repeat(self.gaits, 1, 1).index_add_(0, gait, weighed * design[:, None])
        moments = values.new_zeros(self.gaits, width, values.shape[1])
        moments.index_add_(0, gait, weighed * values[:, None])
        planes = torch.linalg.solve_ex(gram, moments).result
        return planes[:, :-1], values - (design[:, :, None] * planes[gait]).sum(1)

    def to_centres(self, values: Tensor, known: Tensor) -> Tensor:
        """Moves each row's value, in place, along its gait's plane to its cell's centre."""
        slopes = self.planes(values[self.sample, None], known[self.sample])[0][..., 0]
        at_centres = slopes @ self.centres.T
        for rows in self.chunks():
            here = torch.linalg.vecdot(self.inputs[rows], slopes.index_select(0, self.gait[rows]))
            values[rows].add_(self.at_rows(at_centres, rows)).sub_(here)
        return values


def _moved(array: np.ndarray, device: torch.device) -> Tensor:
    # torch warns of read-only arrays, and refuses those that run backwards or are a record's field.
    even = all(stride > 0 and not stride % array.itemsize for stride in array.strides)
    usable = even and array.flags.writeable and array.flags.aligned
    return torch.from_numpy(array if usable else array.copy()).to(device)
