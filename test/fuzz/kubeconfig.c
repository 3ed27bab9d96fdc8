/* A kubeconfig. The files and programs that it names are not opened. */
#include "kube/kubeconfig.h"

#include <sys/mman.h>

#include "base/file.h"
#include "fuzz.h"

void fuzz_one(const char *text, size_t len)
{
    CLEANUP(fd) int file = memfd_create("kubeconfig", 0);
    CLEANUP(string_list) struct string_list paths = {0};
    CLEANUP(kube_config) struct kube_config config = {0};
    struct error err;

    fd_write_all(file, text, len);
    string_list_adopt(&paths, xasprintf("/proc/self/fd/%d", file));
    if (kubeconfig_load(&paths, &config, &err) == 0)
        REQUIRE(config.server);
}
