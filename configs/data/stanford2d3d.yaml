# Stanford2D3D, fold 1. Give --data.root, or set DEPTH360_STANFORD2D3D.
data:
  class_path: depth360.datamodules.Stanford2D3DDataModule
