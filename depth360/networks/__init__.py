"""The networks, one folder each, and the layers that they share."""

# Each network's module and class. An entry makes depth360.CLASS a public name and enrols the network in the contract
# tests. Those read its loss from configs/model/NAME.yaml, and arguments for a miniature from the module's SMALL.
# A file released.py in the folder lets read_released open its authors' checkpoints.
NETWORKS = {
    "contourlet": "ContourletNet",
    "contextfusion": "ContextFusion",
    "panodpt": "PanoDPT",
    "unifuse": "UniFuse",
    "hohonet": "HoHoNet",
    "panoformer": "PanoFormer",
    "row_prior": "RowPrior",
}
