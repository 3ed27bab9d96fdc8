#include "kube/metrics.h"

#include <string.h>

static const double bounds[] = {0.00025, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5,
                                1,       2.5,   5,      10,    20,   30,    60,   120, 300,  1800};

struct series {
    double value; /* A histogram's sum. */
    uint64_t count;
    uint64_t buckets[ARRAY_LEN(bounds)];
};

/* The list ends here rather than at NULL, so that `next` tells whether a metric is in it. */
static struct metric list_end;
static struct metric *registry = &list_end;

static void append_label(struct buffer *text, const char *name, const char *value)
{
    buffer_separate(text, ",");
    buffer_append(text, name, strlen(name));
    buffer_append(text, "=\"", 2);
    while (*value) {
        size_t plain = strcspn(value, "\\\"\n");

        buffer_append(text, value, plain);
        value += plain;
        if (*value) {
            buffer_append(text, "\\", 1);
            buffer_append(text, *value == '\n' ? "n" : value, 1);
            value++;
        }
    }
    buffer_append(text, "\"", 1);
}

static struct series *find_series(struct metric *metric, const char *const *labels)
{
    CLEANUP(buffer) struct buffer key = {0};

    if (!metric->next) {
        metric->next = registry;
        registry = metric;
    }
    for (; labels && labels[0]; labels += 2)
        append_label(&key, labels[0], labels[1]);

    struct series *series = map_get(&metric->series, buffer_text(&key));
    if (!series) {
        series = NEW(struct series);
        map_put(&metric->series, buffer_text(&key), series);
    }
    return series;
}

void metric_add(struct metric *metric, const char *const *labels, double amount)
{
    find_series(metric, labels)->value += amount;
}

void metric_set(struct metric *metric, const char *const *labels, double value)
{
    find_series(metric, labels)->value = value;
}

void metric_observe(struct metric *metric, const char *const *labels, double seconds)
{
    struct series *series = find_series(metric, labels);

    series->value += seconds;
    series->count++;
    for (size_t i = 0; i < ARRAY_LEN(bounds); i++)
        series->buckets[i] += seconds <= bounds[i];
}

void metric_clear(struct metric *metric)
{
    map_clear(&metric->series, free);
}

static void write_sample(struct buffer *output, const char *name, const char *suffix,
                         const char *labels, double value)
{
    if (labels[0])
        buffer_printf(output, "%s%s{%s} %.15g\n", name, suffix, labels, value);
    else
        buffer_printf(output, "%s%s %.15g\n", name, suffix, value);
}

static void write_histogram(struct buffer *output, const char *name, const char *labels,
                            const struct series *series)
{
    const char *comma = labels[0] ? "," : "";

    for (size_t i = 0; i < ARRAY_LEN(bounds); i++)
        buffer_printf(output, "%s_bucket{%s%sle=\"%g\"} %llu\n", name, labels, comma, bounds[i],
                      (unsigned long long)series->buckets[i]);
    buffer_printf(output, "%s_bucket{%s%sle=\"+Inf\"} %llu\n", name, labels, comma,
                  (unsigned long long)series->count);
    write_sample(output, name, "_sum", labels, series->value);
    write_sample(output, name, "_count", labels, (double)series->count);
}

void metrics_write(struct buffer *output)
{
    static const char *const type_names[] = {"counter", "gauge", "histogram"};

    for (const struct metric *metric = registry; metric != &list_end; metric = metric->next) {
        if (metric->series.len == 0)
            continue;
        buffer_printf(output, "# HELP %s %s\n", metric->name, metric->help);
        buffer_printf(output, "# TYPE %s %s\n", metric->name, type_names[metric->type]);

        MAP_FOREACH(entry, &metric->series) {
            const struct series *series = entry->value;

            if (metric->type == METRIC_HISTOGRAM)
                write_histogram(output, metric->name, entry->key, series);
            else
                write_sample(output, metric->name, "", entry->key, series->value);
        }
    }
}
