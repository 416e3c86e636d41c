# ContextFusion for 512×1024 panoramas. At 256×512, use patch_size 128.
model:
  class_path: depth360.lightning_modules.DepthModule
  init_args:
    network:
      class_path: depth360.ContextFusion
      init_args:
        encoder: resnet34.a1_in1k
        patches: 18
        patch_size: 256
        fov: 80
        iterations: 2
    loss:
      class_path: depth360.networks.contextfusion.ContextFusionLoss
    lr: 1.0e-4
    schedule: cosine
