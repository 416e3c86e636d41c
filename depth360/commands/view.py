"""The view command."""

from depth360.commands.options import OptionParser, user_path
from depth360.errors import InputError


class View:
    """Show point clouds in a browser. Only this machine can connect."""

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser("view", self.__doc__)
        parser.add_argument("paths", nargs="+", type=user_path, metavar="PATH", help="PLY files, and folders of them.")
        parser.add_argument("--port", type=int, default=8080, help="The first port to try (default: %(default)s).")
        self.options = parser.parse_args(arguments)
        if not 1 <= self.options.port <= 65535:
            parser.error("--port must be from 1 to 65535.")

    def run(self) -> None:
        from depth360.inference.viewer import serve

        given = self.options.paths
        paths = [f for p in given for f in (sorted(p.rglob("*.[pP][lL][yY]")) if p.is_dir() else [p])]
        if not paths:
            raise InputError(f"No PLY file is in {', '.join(map(str, given))}. Make one with predict --ply.")
        server = serve(list(dict.fromkeys(paths)), self.options.port)
        print(f"Open http://127.0.0.1:{server.get_port()} in a browser. Ctrl-C stops the server.", flush=True)
        server.sleep_forever()
