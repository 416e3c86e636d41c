# A small HoHoNet on generated rooms: a few minutes on two CPU cores.
extends: model/hohonet.yaml
model:
  network: {encoder: resnet18.tv_in1k, width: 256, coefficients: 32}
  lr: 1.0e-3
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
