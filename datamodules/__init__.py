"""One DataModule per dataset."""

from datamodules.base import PanoramaDataModule
from datamodules.folder import FolderDataModule
from datamodules.rooms import RoomsDataModule

__all__ = ["FolderDataModule", "PanoramaDataModule", "RoomsDataModule"]
