# PanoDPT on DINOv2-S, with the whole encoder trained slowly.
model:
  class_path: depth360.lightning_modules.DepthModule
  init_args:
    network:
      class_path: depth360.PanoDPT
      init_args:
        encoder: vit_small_patch14_dinov2.lvd142m
        encoder_height: 336
    loss:
      class_path: depth360.networks.panodpt.PanoDPTLoss
    optimizer: muon
    lr: 2.0e-3
    encoder_lr: 3.0e-5
    schedule: cosine
    warmup_steps: 40
    weight_decay: 0.01
