# A small ContextFusion on generated rooms: a few minutes on two CPU cores.
model:
  class_path: depth360.lightning_modules.DepthModule
  init_args:
    network:
      class_path: depth360.ContextFusion
      init_args:
        encoder: resnet18.a1_in1k
        patch_size: 32
        transformer_blocks: 2
    loss:
      class_path: depth360.networks.contextfusion.ContextFusionLoss
    lr: 5.0e-4
    schedule: cosine
data:
  class_path: depth360.datamodules.RoomsDataModule
  init_args:
    height: 64
    batch_size: 4
    train_size: 600
    val_size: 40
    test_size: 100
trainer:
  max_epochs: 2
