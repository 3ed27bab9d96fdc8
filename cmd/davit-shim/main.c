/* The shim is static and uses only libc, so that it runs in any image and costs a holder pod almost
 * no memory. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "plan/startup_probe.h"
#include "serve.h"

enum {
    CHECKS_PER_SECOND = 50
};

static const char usage[] = "Usage: davit-shim sleep\n"
                            "       davit-shim exists PATH\n"
                            "       davit-shim absent PATH\n"
                            "       davit-shim install PATH\n"
                            "       davit-shim serve-disk SOCKET [FILE]\n"
                            "       davit-shim serve-rootfs SOCKET\n"
                            "       davit-shim serve-kernel SOCKET [KERNEL [INITRD]]\n";

static void exit_cleanly(int signal_number)
{
    (void)signal_number;
    _exit(0);
}

/* Copies this program to `path`, from where the containers of disk and kernel images run it. */
static int install(const char *path)
{
    int source = open("/proc/self/exe", O_RDONLY);
    int target = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    ssize_t copied = source < 0 || target < 0 ? -1 : 1;

    while (copied > 0)
        copied = sendfile(target, source, NULL, 1 << 20);
    if (copied < 0)
        perror(path);
    return copied < 0;
}

/* Fails if `path` does not appear within the startup probe's wait. This polls, because a node has
 * few inotify instances. */
static int check_exists(const char *path)
{
    for (int i = 0; i < STARTUP_PROBE_WAIT_SECONDS * CHECKS_PER_SECOND; i++) {
        if (access(path, F_OK) == 0)
            return 0;
        usleep(1000000 / CHECKS_PER_SECOND);
    }
    return 1;
}

/* Fails if `path` exists, and then prints it, so that the kubelet's Event shows the cause. */
static int check_absent(const char *path)
{
    char text[512];
    int file = open(path, O_RDONLY);

    if (file < 0)
        return 0;

    ssize_t len = read(file, text, sizeof(text));
    printf("%.*s\n", len > 0 ? (int)len : 0, text);
    return 1;
}

int main(int argc, char **argv)
{
    /* The kernel gives PID 1 no default action for these signals. */
    signal(SIGTERM, exit_cleanly);
    signal(SIGINT, exit_cleanly);

    if (argc == 2 && strcmp(argv[1], "sleep") == 0) {
        for (;;)
            pause();
    }
    if (argc == 3 && strcmp(argv[1], "exists") == 0)
        return check_exists(argv[2]);
    if (argc == 3 && strcmp(argv[1], "absent") == 0)
        return check_absent(argv[2]);
    if (argc == 3 && strcmp(argv[1], "install") == 0)
        return install(argv[2]);
    if (argc >= 3 && strcmp(argv[1], "serve-disk") == 0)
        return serve(argv[2], find_disk, argv + 3);
    if (argc == 3 && strcmp(argv[1], "serve-rootfs") == 0)
        return serve(argv[2], find_rootfs, argv + 3);
    if (argc >= 3 && strcmp(argv[1], "serve-kernel") == 0)
        return serve(argv[2], find_kernel, argv + 3);

    fputs(usage, stderr);
    return 2;
}
