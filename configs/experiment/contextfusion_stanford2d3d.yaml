# ContextFusion's recipe on Stanford2D3D. Batch size, augmentation and depth range are those of OmniFusion's code.
extends: [../model/contextfusion.yaml, ../data/stanford2d3d.yaml]
model:
  min_depth: 0.1
  max_depth: 8
data:
  batch_size: 8
  effective_batch_size: 8
  augmentation: {yaw: quarter, flip: true, color: 0}
trainer:
  max_epochs: 80
