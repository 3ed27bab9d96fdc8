#include "launcher/capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Makes the system call capget or capset. libcap would add a library for just these two calls. */
static long capability_call(long call, struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3])
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};

    return syscall(call, &header, sets);
}

bool capability_is_effective(int capability)
{
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    capability_call(SYS_capget, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* Without no_new_privs, root would regain the capabilities with the next program that it runs. */
void capabilities_drop_network(void)
{
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    unsigned kept = ~(unsigned)(CAP_TO_MASK(CAP_NET_ADMIN) | CAP_TO_MASK(CAP_NET_BIND_SERVICE));

    if (capability_call(SYS_capget, sets) < 0)
        return;
    sets[0].effective &= kept;
    sets[0].permitted &= kept;
    sets[0].inheritable &= kept;
    capability_call(SYS_capset, sets);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}
