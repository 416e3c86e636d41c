# Mirror the run to Weights & Biases. Set WANDB_MODE=offline to keep that on disk, and upload it later with
# wandb sync RUN/wandb RUN/eval/*/wandb
trainer:
  logger:
    class_path: lightning.pytorch.loggers.WandbLogger
    init_args:
      project: depth360
