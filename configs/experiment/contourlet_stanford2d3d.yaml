# The contourlet paper's recipe on Stanford2D3D. It states no augmentation.
extends: [../model/contourlet.yaml, ../data/stanford2d3d.yaml]
data:
  batch_size: 4
  effective_batch_size: 4
  augmentation: {yaw: none, flip: false, color: 0}
trainer:
  max_epochs: 120
