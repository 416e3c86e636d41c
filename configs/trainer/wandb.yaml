# Mirror the run to Weights & Biases. Set WANDB_MODE=offline to keep that on disk for `wandb sync`.
trainer:
  logger:
    class_path: lightning.pytorch.loggers.WandbLogger
    init_args:
      project: depth360
