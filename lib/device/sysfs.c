#include "device/sysfs.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

int sysfs_check_device(const char *root, const struct assigned_device *device, struct error *err)
{
    if (device->bus != DEVICE_PCI && device->bus != DEVICE_MDEV)
        return 0;

    const char *bus = device->bus == DEVICE_PCI ? "pci" : "mdev";
    CLEANUP(heap) char *path = xasprintf("%s/bus/%s/devices/%s", root, bus, device->address);
    if (access(path, F_OK) < 0)
        return error_set(err, -ENODEV, "device \"%s\": this node has no %s", device->name, path);
    if (device->bus == DEVICE_MDEV)
        return 0;

    CLEANUP(heap) char *link = xasprintf("%s/driver", path);
    char target[PATH_MAX] = "";
    if (readlink(link, target, sizeof(target) - 1) < 0)
        return error_set(err, -ENODEV, "device \"%s\": %s has no driver; bind it to vfio-pci",
                         device->name, device->address);

    /* Vendors have variants of vfio-pci, and NVIDIA's own driver serves its vGPU functions. */
    CLEANUP(heap) char *vfio_nodes = xasprintf("%s/vfio-dev", path);
    const char *driver = basename(target);
    if (!strstr(driver, "vfio") && access(vfio_nodes, F_OK) < 0)
        return error_set(err, -EBUSY, "device \"%s\": %s is bound to %s; bind it to vfio-pci",
                         device->name, device->address, driver);
    return 0;
}
