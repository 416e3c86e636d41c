"""Results as tables in the terminal."""

from typing import Any

from depth360.metrics.boundary import BOUNDARY
from depth360.metrics.catalogue import LATITUDE_BANDS, METRICS, MetricInfo
from depth360.metrics.protocol import STANDARD
from depth360.runs.labels import dataset_label, describe_resizing, describe_share
from depth360.runs.published import print_published
from depth360.terminal import print_table

_MAIN = ("absrel", "sqrel", "mae", "rmse", "rmse_ln", "rmse_log10", "d1", "d2", "d3")
_SHAPE = ("normal_rmse", "normal_1125", "normal_225", "normal_30", "ico_d1", "seam")
_BANDS = tuple(f"absrel_{band}" for band in LATITUDE_BANDS)


def print_results(result: dict[str, Any]) -> None:
    standard = result["scores"][STANDARD.name]
    print("\n" + dataset_label(result["dataset"] | {"panoramas": result["panoramas"], "partial": result["partial"]}))
    for remark in _remarks(result):
        print(remark)

    def counted(protocol: str, metric: str) -> int:
        return result["evaluated"] - result["left_out"][protocol].get(metric, 0)

    rows = [
        [protocol, counted(protocol, "mae"), *_cells(s, _MAIN), describe_share(result["truth_left_out"][protocol])]
        for protocol, s in result["scores"].items()
    ]
    rows[1:1] = [
        [f"  {stage}", rows[0][1], *_cells(s[STANDARD.name], _MAIN), rows[0][-1]]
        for stage, s in result["stages"].items()
    ]
    print_table(["Protocol", "n", *(METRICS[name].heading for name in _MAIN), "Truth left out"], rows)
    for protocol, description in result["descriptions"].items():
        print(f" {protocol}: {description}")
    print_published(result)

    print(f"\nUnder {STANDARD.name}:")
    known = METRICS | {name: MetricInfo(**info) for name, info in result["metrics"].items()}
    for group in (tuple(result["metrics"]), _SHAPE, _BANDS):
        if group:
            print_table([known[name].heading for name in group], [_cells(standard, group)])
    if BOUNDARY[0] in standard:
        with_edges = [counted(STANDARD.name, metric) for metric in BOUNDARY]
        header = ["", *(METRICS[name].heading for name in BOUNDARY)]
        print_table(header, [["Boundaries", *_cells(standard, BOUNDARY)], ["n with true edges", *with_edges]])
    if cost := result.get("cost"):
        size = f"{cost['parameters'] / 1e6:.2f} M parameters, {cost['gflop']:.1f} GFLOP"
        print(f"{size}, {cost['latency_ms']:.1f} ms per panorama on {cost['device']}")


def _remarks(result: dict[str, Any]) -> list[str]:
    remarks = []
    data = result["dataset"]
    if trained_on := result.get("checkpoint", {}).get("trained_on"):
        if trained_on["partial"]:
            remarks.append(f"Trained on a PARTIAL copy of {trained_on['name']}")
        if trained_on["height"] != data["height"]:
            remarks.append(f"Trained at another size: {trained_on['height']}×{2 * trained_on['height']}")
    remarks += [f"Changed since training: {key} = {value}" for key, value in result.get("overrides", {}).items()]
    remarks += [f"Changed since training: the code of {name}" for name in result["edited"]]
    if resizing := describe_resizing(result):
        remarks.append(resizing)
    if result["overlap"]:
        remarks.append(f"OVERLAP: {result['overlap']} of these panoramas were seen in training, so the scores flatter")
    if data["skipped"]:
        remarks.append(f"Skipped as damaged: {len(data['skipped'])}")
    if result["without_truth"]:
        remarks.append(f"Left out for lack of valid truth: {len(result['without_truth'])}")
    remarks += [f"warning: {warning}" for warning in result["warnings"]]
    return remarks + [f"note: {note}" for note in result["notes"]]


def _cells(scores: dict[str, float | None], metrics: Any) -> list[str]:
    return ["–" if scores[metric] is None else f"{scores[metric]:.4f}" for metric in metrics]
