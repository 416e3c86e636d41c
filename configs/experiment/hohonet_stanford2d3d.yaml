# HoHoNet's recipe on Stanford2D3D, without its authors' random gamma of up to 1.2.
extends: [../model/hohonet.yaml, ../data/stanford2d3d.yaml]
model:
  max_depth: 1000 # far truth is lowered to 10 m, not left out
  loss: {clamp_truth: 10}
data:
  batch_size: 4
  effective_batch_size: 4
  augmentation: {yaw: any, flip: true, color: 0}
trainer:
  max_epochs: 60
