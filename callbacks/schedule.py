"""When training ends, and when a costly part of validation runs."""

from lightning import Trainer


def training_ends(trainer: Trainer) -> bool:
    """Whether the present epoch is the last: by the epochs, by the steps, or because a callback has said so."""
    epochs = trainer.current_epoch + 1
    steps = trainer.global_step
    may_stop = epochs >= (trainer.min_epochs or 0) and steps >= (trainer.min_steps or 0)
    return epochs == trainer.max_epochs or 0 <= trainer.max_steps <= steps or (trainer.should_stop and may_stop)


def is_due(trainer: Trainer, every_n_epochs: int) -> bool:
    """During training, every n-th epoch and the last; otherwise always. An n of 0 means never."""
    if not every_n_epochs or trainer.sanity_checking:
        return False
    return trainer.state.fn != "fit" or (trainer.current_epoch + 1) % every_n_epochs == 0 or training_ends(trainer)
