"""When a costly part of validation runs."""

from lightning import Trainer


def is_due(trainer: Trainer, every_n_epochs: int) -> bool:
    """During training, every n-th epoch and the last; otherwise always. An n of 0 means never."""
    if not every_n_epochs or trainer.sanity_checking:
        return False
    finished = trainer.current_epoch + 1
    last = finished == trainer.max_epochs or trainer.should_stop
    return trainer.state.fn != "fit" or finished % every_n_epochs == 0 or last
