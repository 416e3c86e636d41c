# Matterport3D in UniFuse's or BiFuse's layout. Give --data.root, or set DEPTH360_MATTERPORT3D.
data:
  class_path: depth360.datamodules.Matterport3DDataModule
