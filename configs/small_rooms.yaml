# Add this to any study, sweep or recipe to run it on generated rooms, small enough for a CPU.
model:
  network: {encoder: resnet18.a1_in1k}
  lr: 5.0e-4
  schedule: cosine
data:
  class_path: depth360.datamodules.RoomsDataModule
  init_args:
    height: 128
    batch_size: 4
    train_size: 200
    val_size: 20
    test_size: 50
trainer:
  max_epochs: 2
