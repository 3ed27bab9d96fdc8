"""Runs the trials, and prints each figure beside its target as soon as it is known."""

import argparse
import signal
import sys

from . import churning, crowding, filling, fleet, io_loads, meters, migrating, trials, vm_pod
from . import queueing, waiting
from .contenders import NAMESPACES, Baseline, Davit, Floor
from .meters import percentile

LEASE_SECONDS = 15
RETRY_SECONDS = 2
SPARE_MIB = 5000  # A burst of 10,000 VMs takes the API server and etcd less than this.
TINY = 100  # Up to this size, a run only shows that the benchmark works.


def row(measure, value, unit, target=None, against=None, name="", at_least=False):
    """Prints a row of the table. With `against`, the target applies to value / against."""
    judged = value / against if against else value
    reference = f"{against:.3g}{unit} ({name})" if against else ""
    outcome = ""
    if target is not None:
        met = judged >= target if at_least else judged <= target
        outcome = f"{'≥' if at_least else '≤'} {target:.3g}: {'met' if met else '**missed**'}"
    ratio = f"{judged:.2f}" if against else ""
    print(f"| {measure} | {value:.3g}{unit} | {reference} | {ratio} | {outcome} |", flush=True)


def rate(burst):
    return burst.count / burst.seconds


def compare_bursts(ours, theirs, rss_target=None):
    size = f"{ours.count:,} VMs"
    row(f"CPU for {size}", ours.cpu, " s", 0.25, theirs.cpu, "baseline")
    row(f"RSS at {size}", ours.rss, " MiB", rss_target, theirs.rss, "baseline")
    row(f"Burst of {size}", rate(ours), "/s", 1, rate(theirs), "baseline", at_least=True)
    server = [1000 * each.server_cpu / each.count for each in (ours, theirs)]
    row(f"The API server's CPU for each of {size}", server[0], " ms", None, server[1], "baseline")
    writes = [each.writes / each.count for each in (ours, theirs)]
    row(f"Writes for each of {size}", writes[0], "", None, writes[1], "baseline")


def compare_cpu_each(where, large, small):
    each = [1000 * burst.cpu / burst.count for burst in (large, small)]
    name = f"at {small.count:,}"
    row(f"CPU for each VM at {large.count:,}, {where}", each[0], " ms", 1.2, each[1], name)


def longest_turn(where, davit):
    seconds = davit.metric_sum("davit_longest_loop_turn_cpu_seconds")
    row(f"Longest turn of the loop, {where}", seconds, " s", 0.05, RETRY_SECONDS, "retry period")


def lone_burst(kind, count):
    with kind.running() as contender:
        return trials.burst(contender, range(count))


def small_bursts(small, _):
    """Compares medians, since single bursts differ by a third."""
    with Davit.running() as davit:
        first = trials.burst(davit, range(small))
        noticed = first.cpu + trials.cpu_for_notices(davit, small)
    rounds = [[first, lone_burst(Baseline, small)]]
    for _ in range(2 if small > TINY else 0):
        rounds.append([lone_burst(kind, small) for kind in (Davit, Baseline)])

    ours, theirs = [trials.median(each) for each in zip(*rounds)]
    compare_bursts(ours, theirs)
    row("CPU once every VM has its slow-start notice", noticed, " s", None, theirs.cpu, "baseline")
    floor = lone_burst(Floor, small)
    row(f"Burst of {small:,} VMs", rate(ours), "/s", None, rate(floor), "floor")


def bursts(_, large):
    theirs = lone_burst(Baseline, large)
    with Davit.running() as davit:
        ours = trials.burst(davit, range(large))
        compare_bursts(ours, theirs, 0.08)
        recoveries(davit, ours.rss)


def scale(_, large):
    """Goes on in bursts to ten times the large size, or until the machine's memory runs short."""
    with Davit.running() as davit:
        first = total = trials.burst(davit, range(large))
        while total.count < 10 * large and meters.available_mib() > SPARE_MIB:
            total = total.then(trials.burst(davit, range(total.count, total.count + large)))
            print(f"{total.count:,} VMs have pods, for {total.cpu:.1f} s of CPU", file=sys.stderr)
        compare_cpu_each("in 100 namespaces", total, first)
        row(f"RSS at {total.count:,} VMs", total.rss, " MiB")
        longest_turn(f"up to {total.count:,} VMs", davit)
        peak = trials.peak_during_relist(davit)
        row(f"Peak RSS in a relist of {total.count:,} VMs", peak, " MiB", 1.5, total.rss, "at rest")
        longest_turn("with that relist", davit)


def recoveries(davit, rss):
    row("Peak RSS in a relist", trials.peak_during_relist(davit), " MiB", 1.5, rss, "at rest")
    longest_turn("in the burst and the relist", davit)
    listing = trials.time_to_list()
    seconds = trials.restart(davit)
    row("Restart until a new VM has its pod", seconds, " s", 1.5, listing, "listing all")
    row("Failover after SIGTERM", trials.failover(davit, signal.SIGTERM), " s", 1)
    row("Failover after SIGKILL", trials.failover(davit, signal.SIGKILL), " s", LEASE_SECONDS + 1)


def one_namespace(small, large):
    with Davit.running() as davit:
        first = trials.burst(davit, range(small), NAMESPACES[:1])
        total = first.then(trials.burst(davit, range(small, large), NAMESPACES[:1]))
    compare_cpu_each("in one namespace", total, first)


def steady(small, _):
    count = small // 2
    with Floor.running() as floor:
        floors = trials.latencies(floor, count)
    with Davit.running() as davit:
        writes, events, reads = trials.requests_for_a_start(davit)
        ours = trials.latencies(davit, count)

    for name, share, target in [("p50", 0.5, 1.3), ("p99", 0.99, 2)]:
        pair = [1000 * percentile(each, share) for each in (ours, floors)]
        row(f"Creation to ungated pod at 10/s, {name}", pair[0], " ms", target, pair[1], "floor")
    row("Writes from creation to `Running`, but for Events", writes - events, "", 5)
    row("Events", events, "", 1)
    row("Reads", reads, "", 0)


def admission(small, _):
    plain = lone_burst(Davit, small)
    with Davit.running(True) as davit:
        idle_cpu, idle_reviews = trials.reviews(davit, lambda: trials.dry_runs(davit, small))
        cpu, reviews = trials.reviews(davit, lambda: trials.burst(davit, range(small)))
    row("CPU for each admission review", 1000 * idle_cpu / idle_reviews, " ms", 1)
    row("The same during a burst", 1000 * (cpu - plain.cpu) / reviews, " ms", 1)


def large_cluster(small, _):
    with Davit.running() as davit:
        rss, reconciles = fleet.measure(davit, small)
    counts = [small * each for each in (1, fleet.CLAIMS_PER_NODE, fleet.PODS_PER_NODE)]
    row("RSS with {:,} nodes, {:,} claims and {:,} other pods".format(*counts), rss, " MiB", 64)
    row("Reconciles for a heartbeat from each node", reconciles, "", 0)


def crowded_queue(small, _):
    nodes, waiting, costly = small // 2, small * 7 // 10, max(small // 50, 1)
    with Davit.running() as davit:
        crowding.add_nodes(davit, nodes)
        crowding.add_claims(davit, crowding.oversized_orders(waiting))
        edit = crowding.cpu_for(davit.process, lambda: crowding.edit_class(davit, "1h"))
        claims = [crowding.costly_claim(f"costly{number}") for number in range(costly)]
        arrival = crowding.cpu_for(davit.process, lambda: crowding.add_claims(davit, claims))
        label = crowding.cpu_for(davit.process, lambda: crowding.label_node(davit, "a"))
        longest_turn("with a crowded queue", davit)
    row(f"CPU to edit a class with {nodes} nodes and {waiting} waiting claims", edit, " s")
    row(f"CPU to take in {costly} claims of 3,000 node terms each", arrival, " s")
    row("CPU to label one node after that", label, " s")


def long_queue(small, large):
    with Davit.running() as davit:
        tenth = queueing.measure(davit, small)
    with Davit.running() as davit:
        ours = queueing.measure(davit, large)
        longest_turn(f"with {large:,} waiting claims", davit)
        queueing.relist(davit)
        longest_turn("with those claims and a relist", davit)
        queueing.restart(davit)
        longest_turn("with those claims and a new leader", davit)

    size = f"{large:,} waiting on {large // queueing.CLAIMS_PER_NODE:,} nodes"
    each = [1000 * costs.for_each_claim() for costs in (ours, tenth)]
    row(f"CPU for each claim with {size}", each[0], " ms", 1.3, each[1], "small run")
    each = [costs.events / costs.claims for costs in (ours, tenth)]
    row("Events for each of those claims", each[0], "", None, each[1], "small run")
    each = [1000 * costs.for_each_move() for costs in (ours, tenth)]
    row("CPU for each job whose GPUs go to that queue", each[0], " ms", None, each[1], "small run")


def launcher(small, _):
    rounds = max(small // 50, 1)
    seconds, memory = vm_pod.measure(rounds, "32M")
    row("Anonymous memory beside QEMU", memory, " MiB", 5)
    row("Launcher start to QEMU start", 1000 * seconds, " ms", 100)
    row("The same with a 5 GiB container disk", 1000 * vm_pod.measure(rounds, "5G")[0], " ms", 100)


def overhead(small, _):
    for vcpus in (1, 8) if small > TINY else (1,):
        row(
            f"QEMU beside a 1 GiB guest's RAM, vCPUs: {vcpus}",
            vm_pod.qemu_overhead(vcpus),
            " MiB",
        )


def migration(small, _):
    rounds, ballast_mib = (5, 512) if small > TINY else (1, 64)
    ours, bare = migrating.measure(rounds, ballast_mib)
    name = f"Migration with {ballast_mib} MiB of data"
    row(f"{name}: total time", ours.seconds, " s", 1.5, bare.seconds, "bare QEMUs")
    row(f"{name}: downtime", 1000 * ours.downtime, " ms", None, 1000 * bare.downtime, "bare QEMUs")
    row("Downtime beyond theirs", 1000 * (ours.downtime - bare.downtime), " ms", 200)


def fill(small, _):
    rounds, size_mib = (3, 1024) if small > TINY else (1, 16)
    for kind, (ours, curl, download_seconds) in filling.measure(rounds, size_mib).items():
        name = f"Filling {size_mib:,} MiB from a URL, {kind}"
        peer = "curl" if kind == "raw" else "curl and zstd"
        row(name, ours.seconds, " s", 1.2, curl.seconds, f"{peer}, then sync")
        row("The same", ours.seconds, " s", None, curl.seconds_before_sync, f"{peer}, no sync")
        row("Its CPU time", ours.cpu, " s", None, curl.cpu, f"{peer}, then sync")
        row("The download alone, thrown away", download_seconds, " s")


def guest_io(small, kvm):
    several = io_loads.several_vcpus()
    rounds, sizes = (6, (1, several)) if small > TINY else (1, (several,))
    loads = io_loads.LOADS if small > TINY else (io_loads.LOADS[0], io_loads.LOADS[-1])
    peer = "KubeVirt's options"
    for vcpus in sizes:
        for load, *pair in io_loads.measure(loads, vcpus, rounds, kvm):
            units = load.units
            rates = [each.rate / units.requests for each in pair]
            cpus = [each.cpu / units.seconds for each in pair]
            rests = [each.device_cpu / units.seconds for each in pair]
            name = f"{load.name}, {'KVM' if kvm else 'emulated'} vCPUs: {vcpus}"
            row(name, rates[0], units.rate, 1, rates[1], peer, at_least=True)
            row(f"CPU for each {units.request}", cpus[0], units.time, 1, cpus[1], peer)
            row("The same without the vCPUs' threads", rests[0], units.time, None, rests[1], peer)


def waits(small, _):
    sizes = (9, 3, 512) if small > TINY else (1, 1, 8)
    (plain, *starts), (take_over, lease), (ours, *theirs) = waiting.measure(*sizes)
    for disk, start in zip(("a container disk", "a PVC"), starts):
        row(f"Apply to first instruction, on {disk}", start.until_guest, " s", 1.5, plain, "pod")
        row("From there to `Running`", start.until_running, " s", 0.5, plain, "pod")
    row("Take-over after the leader's container is killed", take_over, " s", 0.2, lease, "Lease")
    for way, seconds, usual, by_spdy in zip(("to", "from"), ours, *theirs):
        row(f"`cp` of {sizes[-1]} MiB {way} a guest", seconds, " s", 1.5, usual, "kubectl cp")
        row("The same", seconds, " s", None, by_spdy, "kubectl cp by SPDY")


def soak(small, _):
    """The soak lasts 30 minutes at the full size."""
    with Davit.running() as davit:
        steps, first, last = churning.measure(davit, small * 1.8)
    row(f"RSS after {steps:,} steps of churn", last.rss, " MiB", 1.05, first.rss, "a third in")
    row("Open descriptors", last.files, "", 1.25, first.files, "a third in")


def main():
    with_vms = (small_bursts, bursts, one_namespace, steady, admission)
    with_claims = (large_cluster, crowded_queue, long_queue)
    on_nodes = (migration, waits)
    # These mount the images' QEMU in a namespace of their own, so they follow those with a cluster.
    without_cluster = (launcher, overhead, fill, guest_io)
    parts = (*with_vms, *with_claims, *on_nodes, scale, *without_cluster, soak)
    names = [part.__name__ for part in parts]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument(
        "--small", type=int, default=1000, help="VMs; and nodes, in the large cluster"
    )
    parser.add_argument("--large", type=int, default=10000, help="VMs")
    parser.add_argument("--only", nargs="+", choices=names, default=names[:-1])
    parser.add_argument("--kvm", action="store_true", help="guest_io uses KVM and vhost-net")
    options = parser.parse_args()
    if options.kvm and (missing := io_loads.missing_kvm_device()):
        parser.error(f"--kvm needs {missing}; load the kernel modules kvm and vhost_net")

    print("| Measure | Davit | Against | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    for part in parts:
        if part.__name__ in options.only:
            part(options.small, options.kvm if part is guest_io else options.large)


if __name__ == "__main__":
    main()
