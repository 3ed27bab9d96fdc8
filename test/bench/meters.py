"""What a process uses, and how long things take."""

import re
import time
from pathlib import Path


def cpu_seconds(process):
    return cpu_seconds_of_pid(process.process.pid)


def cpu_seconds_of_pid(pid):
    """The CPU time of all threads. The clock's id is what clock_getcpuclockid(3) would return."""
    return time.clock_gettime(~pid << 3 | 2)


def memory_mib(pid, field="VmRSS"):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def available_mib():
    return int(re.search(r"MemAvailable:\s+(\d+)", Path("/proc/meminfo").read_text())[1]) / 1024


def rss_mib(process):
    return memory_mib(process.process.pid)


def forget_peak(process):
    Path(f"/proc/{process.process.pid}/clear_refs").write_text("5")


def peak_mib(process):
    return memory_mib(process.process.pid, "VmHWM")


def seconds_for(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def percentile(values, share):
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


def wait_until_idle(process):
    """Waits until the process has used under 5% of a CPU for a second. Slow-start notices, which
    trickle out long after a burst, take less than that."""
    before = -1
    while cpu_seconds(process) - before > 0.05:
        before = cpu_seconds(process)
        time.sleep(1)
