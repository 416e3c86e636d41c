# Your own pairs in R/{train,val,test}/{rgb,depth}/, matched by stem.
# Give --data.root R, and --data.depth_scale (metres per unit) if depth files hold integers.
data:
  class_path: depth360.datamodules.FolderDataModule
