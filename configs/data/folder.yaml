# Your own pairs in R/{train,val,test}/{rgb,depth}/, matched by stem.
# Give --data.root R, and --data.depth_scale (metres per unit) unless the depth files hold floats in metres.
data:
  class_path: depth360.datamodules.FolderDataModule
