/* Prometheus metrics, in one registry for the process. Loop thread only. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum metric_type {
    METRIC_COUNTER,
    METRIC_GAUGE,
    METRIC_HISTOGRAM
};

/* Define one as a static variable, with METRIC(). It is exported from its first use. */
struct metric {
    const char *name;
    enum metric_type type;
    const char *help;

    /* Private. */
    struct map series;
    struct metric *next;
};

#define METRIC(kind, metric_name, text)                              \
    {                                                                \
        .name = (metric_name), .type = METRIC_##kind, .help = (text) \
    }

/* Names and values in turn; they are copied. Pass NULL for no labels. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Adding 0 makes a series exist, so that its first increase can be seen. */
void metric_add(struct metric *metric, const char *const *labels, double amount);
void metric_set(struct metric *metric, const char *const *labels, double value);

/* Histograms are of durations, from a quarter of a millisecond to half an hour. */
void metric_observe(struct metric *metric, const char *const *labels, double seconds);

/* Forgets every series, for a gauge that is worked out at each scrape. */
void metric_clear(struct metric *metric);

/* Appends every metric in the text format. */
void metrics_write(struct buffer *output);
