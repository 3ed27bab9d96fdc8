#include "guest/tool.h"

#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

int tool_run(const char *const *argv, struct error *err)
{
    CLEANUP(fd) int output = memfd_create("output", MFD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int status = 0;

    if (output < 0)
        return error_from_errno(err, "cannot run %s", argv[0]);

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    int problem = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);

    if (problem != 0)
        return error_set(err, -EIO, "cannot run %s: %s", argv[0], strerror(problem));
    if (waitpid(child, &status, 0) < 0)
        return error_from_errno(err, "cannot wait for %s", argv[0]);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return 0;

    char text[512] = "";
    if (pread(output, text, sizeof(text) - 1, 0) <= 0)
        return error_set(err, -EIO, "%s failed and printed nothing", argv[0]);
    return error_set(err, -EIO, "%s failed: %s", argv[0], text_trim(text));
}
