# The baseline: it ignores the image and predicts each row's median training depth.
model:
  class_path: depth360.lightning_modules.RowPriorModule
  init_args:
    network:
      class_path: depth360.RowPrior
    lr: 0 # the medians are computed before the first step
trainer:
  max_epochs: 1
