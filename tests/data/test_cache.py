import multiprocessing
import os
import resource
import shutil
import signal

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from torch.utils.data import DataLoader

from depth360.data import cache
from depth360.data.augment import Augmentation
from depth360.data.dataset import EpochSampler, PanoramaDataset
from depth360.data.source import Panorama, Source
from depth360.data.workers import worker_options
from depth360.datamodules import FolderDataModule
from depth360.errors import InputError
from tests.support import miniature as mini

COUNT = 100


class Numbered(Source):
    """Notes every read in a file, and can kill its process at one."""

    key, ids = "numbered", tuple(map(str, range(COUNT)))

    def __init__(self, folder, fatal=None):
        self.notes, self.fatal = folder / "reads", fatal

    def stamp(self, index):
        return str(index)

    def read(self, index, height):
        if index == self.fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        with self.notes.open("a") as notes:
            notes.write(f"{index}\n")
        return Panorama(*mini.content(index), str(index))

    def reads(self):
        return len(self.notes.read_text().split())


def build(source, folder, size_limit=None):
    cache.available_cpus = lambda: 1
    if size_limit:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))
    try:
        cache.SplitCache(source, mini.HEIGHT, folder).open()
    except InputError as error:
        os._exit(3 if "Free some space" in str(error) else 4)


def in_processes(*jobs):
    processes = [multiprocessing.get_context("fork").Process(target=build, args=job) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join(60)
    return [process.exitcode for process in processes]


def assert_whole(source, folder):
    cached = cache.SplitCache(source, mini.HEIGHT, folder).open()
    assert_array_equal([cached[k][1] for k in range(COUNT)], [mini.content(k)[1] for k in range(COUNT)])
    assert cached.file.stat().st_size == COUNT * 7 * 2 * mini.HEIGHT**2
    return cached


def test_a_killed_build_is_taken_up_where_it_stopped(tmp_path):
    assert in_processes((Numbered(tmp_path, fatal=75), tmp_path)) == [-signal.SIGKILL]
    assert_whole(source := Numbered(tmp_path), tmp_path)
    assert source.reads() == 75 + COUNT - 64


def test_two_jobs_read_each_sample_once(tmp_path):
    source = Numbered(tmp_path)
    assert in_processes((source, tmp_path), (source, tmp_path)) == [0, 0]
    assert_whole(source, tmp_path)
    assert source.reads() == COUNT


def test_a_failed_write_is_reported_and_loses_nothing(tmp_path):
    assert in_processes((Numbered(tmp_path), tmp_path, 200_000)) == [3]
    assert_whole(source := Numbered(tmp_path), tmp_path)
    assert source.reads() <= COUNT + 32  # at most the group that was being written


@pytest.mark.parametrize("name", ["slots.bin", "log.jsonl"])
def test_a_truncated_cache_mends_itself(tmp_path, name):
    file = assert_whole(Numbered(tmp_path), tmp_path).file.with_name(name)
    os.truncate(file, file.stat().st_size // 2 + 1)
    assert_whole(Numbered(tmp_path), tmp_path)


def test_a_changed_file_is_noticed_and_a_running_job_is_not_disturbed(tmp_path):
    root = mini.folder(tmp_path / "data")
    before = sorted(root.rglob("*"))
    running = FolderDataModule(root=root, height=mini.HEIGHT).cache("test")
    size, file = running.file.stat().st_size, root / "test/depth/test1.npy"
    times = file.stat().st_atime_ns, file.stat().st_mtime_ns
    mini.write(file, mini.content("new")[1])
    os.utime(file, ns=times)  # the same size and date as before
    shutil.copytree(shutil.copytree(root, tmp_path / "copy"), root, dirs_exist_ok=True)
    fresh = FolderDataModule(root=root, height=mini.HEIGHT).cache("test")
    assert_array_equal(fresh[1][1], mini.content("new")[1])
    assert_array_equal(running[1][1], mini.content("test1")[1])
    assert fresh.file.stat().st_size == size * 4 // 3
    assert sorted(root.rglob("*")) == before


def test_augmentation_moves_colour_and_depth_together_and_recolours_only_colour():
    depth = np.tile(np.arange(64, dtype=np.float32), (32, 1))
    rgb = np.dstack([3 * depth, depth, 2 * depth]).astype(np.uint8)
    starts = {"any": set(), "quarter": set(), "none": set()}
    for seed in range(60):
        for yaw, seen in starts.items():
            moved_rgb, moved = Augmentation(yaw, color=0)(rgb, depth, np.random.default_rng(seed))
            assert_array_equal(moved_rgb[..., 1], moved)
            seen.add(moved[0, 0])
        recoloured, kept = Augmentation("none", flip=False)(rgb, depth, np.random.default_rng(seed))
        assert_array_equal(kept, depth)
        assert not np.array_equal(recoloured, rgb)
    assert (starts["none"], starts["quarter"]) == ({0, 63}, {0, 15, 16, 31, 32, 47, 48, 63})
    assert len(starts["any"]) > 30


def test_augmentation_differs_across_workers_ranks_and_epochs_but_repeats_from_a_seed(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(16, 32, 3), dtype=np.uint8)
    for k in range(8):  # one panorama eight times, so that any difference is augmentation
        mini.write(tmp_path / f"test/rgb/{k}.png", noise)
        mini.write(tmp_path / f"test/depth/{k}.npy", mini.content(0)[1])
    cached = FolderDataModule(root=tmp_path, height=16).cache("test")

    def draws(workers, seed=0):
        dataset, pictures = PanoramaDataset(cached, Augmentation(), seed), []
        for rank, epoch in np.ndindex(2, 2):
            sampler = EpochSampler(dataset, 2, rank)
            sampler.set_epoch(epoch)
            pictures += [batch["rgb"] for batch in DataLoader(dataset, sampler=sampler, **worker_options(workers))]
        return torch.cat(pictures)

    assert len(torch.cat([draws(2), draws(0, seed=1)]).unique(dim=0)) == 32
    assert torch.equal(draws(2), draws(0))
