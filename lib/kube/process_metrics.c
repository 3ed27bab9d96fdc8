#include "kube/process_metrics.h"

#include <dirent.h>
#include <sys/resource.h>
#include <uv.h>

#include "base/clock.h"
#include "kube/metrics.h"

static struct metric cpu =
    METRIC(COUNTER, "process_cpu_seconds_total", "User and system CPU time.");
static struct metric resident = METRIC(GAUGE, "process_resident_memory_bytes", "Resident memory.");
static struct metric open_fds = METRIC(GAUGE, "process_open_fds", "Open file descriptors.");
static struct metric max_fds = METRIC(GAUGE, "process_max_fds", "The limit on file descriptors.");
static struct metric started = METRIC(GAUGE, "process_start_time_seconds", "When it started.");

static int count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;

    if (!folder)
        return 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count - 3; /* ".", "..", and the folder itself. */
}

void process_metrics_update(void)
{
    struct timespec used = {0};
    struct rlimit limit = {0};
    size_t resident_bytes = 0;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    getrlimit(RLIMIT_NOFILE, &limit);
    uv_resident_set_memory(&resident_bytes);

    metric_set(&cpu, NULL, (double)used.tv_sec + (double)used.tv_nsec / 1e9);
    metric_set(&resident, NULL, (double)resident_bytes);
    metric_set(&open_fds, NULL, count_descriptors());
    metric_set(&max_fds, NULL, (double)limit.rlim_cur);
    if (started.series.len == 0)
        metric_set(&started, NULL, (double)clock_wall_seconds());
}
