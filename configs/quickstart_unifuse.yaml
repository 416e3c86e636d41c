# A small UniFuse on generated rooms: a few minutes on two CPU cores.
extends: model/unifuse.yaml
model:
  network: {width: 8}
  lr: 5.0e-4
  schedule: cosine
data:
  class_path: depth360.datamodules.RoomsDataModule
  init_args:
    height: 64
    batch_size: 8
    train_size: 800
    val_size: 40
    test_size: 100
trainer:
  max_epochs: 4
