"""The predict command. It imports its work only once its options are known to be sound."""

from pathlib import Path

from depth360.commands.options import OptionParser, trusted_classes, user_path
from depth360.errors import InputError, some
from depth360.memory import keep_freed_memory
from depth360.runs.basis import Basis
from depth360.runs.user_code import fingerprints
from depth360.storage import file_sha256

_GPU_BATCH = 8


class Predict:
    """Estimate depth, in metres along the ray, for equirectangular photos of the whole sphere."""

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser("predict", self.__doc__)
        add = parser.add_argument
        add("paths", nargs="+", type=user_path, metavar="PATH", help="Photos, and folders to search for them.")
        add("--out", type=user_path, default=Path("predictions"), help="The folder for results (default: %(default)s).")
        add("--full_size", action="store_true", help="Write depth at the photo's size, not the model's.")
        add("--exr", action="store_true", help="Also write depth as EXR.")
        add("--png_scale", type=float, default=0.001, help="Metres per unit in the 16-bit PNG (default: %(default)s).")
        add("--flip", action="store_true", help="Average with the mirrored panorama.")
        add("--yaws", type=int, default=1, metavar="N", help="Average over N evenly spaced turns.")
        add("--device", default="auto", help="cpu, cuda:0 and so on. By default a GPU if there is one.")
        add("--precision", choices=("32", "bf16"), default="32", help="bf16 is faster where the device supports it.")
        add("--batch_size", type=int, help=f"By default {_GPU_BATCH} on a GPU; on a CPU, 1 at height 256 and above.")
        add = parser.add_argument_group("point clouds", "Any of these writes a PLY file.").add_argument
        add("--ply", action="store_true", help="Write a coloured point cloud: x right, y ahead, z up.")
        add("--edge_angle", type=float, metavar="DEGREES", help="Drop steps this close to the ray (default: 8).")
        add("--nadir", type=float, metavar="DEGREES", help="Drop what lies this close to straight down.")
        add("--mask", type=user_path, metavar="IMAGE", help="Drop what is black in this 2:1 picture.")
        add("--voxel", type=float, metavar="METRES", help="Keep one point in each cube of this side.")
        parser.add_checkpoint_options()
        self.options = parser.parse_intermixed_args(arguments)
        if self.options.batch_size is not None and self.options.batch_size < 1:
            parser.error("--batch_size must be 1 or more.")

    def run(self) -> None:
        from depth360.inference.averaging import Averaging
        from depth360.inference.cloud import CloudFilter, read_mask
        from depth360.inference.loading import load
        from depth360.inference.naming import plan
        from depth360.inference.outputs import Outputs
        from depth360.inference.pipeline import predict_all

        options = self.options
        averaging = Averaging(self.options.flip, self.options.yaws)
        keep_freed_memory()
        model = load(options.ckpt_path, options.device, trusted_classes(options), options.precision)
        device = next(model.parameters()).device
        precision = "bf16" if model.uses_bfloat16(device) else "32"
        if precision != options.precision:
            print("note: This device has no instructions for bfloat16, so float32 is faster and is used.")
        height = model.height
        assert height
        rules = {key: vars(options)[key] for key in ("edge_angle", "nadir", "voxel") if vars(options)[key] is not None}
        rules |= {"keep": read_mask(options.mask, height)} if options.mask else {}
        cloud = CloudFilter(**rules) if rules or options.ply else None
        origin = f"{options.ckpt_path.name}, height {height}, flip {options.flip}, yaws {options.yaws}"
        outputs = Outputs(origin, options.png_scale, options.exr, options.full_size, cloud)
        basis = Basis(
            weights={"checkpoint": file_sha256(options.ckpt_path)},
            settings={"flip": options.flip, "yaws": options.yaws, "precision": precision},
            code=fingerprints([f"{type(model.network).__module__}.{type(model.network).__name__}"]),
        )
        tasks = plan(options.paths, options.out, outputs.suffixes(), basis, ignored=options.mask)
        on_cpu = device.type == "cpu"
        batch_size = options.batch_size or (min(max(256 // height, 1) ** 2, 8) if on_cpu else _GPU_BATCH)
        done, past_png_range, faults = predict_all(tasks, model, averaging, outputs, batch_size)

        for task in done:
            if task.renamed:
                print(f"{task.photo} -> {task.name}.* (its usual name is taken)")
        if done:
            size = "each photo's size" if options.full_size else f"{height}×{2 * height}"
            print(f"Wrote depth for {len(done)} of {len(tasks)} photos in {options.out}, at {size}.")
            print(f"NPY: metres along the ray. PNG: value × {options.png_scale:g} m.")
            print(f"Preview: {done[0].file('.preview.jpg')}")
        if outdated := [str(task.file(suffix)) for task in done for suffix in task.outdated]:
            print(
                f"OUTDATED: {len(outdated)} files are from another model or averaging, and do not match the new depth: "
                f"{some(outdated)}. Delete them, or write them anew with --ply and --exr."
            )
        if past_png_range:
            print(f"In {past_png_range} PNG files, 65535 stands for depth past their range. Raise --png_scale.")
        if done and cloud:
            print(f"PLY: metres, x right, y ahead, z up. To look at it: depth360 view {options.out}")
        if faults:
            raise InputError("\n".join([f"Photos that failed ({len(faults)}):", *faults]))
