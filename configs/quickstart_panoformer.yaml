# A small PanoFormer on generated rooms: a few minutes on two CPU cores.
extends: model/panoformer.yaml
model:
  network: {width: 16, levels: 3, blocks: 1, stochastic_depth: 0}
  lr: 2.0e-3
  schedule: cosine
  warmup_steps: 40
data:
  class_path: depth360.datamodules.RoomsDataModule
  init_args:
    height: 64
    batch_size: 8
    train_size: 800
    val_size: 40
    test_size: 100
trainer:
  max_epochs: 8
