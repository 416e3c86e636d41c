"""The validate command."""

from depth360.engine.evaluation import Evaluate


class Validate(Evaluate):
    """Score a checkpoint on the validation split of its own dataset, or of the one that --config names."""

    name = "validate"
    split = "val"
