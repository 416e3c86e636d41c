"""HoHoNet's depth network (Sun, Sun and Chen, CVPR 2021)."""

from depth360.networks.hohonet.loss import HoHoNetLoss
from depth360.networks.hohonet.network import HoHoNet, HoHoNetOutput

__all__ = ["HoHoNet", "HoHoNetLoss", "HoHoNetOutput"]

SMALL = {"encoder": "test_resnet", "pretrained": False, "height": 32, "width": 32, "coefficients": 8}
