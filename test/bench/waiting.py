"""What a VM's user waits for. These measurements share one rig, with Davit as it is installed."""

from rig import tools
from support.installed_rig import inside_new_rig

from . import copying, starting


def measure(start_turns, other_turns, file_mib):
    """Returns the figures of starts, of take-overs and of copies."""
    tools.unpack_package(copying.SSHD_PACKAGE)  # Nothing can be downloaded inside the rig.
    with inside_new_rig(with_debian=False):
        return (
            starting.measure_starts(start_turns),
            starting.measure_take_overs(other_turns),
            copying.measure(other_turns, file_mib),
        )
