# A W&B sweep file: for `depth360 sweep`, or for `wandb sweep` and `wandb agent`. It tunes the quickstart on generated
# rooms; put a recipe from configs/experiment/ in its place, or add one with `depth360 sweep FILE --config RECIPE`.
project: depth360
program: depth360
command: ["${env}", "${interpreter}", -m, depth360, fit, --config, configs/quickstart_contextfusion.yaml, "${args}"]
method: bayes
run_cap: 20
metric: {name: val/absrel, goal: minimize}
early_terminate: {type: hyperband, min_iter: 1, eta: 2}
parameters:
  model.lr: {distribution: log_uniform_values, min: 5.0e-5, max: 2.0e-3}
  model.network.fov: {distribution: q_uniform, min: 70, max: 100, q: 5}
  model.network.feather: {values: [false, true]}
  model.network.transformer_blocks: {min: 1, max: 6}
