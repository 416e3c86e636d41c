"""One DataModule per dataset."""

if __name__ != "depth360.datamodules":  # a clone's top level is on the path
    raise ImportError("'datamodules' is now 'depth360.datamodules'.")

from depth360.datamodules.base import PanoramaDataModule
from depth360.datamodules.files import FileDataModule
from depth360.datamodules.folder import FolderDataModule
from depth360.datamodules.layout import LayoutDataModule
from depth360.datamodules.mixture import MixtureDataModule
from depth360.datamodules.public import (
    Matterport3DDataModule,
    Pano3DDataModule,
    Stanford2D3DDataModule,
    Structured3DDataModule,
    ThreeD60DataModule,
)
from depth360.datamodules.rooms import RoomsDataModule

__all__ = [
    "FileDataModule",
    "FolderDataModule",
    "LayoutDataModule",
    "Matterport3DDataModule",
    "MixtureDataModule",
    "Pano3DDataModule",
    "PanoramaDataModule",
    "RoomsDataModule",
    "Stanford2D3DDataModule",
    "Structured3DDataModule",
    "ThreeD60DataModule",
]
