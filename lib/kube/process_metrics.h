/* The process_* metrics that every Prometheus client library exports. */
#pragma once

/* Call it once at the start, which it notes, and then before each scrape. */
void process_metrics_update(void);
