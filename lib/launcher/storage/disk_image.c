#include "launcher/storage/disk_image.h"

#include <endian.h>
#include <string.h>

/* From QEMU's docs/interop/qcow2.txt. */
#define QCOW2_MAGIC "QFI\xfb"
enum {
    QCOW2_VERSION_BYTE = 7,
    QCOW2_BACKING_FILE_OFFSET = 8,
    QCOW2_SIZE_OFFSET = 24,
    QCOW2_INCOMPATIBLE_FEATURES_OFFSET = 72,
    QCOW2_EXTERNAL_DATA_FILE = 1 << 2,
};

/* Files in these formats would be taken for raw images, and then not boot. */
static const struct {
    const char *magic;
    const char *name;
} foreign_formats[] = {
    {"KDMV", "VMDK"},      {"vhdxfile", "VHDX"},     {"conectix", "VHD"},
    {"<<< Oracle", "VDI"}, {"\x1f\x8b\x08", "gzip"}, {"\3757zXZ", "xz"},
};

static uint64_t read_be64(const uint8_t *bytes)
{
    uint64_t value = 0;

    memcpy(&value, bytes, sizeof(value));
    return be64toh(value);
}

static bool has_magic(const uint8_t *header, const char *magic)
{
    return memcmp(header, magic, strlen(magic)) == 0;
}

static int identify_qcow2(const uint8_t *header, struct disk_image *ret, struct error *err)
{
    uint64_t features = read_be64(header + QCOW2_INCOMPATIBLE_FEATURES_OFFSET);
    uint64_t size = read_be64(header + QCOW2_SIZE_OFFSET);

    if (read_be64(header + QCOW2_BACKING_FILE_OFFSET) != 0)
        return error_set(err, -EINVAL,
                         "the image has a backing file; flatten it with qemu-img convert");
    if (header[QCOW2_VERSION_BYTE] >= 3 && features & QCOW2_EXTERNAL_DATA_FILE)
        return error_set(err, -EINVAL,
                         "the image has a data file; flatten it with qemu-img convert");
    if (size == 0 || size > INT64_MAX)
        return error_set(err, -EINVAL, "the image's qcow2 header is damaged");

    *ret = (struct disk_image){.is_qcow2 = true, .size = (int64_t)size};
    return 0;
}

int disk_image_identify(const uint8_t header[DISK_IMAGE_HEADER_BYTES], int64_t file_size,
                        struct disk_image *ret, struct error *err)
{
    if (file_size == 0)
        return error_set(err, -EINVAL, "the image is empty");
    if (has_magic(header, QCOW2_MAGIC))
        return identify_qcow2(header, ret, err);

    for (size_t i = 0; i < ARRAY_LEN(foreign_formats); i++) {
        if (has_magic(header, foreign_formats[i].magic))
            return error_set(err, -EINVAL, "the image is a %s file; it must be raw or qcow2",
                             foreign_formats[i].name);
    }
    *ret = (struct disk_image){.size = file_size};
    return 0;
}
