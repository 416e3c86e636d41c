# 3D60. Give --data.root (or set DEPTH360_3D60), and the official lists as --data.train_list and --data.test_list.
# --data.subset stanford2d3d keeps one of its three sources.
data:
  class_path: depth360.datamodules.ThreeD60DataModule
