# Pano3D's GibsonV2 tiny test set. Give --data.root, or set DEPTH360_PANO3D.
data:
  class_path: depth360.datamodules.Pano3DDataModule
  init_args:
    subset: gibson_tiny
