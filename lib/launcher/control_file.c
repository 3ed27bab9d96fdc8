#include "launcher/control_file.h"

#include "base/clock.h"
#include "base/timer.h"
#include "device/sysfs.h"
#include "plan/layout.h"

#define POLL_INTERVAL_MS SECOND_MS

static void read_control(const struct control_file *file)
{
    CLEANUP(arena) struct arena arena = {0};
    const char *text = sysfs_text(file->folder, CONTROL_FILE_NAME, &arena);

    if (text)
        file->on_read(control_decode(text), file->userdata);
}

/* The kubelet replaces all the files by swapping one link, so `name` is of no use. */
static void on_folder_change(uv_fs_event_t *watch, const char *name, int events, int status)
{
    (void)name;
    (void)events;
    (void)status;
    read_control(watch->data);
}

static void on_poll(void *userdata)
{
    struct control_file *file = userdata;

    read_control(file);
    timer_start(file->poll, POLL_INTERVAL_MS);
}

void control_file_follow(struct control_file *file, uv_loop_t *loop)
{
    uv_fs_event_init(loop, &file->watch);
    file->watch.data = file;

    /* The pods of a node share a limit on inotify instances. If they have reached it, polling keeps
     * pause and reset working. */
    if (uv_fs_event_start(&file->watch, on_folder_change, file->folder, 0) < 0) {
        file->poll = timer_new(loop, on_poll, file);
        timer_start(file->poll, POLL_INTERVAL_MS);
    }
    read_control(file);
}
