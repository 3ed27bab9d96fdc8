#include "kube/metrics.h"
#include "support.h"

TEST(metrics_have_the_text_format)
{
    static struct metric count = METRIC(COUNTER, "things_total", "Things.");
    static struct metric time = METRIC(HISTOGRAM, "time_seconds", "Time.");
    CLEANUP(buffer) struct buffer output = {0};

    metric_add(&count, LABELS("a", "x\"y\\z\n", "b", ""), 2);
    metric_add(&count, LABELS("a", "x\"y\\z\n", "b", ""), 1);
    metric_observe(&time, NULL, 0.5);
    metric_observe(&time, NULL, 9000);
    metrics_write(&output);

    assert_contains(output.data,
                    "# TYPE things_total counter\nthings_total{a=\"x\\\"y\\\\z\\n\",b=\"\"} 3\n");
    assert_contains(output.data,
                    "time_seconds_bucket{le=\"0.25\"} 0\ntime_seconds_bucket{le=\"0.5\"} 1\n");
    assert_contains(output.data,
                    "{le=\"+Inf\"} 2\ntime_seconds_sum 9000.5\ntime_seconds_count 2\n");
}
