"""Training, beside Vowpal Wabbit."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import vowpalwabbit

from benchmarks.peers.rows import faster
from benchmarks.world import PENALTY, TILT_LIMIT, random_world
from dro_gait import evaluate, train

WORLD = random_world(4, 3, seed=202)


def against_vowpal_wabbit():
    """Both learn the same cost. The peer reads its text, and then its cache of parsed rows."""
    walks, settings = WORLD.walk(0, 1_000_000), {"outcomes": {"tilt": {"penalty": PENALTY}}}
    data = walks.terrain, walks.gait, walks.outcomes
    ours = partial(train, *data, run=walks.run, settings=settings | {"device": "cpu"})
    action = np.searchsorted(WORLD.gaits, walks.gait) + 1
    cost = walks.outcomes["energy"] + PENALTY * (walks.outcomes["tilt"] >= TILT_LIMIT)
    with tempfile.TemporaryDirectory() as folder:
        file, rows = Path(folder, "walks.vw"), [action, cost, walks.propensity, *walks.terrain.T]
        np.savetxt(file, np.column_stack(rows), "%d:%.4f:%.4f | a:%.4f b:%.4f c:%.4f d:%.4f")

        def peer(options=""):
            return vowpalwabbit.Workspace(f"--cb 3 --cb_force_legacy -d {file} --quiet {options}")

        learned, fresh = peer("--cache"), WORLD.walk(1, 2000).terrain
        theirs = [learned.predict("| a:{} b:{} c:{} d:{}".format(*row)) - 1 for row in fresh]
        learned.finish()
        chosen = np.searchsorted(WORLD.gaits, (policy := ours()).select(fresh))
        costs = [WORLD.cost(fresh)[range(len(fresh)), each].mean() for each in (chosen, theirs)]
        print("True cost: ours {:.4f}, Vowpal Wabbit {:.4f}".format(*costs), file=sys.stderr)
        assert costs[0] < 1.1 * costs[1]
        assert evaluate(policy, *data).gap < 0.01
        work = "`train` on 1,000,000 rows"
        yield faster(work, ours, lambda: peer().finish(), "Vowpal Wabbit, from text", 3)
        yield faster(work, ours, lambda: peer("--cache").finish(), "the same, from its cache", 3)


ALL = (against_vowpal_wabbit,)
