# Pano3D's Matterport3D renders. Give --data.root, or set DEPTH360_PANO3D.
data:
  class_path: depth360.datamodules.Pano3DDataModule
  init_args:
    subset: matterport3d
