"""Pools rows by gait and similar terrain, so that no fit takes longer with more rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from dro_gait.arrays import Indices
from dro_gait.outcomes.clusters import group_means
from dro_gait.outcomes.support import Support
from dro_gait.storage.log import Log

_SAMPLE = 2**14
"""The rows on which the shapes of distributions are fitted. They show tails down to 10⁻⁴."""
_CPU_CHUNK = 2**16
"""Rows that a CPU handles at once, so that intermediate columns stay in its cache."""
_GPU_CHUNK = 2**24
"""Enough to keep a GPU busy, and little beside the rows themselves in its memory."""
_RIDGE = 0.05
"""Keeps a plane through fewer rows than it has slopes level in the other directions."""
_NEARBY = 0.1
"""The distance over which the shares of gaits are smoothed: that between two cells."""
_PRIOR_ROWS = 5
"""The weight of a gait's overall share, beside the rows near a terrain."""


@dataclass(frozen=True)
class Cells:
    """The rows of a log on the training device, each assigned to a cell of terrain.

    Sums come as (fits, gaits, cells). Fit 0 has every row, and fit k > 0 leaves out fold k − 1.
    """

    inputs: Tensor
    """(rows, columns)."""
    gait: Tensor
    run: Tensor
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
    def of(cls, inputs: Tensor, log: Log, support: Support, folds: Indices) -> "Cells":
        """Pools the rows of `inputs`. `folds` has each run's fold, or all 0 to hold none out."""
        sample = np.random.default_rng(0).choice(len(log), min(len(log), _SAMPLE), False)
        arrays = log.gait.codes, log.run.codes, folds, support.centres, sample
        gait, run, fold, centres, rows = (placed(array, inputs.device) for array in arrays)
        gaits, cell = len(log.gait.names), support.group
        index = (fold * gaits).index_select(0, run).add_(gait).mul_(len(centres)).add_(cell)
        return cls(inputs, gait, run, cell, index, centres, rows, gaits, int(folds.max()) + 1)

    def tensor(self, values: np.ndarray) -> Tensor:
        """Returns a column of the log on the same device as the rows."""
        return placed(values, self.inputs.device).double()

    def chunks(self, width: int = 1) -> list[slice]:
        """Returns slices that cover the rows, for work that makes `width` numbers of each."""
        size = max(1, (_CPU_CHUNK if self.index.is_cpu else _GPU_CHUNK) // width)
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
        size = self.gaits * len(self.centres)
        means, _ = group_means(self.inputs, self.index % size, size)
        return means.view(self.gaits, len(self.centres), -1)

    @cached_property
    def gait_shares(self) -> Tensor:
        """(gaits, cells): how often each gait was run on terrain like each cell's."""
        counts, distances = self.counts[0], torch.cdist(self.centres, self.centres)
        near = counts @ (distances / _NEARBY).square().neg().exp()
        near += _PRIOR_ROWS * counts.sum(1, keepdim=True) / len(self.index)
        return near / near.sum(0)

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


def placed(array: np.ndarray, device: torch.device) -> Tensor:
    """Returns an array as a tensor on `device`, which on a CPU shares its memory if it can."""
    # torch warns of read-only arrays, and refuses those that run backwards or are a record's field.
    even = all(stride > 0 and not stride % array.itemsize for stride in array.strides)
    usable = even and array.flags.writeable and array.flags.aligned
    return torch.from_numpy(array if usable else array.copy()).to(device)
