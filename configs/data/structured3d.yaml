# Structured3D. Give --data.root, or set DEPTH360_STRUCTURED3D.
# Its archives hold some damaged files; --data.skip_damaged true leaves them out.
data:
  class_path: depth360.datamodules.Structured3DDataModule
