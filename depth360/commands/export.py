"""The export command."""

from depth360.commands.options import OptionParser, trusted_classes, user_path


class Export:
    """Write a checkpoint's network as one ONNX file, and check it against the checkpoint in onnxruntime."""

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser("export", self.__doc__)
        parser.add_argument("--out", type=user_path, required=True, metavar="FILE.onnx", help="The file to write.")
        parser.add_checkpoint_options()
        self.options = parser.parse_args(arguments)
        if self.options.out.suffix.lower() != ".onnx":
            parser.error(f"--out is {self.options.out}; give a file name that ends in .onnx.")

    def run(self) -> None:
        from depth360.inference.export import export
        from depth360.inference.loading import load_network

        network, height = load_network(self.options.ckpt_path, trusted_classes(self.options))
        mean, largest = export(network, height, self.options.out)
        size = f"{height}×{2 * height}"
        print(f"Wrote {self.options.out}: rgb, B×3×{size} in [0, 1] -> depth, B×1×{size} in metres along the ray.")
        print(f"On generated rooms it is within {1000 * mean:.2g} mm on average, {1000 * largest:.2g} mm at most.")
