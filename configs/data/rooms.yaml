# Generated rooms with exact depth. They are rendered on first use; nothing is downloaded.
data:
  class_path: depth360.datamodules.RoomsDataModule
  init_args:
    train_size: 2000
    val_size: 100
    test_size: 200
