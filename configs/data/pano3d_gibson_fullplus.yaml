# Pano3D's GibsonV2 fullplus test set. Give --data.root, or set DEPTH360_PANO3D.
# Give Pano3D's GV2_fullplus_v1.yaml as --data.test_list.
data:
  class_path: depth360.datamodules.Pano3DDataModule
  init_args:
    subset: gibson_fullplus
