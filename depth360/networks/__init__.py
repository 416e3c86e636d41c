"""The networks, one folder each, and the layers that they share."""

# Each network's module and class. An entry makes depth360.CLASS a public name and enrols the network in the contract
# tests. Those read its loss from configs/model/NAME.yaml, and arguments for a miniature from the module's SMALL.
NETWORKS = {
    "contourlet": "ContourletNet",
    "contextfusion": "ContextFusion",
    "panodpt": "PanoDPT",
    "row_prior": "RowPrior",
}
