# Generated rooms and your own pairs at once. Give --data.datasets.mine.root R, or copy this file and list others.
data:
  class_path: depth360.datamodules.MixtureDataModule
  init_args:
    weights: {rooms: 1, mine: 1}
    datasets:
      rooms:
        class_path: depth360.datamodules.RoomsDataModule
        init_args:
          realism: [architecture, furniture, textures, light, tripod]
      mine:
        class_path: depth360.datamodules.FolderDataModule
