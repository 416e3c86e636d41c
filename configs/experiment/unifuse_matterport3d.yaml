# UniFuse's recipe on Matterport3D. Its authors draw one colour jitter per run, for half of the panoramas.
extends: [../model/unifuse.yaml, ../data/matterport3d.yaml]
data:
  batch_size: 6
  effective_batch_size: 6
  augmentation: {yaw: any, flip: true, color: 0.2}
trainer:
  max_epochs: 100
