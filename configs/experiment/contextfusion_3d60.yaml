# ContextFusion's recipe on 3D60. Batch size, augmentation and depth range are those of OmniFusion's code.
extends: [../model/contextfusion.yaml, ../data/3d60.yaml]
model:
  network: {patch_size: 128}
  min_depth: 0.1
  max_depth: 8
data:
  batch_size: 8
  effective_batch_size: 8
  augmentation: {yaw: quarter, flip: true, color: 0}
trainer:
  max_epochs: 60
