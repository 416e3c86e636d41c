import torch

import depth360
from depth360.data.rooms import Rooms
from depth360.metrics.boundary import BOUNDARY
from depth360.metrics.catalogue import METRICS
from depth360.metrics.scoring import metric_names


def test_every_metric_is_declared_with_its_true_direction():
    assert sorted(METRICS) == sorted([*metric_names(), *BOUNDARY])
    truth = torch.from_numpy(Rooms("test", 1).read(0, 64).depth)
    wrong = truth.roll(5, 1) * (0.3 + 2 * torch.rand_like(truth))
    exact, poor = (depth360.score(x, truth) | depth360.boundary_score(x, truth) for x in (truth, wrong))
    assert {name: exact[name] > poor[name] for name in METRICS} == {n: x.higher_is_better for n, x in METRICS.items()}
    assert all(exact[name] != poor[name] for name in METRICS)
