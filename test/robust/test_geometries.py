import numpy as np
import pytest
import torch

from dro_gait.robust import cloud
from dro_gait.robust.geometry import MAX_EXPONENT, atoms
from dro_gait.robust.grid import Grid
from dro_gait.robust.sampled import sample
from dro_gait.robust.wasserstein import exact, smoothed_dual
from dro_gait.terrain.lattice import Lattice
from truth import dense_smoothed_dual, primal_wasserstein, squared_distance


@pytest.fixture(params=[("grid", 2), ("grid", 3), ("grid", 4), ("cloud", 4)], ids=str)
def space(request, monkeypatch):
    """A geometry, a loss, and the same problem as a dense cost and a nominal distribution."""
    kind, classes = request.param
    monkeypatch.setattr(cloud, "_CPU_TILE", 4000)
    lattice, rng = Lattice(classes, 5), np.random.default_rng(classes)
    points = torch.as_tensor(lattice.points)
    nominal = torch.as_tensor(rng.random(len(points)) * (np.arange(len(points)) % 3 > 0))
    nominal /= nominal.sum()
    held = atoms(nominal, points.device)
    geometry = (
        Grid(torch.as_tensor(lattice.cells), 1 / 5, *held)
        if kind == "grid"
        else cloud.Cloud(cloud.squared_distance(points, points), *held)
    )
    loss = torch.as_tensor(rng.random(len(points)))
    return geometry, loss, squared_distance(points, points), nominal


@pytest.mark.parametrize("epsilon", [0, 0.003, 0.05, 100])
def test_exact_value_solves_the_primal(space, epsilon):
    geometry, *dense = space
    expected = primal_wasserstein(*(part.numpy() for part in dense), epsilon)
    assert exact(geometry, dense[0], epsilon).value.item() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("epsilon", [0, 0.02, 0.5])
def test_each_loss_of_a_batch_solves_its_own_primal(space, epsilon):
    """The constant loss needs no search, and the others finish after different rounds."""
    geometry, loss, cost, nominal = space
    losses = torch.stack([loss, 0 * loss, 100 * loss.flip(0), loss.square()])
    expected = [
        primal_wasserstein(x.numpy(), cost.numpy(), nominal.numpy(), epsilon) for x in losses
    ]
    worst = exact(geometry, losses, epsilon)
    assert worst.value.tolist() == pytest.approx(expected, abs=1e-5)
    torch.testing.assert_close((worst.distribution * losses).sum(1), worst.value)


@pytest.mark.parametrize("some", [slice(None), slice(1, None, 2), slice(1)])
def test_any_of_the_sources_get_their_best_moves(space, some):
    geometry, loss, cost, _ = space
    sources = geometry.sources[some]
    target, paid = geometry.best_moves(loss, loss.new_tensor(1.5), sources)
    assert target.tolist() == (loss - 1.5 * cost[sources]).argmax(1).tolist()
    torch.testing.assert_close(paid, cost[sources, target])


@pytest.mark.parametrize("eta", [5, MAX_EXPONENT, 1e4])
@pytest.mark.parametrize("price", [0, 2, 1e4])
def test_smoothed_dual_matches_the_dense_formula(space, eta, price):
    geometry, loss, cost, nominal = space
    if isinstance(geometry, Grid):
        loss *= min(1, MAX_EXPONENT / eta)
    inputs = loss.requires_grad_(), loss.new_tensor(price).requires_grad_()
    ours = smoothed_dual(geometry, loss, 0.02, inputs[1], loss.new_tensor(eta))
    dense = dense_smoothed_dual(loss, cost, nominal, 0.02, inputs[1], eta)
    torch.testing.assert_close(ours, dense)
    torch.testing.assert_close(*(torch.autograd.grad(value, inputs) for value in (ours, dense)))


def test_gradients_match_finite_differences(space):
    geometry, loss, *_ = space
    eta = loss.new_tensor(20)
    assert torch.autograd.gradcheck(
        lambda loss, price: smoothed_dual(geometry, loss, 0.02, price, eta),
        (loss.requires_grad_(), loss.new_tensor(1.5).requires_grad_()),
    )


def test_extra_targets_are_solved_with_the_rest(space):
    geometry, loss, cost, nominal = space
    classes = {6: 2, 21: 3, 56: 4}[len(loss)]
    points = torch.as_tensor(Lattice(classes, 5).points)
    extra = torch.as_tensor(np.random.default_rng(0).dirichlet(np.ones(classes), 7))
    loss = torch.cat([loss, torch.linspace(0.5, 1.5, 7)])
    cost = torch.cat([cost, squared_distance(points, extra)], 1)
    expected = primal_wasserstein(loss.numpy(), cost.numpy(), nominal.numpy(), 0.03)
    value = exact(cloud.Extended(geometry, points, extra), loss, 0.03).value.item()
    assert value == pytest.approx(expected, abs=1e-6)


def test_the_sampled_gradient_loses_its_bias_as_the_sample_grows():
    points, generator = torch.as_tensor(Lattice(3, 5).points), torch.Generator().manual_seed(0)
    loss, nominal = points[:, 0].square().requires_grad_(), points[:, 1] / points[:, 1].sum()
    price, eta = loss.new_tensor(2), loss.new_tensor(10)
    full = dense_smoothed_dual(loss, squared_distance(points, points), nominal, 0.1, price, eta)

    def bias(targets):
        samples = (sample(points, nominal, 64, targets, generator) for _ in range(300))
        mean = sum(smoothed_dual(c, loss[i], 0.1, price, eta) for i, c in samples) / 300
        return torch.autograd.grad(mean - full, loss, retain_graph=True)[0].abs().sum()

    assert bias(500) < 0.03 < 0.1 < bias(3)
