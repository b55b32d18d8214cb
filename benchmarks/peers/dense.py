"""The smoothed dual as its formula reads, with every pair of points visited."""

import math

import torch


def dense_dual(points, sources, mass, tile, keep=False):
    """A function like `smoothed_dual`, whose gradient autograd finds one tile at a time."""
    norms = points.square().sum(1)

    def costs(rows):
        return torch.addmm(norms[rows, None] + norms, points[rows], points.T, alpha=-2)

    tiles = sources.split(tile)
    kept = list(map(costs, tiles)) if keep else None

    def dual(loss, epsilon, multiplier, eta):
        inputs = [part.detach().to(points.dtype).requires_grad_() for part in (loss, multiplier)]
        total, bits = 0.0, eta.to(points.dtype) / math.log(2)
        for cost, weights in zip(kept or map(costs, tiles), mass.split(tile), strict=True):
            scores = torch.addcmul(bits * inputs[0], cost, -bits * inputs[1])
            # Several times faster than logsumexp, by the same two tricks as ours.
            top = scores.detach().amax(1)
            soft = top + (scores - top[:, None]).clamp(min=-80).exp2().sum(1).log2()
            part = weights.to(points.dtype) @ (soft - math.log2(len(loss))) / bits
            part.backward()
            total = total + part.detach()
        linear = inputs[0].grad.to(loss.dtype) @ loss + inputs[1].grad * multiplier
        return epsilon * multiplier + total + (linear - linear.detach())

    return dual
