#include "launcher/capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* libcap would cost the launcher another library for these two calls. */
static long exchange(long call, struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3])
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};

    return syscall(call, &header, sets);
}

bool capability_is_effective(int capability)
{
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    exchange(SYS_capget, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* Without no_new_privs, root would get them back with the next program that it runs. */
void capabilities_drop_network(void)
{
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    unsigned kept = ~(unsigned)(CAP_TO_MASK(CAP_NET_ADMIN) | CAP_TO_MASK(CAP_NET_BIND_SERVICE));

    if (exchange(SYS_capget, sets) < 0)
        return;
    sets[0].effective &= kept;
    sets[0].permitted &= kept;
    sets[0].inheritable &= kept;
    exchange(SYS_capset, sets);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}
