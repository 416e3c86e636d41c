# A small contourlet network on generated rooms: a few minutes on two CPU cores.
model:
  class_path: depth360.lightning_modules.DepthModule
  init_args:
    network:
      class_path: depth360.ContourletNet
      init_args:
        encoder: resnet18.a1_in1k
    loss:
      class_path: depth360.networks.contourlet.ContourletLoss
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
  max_epochs: 6
