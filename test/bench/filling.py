"""A volume is filled from a URL by the launcher, and a file beside it by curl and zstd."""

import json
import os
import random
import resource
import statistics
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from rig import sysroot
from rig.system import run
from support.disks import partition_table
from support.launcher import Launchers
from support.machine import Machine
from support.web import QuietHandler, serving

from .meters import seconds_for

MIB = 1024 * 1024
BLOCK = 4096
LONGEST_EXTENT = 2 * MIB
FILLED = "the volume has been filled"
CURL = 'curl --silent --show-error --fail --noproxy "*" "$1"'
PIPELINES = {
    "raw": f'{CURL} --output "$2"',
    "zstd": f'{CURL} | zstd --quiet --decompress -o "$2"',
}


class Fill(NamedTuple):
    seconds: float
    cpu: float
    seconds_before_sync: float = 0  # Only for curl.


class Comparison(NamedTuple):
    davit: Fill
    curl: Fill
    download_seconds: float  # With the data thrown away, which shows the server's own limit.


class SendfileHandler(QuietHandler):
    def copyfile(self, source, _output):
        self.connection.sendfile(source)


def write_image(path, size):
    """Random bytes, parts of a real program and zeros each make up a third of the image."""
    chance = random.Random(0)
    program = (sysroot.shipped() / "usr/bin/qemu-system-x86_64").read_bytes()

    def part_of_program(length):
        start = chance.randrange(len(program) - length)
        return program[start:start + length]

    with path.open("wb") as image:
        image.write(partition_table(size).ljust(BLOCK, b"\0"))
        while image.tell() < size:
            for make_extent in (chance.randbytes, part_of_program, bytes):
                image.write(make_extent(chance.randrange(BLOCK, LONGEST_EXTENT, BLOCK)))
        image.truncate(size)


def cpu_with_ended_children(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(int(ticks) for ticks in fields[11:15]) / os.sysconf("SC_CLK_TCK")


def cpu_of_own_ended_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def logged_at(launcher, message):
    line = next(line for line in launcher.log().splitlines() if message in line)
    return datetime.fromisoformat(json.loads(line)["ts"]).timestamp()


def fill_with_davit(launchers, url, size):
    """The launcher logs FILLED once disk.img and its folder are synced."""
    disk = {"name": "root", "source": "volumeFile", "size": size, "populate": {"url": url}}
    began = time.time()
    launcher = launchers.start(disks=[disk], graceSeconds=0)
    try:
        launcher.wait_for_text(FILLED)
        cpu = cpu_with_ended_children(launcher.process.pid)
        return Fill(logged_at(launcher, FILLED) - began, cpu)
    finally:
        launchers.stop_all()


def time_pipeline(pipeline, url, path):
    return seconds_for(lambda: run("bash", "-o", "pipefail", "-c", pipeline, "-", url, path))


def fill_with_curl(pipeline, url, path):
    cpu_before = cpu_of_own_ended_children()
    writing = time_pipeline(pipeline, url, path)
    syncing = seconds_for(lambda: run("sync", path, path.parent))
    return Fill(writing + syncing, cpu_of_own_ended_children() - cpu_before, writing)


def remove(path):
    """The sync keeps the freeing of the file's blocks out of the next turn."""
    path.unlink()
    run("sync", "--file-system", path.parent)


def median(fills):
    return Fill(*(statistics.median(values) for values in zip(*fills)))


def compare(machine, image, url, pipeline, rounds):
    launchers = Launchers(machine)
    disk = machine.at("/mnt/disk-0/disk.img")
    ours, theirs, downloads = [], [], []

    for turn in range(rounds):
        ours.append(fill_with_davit(launchers, url, image.stat().st_size))
        if turn == 0:
            run("cmp", image, disk)
        remove(disk)
        theirs.append(fill_with_curl(pipeline, url, disk))
        remove(disk)
        downloads.append(time_pipeline(PIPELINES["raw"], url, os.devnull))
    return Comparison(median(ours), median(theirs), statistics.median(downloads))


def measure(rounds, size_mib):
    """Returns a Comparison of medians for each format."""
    sysroot.use_shipped_qemu()
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        machine = Machine(Path(name))
        image = machine.at("/published/raw")
        write_image(image, size_mib * MIB)
        run("zstd", "--quiet", "--threads=0", image, "-o", image.with_name("zstd"))
        run("sync", "--file-system", image)

        with serving(image.parent, handler=SendfileHandler) as server:
            return {
                kind: compare(machine, image, f"{server}/{kind}", pipeline, rounds)
                for kind, pipeline in PIPELINES.items()
            }
