/* The controller's three servers: probes, webhooks and metrics, with their certificates. */
#pragma once

#include "controller/controller.h"

struct serving;

/* Strings are borrowed. An address of "0" turns its server off. */
struct serving_options {
    const char *probe_address;
    const char *webhook_address;
    const char *metrics_address;
    const char *webhook_cert_dir; /* NULL: the controller issues its own. */
    const char *metrics_cert_dir; /* NULL: the webhooks' certificate. */
    int64_t certificate_lifetime_ms;
};

/* Borrows its arguments. The caller owns `*ret`, also after a failure. */
int serving_start(struct controller *controller, const char *namespace,
                  const struct serving_options *options, struct serving **ret, struct error *err);

/* Only the active replica writes certificates. */
void serving_set_active(struct serving *serving, bool active);

/* Goes on serving, but fails readiness and asks clients to leave. */
void serving_wind_down(struct serving *serving);

/* Whether an admission request or a scrape is under way. */
bool serving_busy(const struct serving *serving);

/* Consumes `serving`, which may be NULL. */
void serving_free(struct serving *serving);
