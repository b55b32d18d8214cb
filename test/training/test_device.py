from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks import gpu
from benchmarks.world import random_world
from dro_gait import DroGaitError, evaluate, train
from dro_gait.evaluation.assessment import problem_for
from dro_gait.evaluation.choosers import on_logged_rows
from dro_gait.outcomes import cells
from dro_gait.outcomes.support import support_of
from dro_gait.robust.wasserstein import smoothed_dual
from dro_gait.storage.log import Labels, checked_log
from dro_gait.training import descent
from dro_gait.training.device import threads_for
from dro_gait.training.geometry import geometry_of
from dro_gait.training.network import Network
from fake_cuda import FakeCuda
from logs import columns, problem_of, two_gaits

RESULTS_OF_TRAINING = {
    "outcomes.clusters.k_means",
    "outcomes.support._groups",
    "outcomes.support._on_clusters",
    "training.radii.choose_radii",
    "training.radii.between_runs",
    "training.learning.learn",
    "training.network.export",
    "training.problem.table",
}


@pytest.fixture
def cuda(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(descent, "FROM_RANDOM", descent.Schedule(5, 0.04))
    return FakeCuda


def test_the_fake_device_refuses_what_cuda_would(cuda):
    with cuda() as device:
        there = torch.ones(2, device="cuda") * 2
        assert there.is_cuda
        for mistake in (lambda: there + torch.ones(2), there.numpy, there.__array__):
            with pytest.raises(AssertionError):
                mistake()
        there[there > 0].tolist()
    assert device.reads.total() == 2


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (3, {}),
        (5, {"perception_radius": 0.05, "model": "linear"}),
        (2, {"method": "kl"}),
        (2, {"method": "unbalanced", "gradient": "sampled"}),
    ],
)
def test_train_and_evaluate_stay_on_the_device(cuda, classes, settings):
    walks = random_world(classes, 3, seed=0).walk(0, 120)
    data = columns(walks)
    with cuda() as training:
        policy = train(*data, run=walks.run, settings=settings | {"device": "cuda"})
    with cuda() as evaluating:
        scores = evaluate(policy, *data, run=walks.run, device="cuda")

    # The host waits for the support, the radii and the policy, and never for a step or a round.
    assert set(training.reads) <= RESULTS_OF_TRAINING
    assert training.reads.total() < 30
    in_each_step = {"training.descent.descend", "training.learning.full", "robust.sampled.sample"}
    assert not in_each_step & set(training.uploads)
    fitting = {name for name in evaluating.reads if name.startswith(("outcomes.", "robust."))}
    assert fitting <= RESULTS_OF_TRAINING | {"robust.search.best_plan"}
    # One wait for each batch of balls: all rivals, all gaps, and the policy at four more scales.
    assert evaluating.reads["robust.search.best_plan"] <= 6
    on_cpu = evaluate(policy, *data, run=walks.run, device="cpu")
    assert scores.worst_case_cost == pytest.approx(on_cpu.worst_case_cost)
    assert scores.held_out_cost.high == pytest.approx(on_cpu.held_out_cost.high)
    for there, here in zip(scores.fixed, on_cpu.fixed, strict=True):
        assert (there.worst_case_cost, there.gap) == pytest.approx((here.worst_case_cost, here.gap))


@pytest.mark.parametrize("classes", [4, 6])
@pytest.mark.parametrize("speed", [False, True])
def test_a_gpu_chooses_for_each_row_what_the_robot_would(cuda, classes, speed):
    """The second log is wider than the first, so some of its ground and speeds are unfamiliar."""
    walks, rng = random_world(classes, 3, seed=1).walk(0, 900), np.random.default_rng(0)
    _, gait, outcomes = columns(walks)
    narrow, wide = (rng.dirichlet(np.full(classes, each), 900) for each in (8, 0.5))
    slow, fast = ({"speed": top * rng.random(900)} if speed else {} for top in (1, 1.5))
    settings = {"safe_gait": str(gait[0]), "max_fall_rate": 0.5}
    policy = train(narrow, gait, outcomes, context=slow, settings=settings | {"device": "cpu"})
    log = checked_log(wide, Labels.of(gait), None, outcomes | fast, policy.settings)
    with cuda() as device:
        problem = problem_for(policy, log, replace(policy.settings, device="cuda"))
        chosen = on_logged_rows(policy, problem).tolist()
    assert not device.reads["evaluation.choosers.on_logged_rows"]
    assert device.uploads["evaluation.choosers.on_logged_rows"] > len(policy.layers)
    assert np.array(problem.gaits)[chosen].tolist() == policy.select(wide, fast).tolist()
    assert len(set(chosen)) > 1


@pytest.mark.parametrize("classes", [4, 6])
def test_the_backward_pass_stays_on_the_device_too(classes):
    """A meta tensor refuses to meet a CPU tensor, and has no value to read back."""
    meta = torch.device("meta")
    rows = np.random.default_rng(0).dirichlet(np.ones(classes), 50)
    support = support_of(rows, classes, torch.as_tensor(rows))
    points = torch.as_tensor(support.space.points, device=meta)
    costs = points.new_empty(3, len(points))
    network = Network(classes, 3, "network", torch.Generator(), meta)
    geometry = geometry_of(support, meta)

    def dual(loss, multiplier, eta):
        return smoothed_dual(geometry, loss, 0.01, multiplier, eta)

    descent.descend(network, points, costs, costs > 0, dual, 0.01, descent.Schedule(2, 0.01, 0.5))
    assert all(layer.is_meta for layer in network.layers)


def test_rows_in_chunks_give_what_all_at_once_do(monkeypatch):
    walks = random_world(3, 3, seed=0).walk(0, 500)
    policy = train(*(data := columns(walks)), run=walks.run)
    half = walks.terrain[:250], walks.gait[:250], {k: v[:250] for k, v in walks.outcomes.items()}
    whole = evaluate(policy, *half, run=walks.run[:250])
    monkeypatch.setattr(cells, "_CPU_CHUNK", 64)
    np.testing.assert_allclose(train(*data, run=walks.run).worst_costs, policy.worst_costs)
    chunked = evaluate(policy, *half, run=walks.run[:250])
    assert chunked.seen_share == whole.seen_share > 0.9
    assert vars(chunked.held_out_cost) == pytest.approx(vars(whole.held_out_cost))


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_forcing_cuda_without_it_is_an_error():
    with pytest.raises(DroGaitError, match="no CUDA device"):
        train(*two_gaits(), settings={"device": "cuda"})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("classes", [4, 8])
def test_cuda_agrees_with_the_cpu(classes):
    assert len(list(gpu.compare("cuda", rows=5000, classes=classes, gaits=4, runs=1))) == 2


@pytest.mark.slow
def test_the_gpu_check_runs_with_the_cpu_in_the_gpu_s_place(capsys, monkeypatch):
    monkeypatch.setattr(gpu, "_PART", 200)
    rows = list(gpu.compare("cpu", rows=500, classes=3, gaits=2, runs=1))
    assert str(rows).count("times faster") == 2
    assert "a seeded training repeats" in capsys.readouterr().err


def test_a_small_log_trains_on_one_thread_and_gives_the_others_back():
    log, before = problem_of(*two_gaits()).log, torch.get_num_threads()
    with threads_for(log):
        assert torch.get_num_threads() == 1
    assert torch.get_num_threads() == before
