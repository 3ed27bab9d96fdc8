/* Asks the API server who a bearer token is, and whether they may get a path. Loop thread only.
 *
 * It remembers who for a minute, a yes for five minutes and a no for 30 seconds, in caches of 1,024
 * entries. It never remembers a failure, or a token itself. */
#pragma once

#include "kube/client.h"

struct kube_authorizer;

/* `status` is 200, 401, 403, 429 (too many reviews under way) or 500 (a review failed). */
typedef void (*kube_authorizer_cb)(int status, void *userdata);

/* Borrows `client`. The caller owns the result. */
struct kube_authorizer *kube_authorizer_new(struct kube_client *client);

/* Consumes `authorizer`, which may be NULL. Checks under way end with 500. */
void kube_authorizer_free(struct kube_authorizer *authorizer);

/* `header` is the Authorization header, or NULL. `done` runs once, perhaps before this returns. */
void kube_authorize(struct kube_authorizer *authorizer, const char *header, const char *path,
                    kube_authorizer_cb done, void *userdata);
