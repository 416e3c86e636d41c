"""Choosing the next trial. Optuna's samplers do so from the record of earlier ones, so they keep no state to lose."""

from collections.abc import Sequence

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import TrialState, create_trial

from depth360.experiments.sweep.file import SweepFile
from depth360.runs.config import Config

Draw = dict[str, float]  # for each parameter, the share of its distribution at which its value lies
_RANDOM_TRIALS = 5  # before bayes starts to use the scores


def propose(sweep: SweepFile, earlier: Sequence[tuple[Draw, float | None]]) -> tuple[Draw, Config]:
    """The next draw and its values, given each earlier draw and its loss: None while it runs, inf if it failed."""
    if sweep.content["method"] == "grid":
        values = {}
        number = len(earlier)
        for name, parameter in reversed(sweep.parameters.items()):
            number, place = divmod(number, len(grid := parameter.grid() or []))
            values[name] = grid[place]
        return {}, dict(reversed(values.items()))

    space: dict[str, BaseDistribution] = {}
    for name, parameter in sweep.parameters.items():
        space[name] = FloatDistribution(0, 1)
        if parameter.settings.keys() == {"values"}:  # these have no order for the sampler to rely on
            count = len(parameter.settings["values"])
            space[name] = CategoricalDistribution([(k + 0.5) / count for k in range(count)])
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if sweep.content["method"] == "random":
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(len(earlier)))
    else:
        sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=len(earlier), constant_liar=True)
        study = optuna.create_study(sampler=sampler)
        for draw, loss in earlier:
            state = TrialState.RUNNING if loss is None else TrialState.COMPLETE
            study.add_trial(create_trial(state=state, value=loss, params=draw, distributions=space))
    draw = study.ask(space).params
    return draw, {name: parameter.at(draw[name]) for name, parameter in sweep.parameters.items()}
