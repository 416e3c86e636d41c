"""The data cache command."""

from pathlib import Path

from depth360.commands.options import OptionParser
from depth360.data.cache_folders import clear, default_cache_dir, find_caches
from depth360.errors import InputError
from depth360.storage import describe_size
from depth360.terminal import print_table


class DataCache:
    """List the dataset caches, or clear some. A cleared cache is built again when it is next needed."""

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser("data cache", self.__doc__)
        add = parser.add_argument
        add("--clear", nargs="+", default=[], metavar="NAME", help="Names of caches or of datasets, or all.")
        add("--cache_dir", type=Path, default=default_cache_dir(), help="Where to look (default: %(default)s).")
        self.options = parser.parse_args(arguments)

    def run(self) -> None:
        folder = self.options.cache_dir.expanduser()
        names = set(self.options.clear)
        caches = list(find_caches(folder))
        if unknown := names - {"all", *(name for cache in caches for name in (cache.path.name, cache.dataset))}:
            raise InputError(f"{folder} has no cache called {min(unknown)}. `depth360 data cache` lists them.")
        chosen = [cache for cache in caches if names & {"all", cache.path.name, cache.dataset}]
        for cache in chosen:
            if not cache.in_use:
                clear(cache)
                caches.remove(cache)
                print(f"Cleared {cache.path.name} ({describe_size(cache.size)}).")
        rows = [
            [
                cache.path.name,
                cache.dataset,
                cache.height,
                describe_size(cache.size),
                "in use" if cache.in_use else f"{cache.last_used:%Y-%m-%d %H:%M}",
                cache.source,
            ]
            for cache in caches
        ]
        if rows:
            print_table(["Name", "Dataset", "Height", "Size", "Last used", "Source"], rows)
        print(f"{len(caches)} caches in {folder}: {describe_size(sum(cache.size for cache in caches))}")
        if busy := [cache.path.name for cache in chosen if cache.in_use]:
            raise InputError(f"A running job uses {', '.join(busy)}. Clear it once that job has ended.")
