"""The test command."""

from depth360.engine.evaluation import Evaluate


class Test(Evaluate):
    """Score a checkpoint on the test split of its own dataset, or of the one that --config names."""

    name = "test"
    split = "test"
