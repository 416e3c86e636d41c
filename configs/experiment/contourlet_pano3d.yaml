# The contourlet paper's recipe on Pano3D's Matterport3D renders. It states no augmentation.
# The paper gives no schedule for it, so this is its Matterport3D one. After testing here for boundaries, test for
# generalisation with --config configs/data/pano3d_gibson_{tiny,medium,fullplus}.yaml.
extends: [../model/contourlet.yaml, ../data/pano3d.yaml]
data:
  batch_size: 4
  effective_batch_size: 4
  augmentation: {yaw: none, flip: false, color: 0}
trainer:
  max_epochs: 40
