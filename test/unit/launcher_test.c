#include "launcher/storage/disk_image.h"
#include "launcher/ending.h"
#include "support.h"

#define QCOW2 'Q', 'F', 'I', 0xfb, [7] = 3, [28] = 0x40

static const struct {
    uint8_t header[DISK_IMAGE_HEADER_BYTES];
    int64_t file_size;
    const char *expected;
} images[] = {
    {{0xeb, 0x3c}, 4096, "raw 4096"},
    {{QCOW2}, 4096, "qcow2 1073741824"},
    {{QCOW2, [15] = 0x68}, 4096, "has a backing file"},
    {{QCOW2, [79] = 4}, 4096, "has a data file"},
    {{'K', 'D', 'M', 'V'}, 4096, "is a VMDK file"},
    {{0xfd, '7', 'z', 'X', 'Z'}, 4096, "xz file"},
    {{0}, 0, "is empty"},
};

TABLE_TEST(disk_images_are_recognised, images)
{
    struct disk_image image = {0};
    struct error err;

    int r = disk_image_identify(images[_i].header, images[_i].file_size, &image, &err);
    const char *found = arena_printf(&test_arena, "%s %lld", image.is_qcow2 ? "qcow2" : "raw",
                                     (long long)image.size);
    assert_contains(r < 0 ? error_text(&err) : found, images[_i].expected);
}

static const struct {
    struct qemu_ending ending;
    const char *reason;
    const char *message;
} endings[] = {
    {{.booted = true, .shutdown_cause = "guest-shutdown"}, "GuestShutdown", "itself"},
    {{.booted = true, .asked_to_stop = true, .shutdown_cause = "guest-shutdown"},
     "Terminated",
     "when asked"},
    {{.booted = true, .asked_to_stop = true, .grace_ran_out = true}, "ShutdownTimeout", "grace"},
    {{.asked_to_stop = true, .signal = 9}, "Terminated", "before the guest started"},
    {{.booted = true, .shutdown_cause = "guest-panic"}, "GuestPanicked", "panicked"},
    {{.booted = true, .shutdown_cause = "host-signal"}, "QEMUFailed", "exited with status 0."},
    {{.booted = true, .signal = 9}, "QEMUFailed", "killed by signal 9."},
    {{.exit_status = 1, .last_words = "\x80no group\n"}, "QEMUFailed", "status 1: ?no group"},
};

TABLE_TEST(the_end_of_qemu_is_explained, endings)
{
    struct outcome outcome = ending_outcome(&endings[_i].ending, &test_arena);

    ck_assert_str_eq(outcome.reason, endings[_i].reason);
    assert_contains(outcome.message, endings[_i].message);
    ck_assert_int_eq(outcome.booted, endings[_i].ending.booted);
}

#define PLAN(version, more)                                                                      \
    "{\"version\":" #version ",\"name\":\"a\",\"uid\":\"u\",\"sockets\":1,\"coresPerSocket\":1," \
    "\"memoryMiB\":64,\"graceSeconds\":0" more "}"

static const struct {
    const char *text;
    const char *error;
} plans[] = {
    {PLAN(1, ",\"fromALaterRelease\":true"), ""},
    {PLAN(2, ""), "version: this launcher takes 1 to 1, not 2"},
    {PLAN(1, ",\"disks\":[{}]"), "disks[0].name: is required"},
};

TABLE_TEST(a_plan_may_gain_fields_but_not_a_version, plans)
{
    struct plan plan = {0};
    struct error err;

    int r = plan_decode(plans[_i].text, strlen(plans[_i].text), &plan, &test_arena, &err);
    ck_assert_str_eq(r < 0 ? error_text(&err) : "", plans[_i].error);
}
