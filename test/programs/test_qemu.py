"""The launcher's QMP client and its descriptions of devices, against a real QEMU."""

import json
from contextlib import contextmanager

from rig.system import run
from support.launcher import Launchers, without_supervisor
from support.machine import Machine
from support.process import Process
from support.qmp import Monitor, command

MIB = 1024 * 1024
QMP_COMMANDS = {"-blockdev": "blockdev-add", "-netdev": "netdev_add", "-device": "device_add"}


def test_replies_errors_and_events_arrive(launchers, machine):
    launchers.boot()
    messages = Monitor(machine).send(
        command("stop"), command("device_del", {"id": "absent"}), command("query-name")
    )
    assert messages == [
        {"event": "STOP"},
        {"return": {}},
        {"class": "DeviceNotFound", "error": "Device 'absent' not found"},
        {"return": {"name": "a,b"}},
    ]


def test_each_descriptor_reaches_qemu_with_its_own_command(launchers, machine, folder):
    launchers.boot()
    commands = []
    for number in (1, 2, 3):
        run("truncate", f"--size={number}M", folder / f"file{number}")
        commands.append(command("add-fd", {"fdset-id": number}, file=folder / f"file{number}"))
    for number in (1, 2, 3):
        node = {"driver": "file", "node-name": f"n{number}", "filename": f"/dev/fdset/{number}"}
        commands.append(command("blockdev-add", {**node, "read-only": True}))

    nodes = Monitor(machine).run(*commands, command("query-named-block-nodes"))
    sizes = {node["node-name"]: node["image"]["virtual-size"] for node in nodes}
    assert sizes == {"n1": MIB, "n2": 2 * MIB, "n3": 3 * MIB}


def test_special_characters_in_a_plan_or_a_path_are_only_text(folder):
    machine = Machine(folder / 'a,b="c" d')
    launchers = Launchers(machine)
    disk = {"name": "d", "source": "empty", "size": MIB, "serial": 'a,bootindex=1 "\\%s'}
    try:
        launchers.boot(disks=[disk], firmware="UEFI")
        disks = Monitor(machine).run(command("query-block"))
        [disk_path] = [item["qdev"] for item in disks if item["qdev"].endswith("virtio-backend")]
        serial = Monitor(machine).run(command("qom-get", {"path": disk_path, "property": "serial"}))
    finally:
        launchers.stop_all()
    assert serial == disk["serial"]


def split_off_hotplug(arguments):
    """Returns a command line without the backends and the devices on other buses than the root
    bus, and the QMP commands that add those."""
    remaining, commands = [], []
    for argument in arguments:
        flag = remaining[-1] if remaining else None
        props = json.loads(argument) if flag in QMP_COMMANDS else None
        if props is None or (flag == "-device" and props.get("bus", "pcie.0") == "pcie.0"):
            remaining.append(argument)
        else:
            remaining.pop()
            commands.append(command(QMP_COMMANDS[flag], props))
    return remaining, commands


@contextmanager
def paused_qemu(machine, arguments):
    """The launcher turns hotplug off for its root ports. Here it is on."""
    arguments = [argument.replace('"hotplug":false', '"hotplug":true') for argument in arguments]
    qemu = Process(machine.root, "qemu", arguments)
    try:
        yield Monitor(machine)
    finally:
        qemu.kill()


def test_device_add_takes_the_descriptions_from_the_command_line(launchers, machine):
    user = {"link": "eth0", "binding": "user"}
    dry_run = launchers.start(
        "--dry-run",
        os="Windows",
        disks=[
            {"name": "a", "source": "empty", "bootOrder": 1, "serial": "a,b"},
            {"name": "b", "source": "volumeFile", "readOnly": True},
        ],
        interfaces=[{**user, "name": "a"}, {**user, "name": "b", "model": "e1000e"}],
        gpus=[{"name": "g", "resource": "a.com/b", "emulated": True}],
    )
    assert dry_run.wait() == 0, dry_run.log()
    for path in ("/var/lib/davit/disk-0", "/mnt/disk-1/disk.img"):
        run("truncate", "--size=1M", machine.at(path))

    arguments = without_supervisor(dry_run.output().splitlines())
    with paused_qemu(machine, arguments) as monitor:
        at_boot = monitor.device_tree()

    bare_machine, commands = split_off_hotplug(arguments)
    with paused_qemu(machine, bare_machine) as monitor:
        before = monitor.device_tree()
        monitor.run(*commands)
        after = monitor.device_tree()

    for driver in ("virtio-blk-pci", "virtio-net-pci", "e1000e", "bochs-display", "usb-tablet"):
        assert driver not in before and driver in after
    assert after == at_boot
