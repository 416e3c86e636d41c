"""One DataModule per dataset."""

from datamodules.base import PanoramaDataModule
from datamodules.files import FileDataModule
from datamodules.folder import FolderDataModule
from datamodules.public import (
    Matterport3DDataModule,
    Pano3DDataModule,
    Stanford2D3DDataModule,
    Structured3DDataModule,
    ThreeD60DataModule,
)
from datamodules.rooms import RoomsDataModule

__all__ = [
    "FileDataModule",
    "FolderDataModule",
    "Matterport3DDataModule",
    "Pano3DDataModule",
    "PanoramaDataModule",
    "RoomsDataModule",
    "Stanford2D3DDataModule",
    "Structured3DDataModule",
    "ThreeD60DataModule",
]
