"""The data prepare command."""

from depth360.engine.data import DataCommand
from depth360.storage import describe_size


class DataPrepare(DataCommand):
    """Build a dataset's cache ahead of time. Other commands do so on first use."""

    name = "data prepare"

    def run(self) -> None:
        for data in self.data.apart().values():
            splits = self.cache_all(data)
            data.accept(splits)
            name = "" if data is self.data else f"{data.name} "
            for split, cached in splits.items():
                skipped = f", {len(cached.faults)} skipped" if cached.faults else ""
                print(f"{name}{split}: {len(cached)} panoramas{' (PARTIAL)' if cached.partial else ''}{skipped}")
            for file in {cached.file for cached in splits.values()}:
                print(f"Cache: {file.parent} ({describe_size(file.stat().st_size)})")
