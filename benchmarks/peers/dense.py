"""The smoothed dual as its formula reads, with every pair of points visited."""

import math

import torch


def dense_dual(points, sources, mass, epsilon, tile):
    """A function like training's dual. Costs are kept, and autograd works one tile at a time."""
    costs = [
        torch.cdist(points[rows].double(), points.double()).square().to(points)
        for rows in sources.split(tile)
    ]

    def dual(loss, multiplier, eta):
        inputs = [part.detach().to(points.dtype).requires_grad_() for part in (loss, multiplier)]
        total, bits = 0.0, eta.to(points.dtype) / math.log(2)
        for cost, weights in zip(costs, mass.split(tile), strict=True):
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
