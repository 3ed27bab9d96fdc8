#include "guest/storage.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "guest/cloud_init.h"
#include "guest/disk_image.h"
#include "guest/handoff.h"
#include "guest/tool.h"

/* Copied, because QEMU takes these only by name. */
static int set_up_kernel(struct machine *machine, struct error *err)
{
    int files[HANDOFF_MAX_FILES];

    if (handoff_receive(KERNEL_SOCKET_PATH, files, err) < 0)
        return error_code(err);

    CLEANUP(fd) int kernel = files[0];
    CLEANUP(fd) int initrd = files[1];
    machine->has_initrd = initrd >= 0;
    if (file_copy_from(kernel, KERNEL_PATH, err) < 0)
        return error_code(err);
    return machine->has_initrd ? file_copy_from(initrd, INITRD_PATH, err) : 0;
}

static int create_overlay(size_t index, int64_t size, struct error *err)
{
    CLEANUP(heap) char *path = xasprintf(OVERLAY_PATH_FORMAT, index);
    CLEANUP(heap) char *bytes = xasprintf("%" PRId64, size);
    const char *const argv[] = {"qemu-img", "create", "-f", "qcow2", path, bytes, NULL};

    return tool_run(argv, err);
}

static int set_up_image(struct machine *machine, size_t index, struct error *err)
{
    CLEANUP(heap) char *socket_path = xasprintf(DISK_SOCKET_FORMAT, index);
    uint8_t header[DISK_IMAGE_HEADER_BYTES] = {0};
    int files[HANDOFF_MAX_FILES];
    struct disk_image image;
    struct stat status;

    if (handoff_receive(socket_path, files, err) < 0)
        return error_code(err);
    machine->files[QEMU_FIRST_DISK_FD + index] = files[0];

    if (fstat(files[0], &status) < 0 || pread(files[0], header, sizeof(header), 0) < 0)
        return error_from_errno(err, "cannot read the image");
    if (disk_image_identify(header, status.st_size, &image, err) < 0)
        return error_code(err);

    machine->disk_is_qcow2[index] = image.is_qcow2;
    return machine->plan->disks[index].read_only ? 0 : create_overlay(index, image.size, err);
}

int storage_set_up(struct machine *machine, struct error *err)
{
    const struct plan *plan = machine->plan;

    if (plan->kernel && set_up_kernel(machine, err) < 0)
        return error_under(err, "kernel");

    for (size_t i = 0; i < plan->disk_count; i++) {
        const struct plan_disk *disk = &plan->disks[i];
        int r = disk->cloud_init
                    ? cloud_init_write_iso(plan, disk->cloud_init, CLOUD_INIT_PATH, err)
                    : set_up_image(machine, i, err);
        if (r < 0)
            return error_under(err, "disk \"%s\"", disk->name);
    }
    return 0;
}
