/* Serves the admission handlers from the controller's caches. */
#pragma once

#include "controller/controller.h"
#include "http/server.h"

/* Consumes `exchange`. The caches must have synced. */
void webhook_handle(struct controller *controller, struct http_exchange *exchange);
