/* REST calls to the API server. Loop thread only. */
#pragma once

#include <uv.h>

#include "base/json_scan.h"
#include "kube/config.h"

struct kube_client;
struct kube_call;

/* Lanes share no connections, so neither watches nor a backlog can delay the Lease. */
enum kube_lane {
    KUBE_LANE_POOL,    /* Bounded, rate-limited, and retried where the server asks for it. */
    KUBE_LANE_WATCH,   /* A connection for each call. */
    KUBE_LANE_SERVING, /* For a client that waits for us. The caller bounds it. */
    KUBE_LANE_LEASE,
};

/* Borrowed for the callback. */
struct kube_reply {
    int status; /* 0: no answer. After that or a 5xx, a write may still take effect. */
    bool ok;
    const char *message; /* What went wrong, unless `ok`. */
    struct slice body;
};

struct kube_request {
    enum kube_lane lane;
    const char *method; /* PATCH is a merge patch. */
    bool is_strategic;  /* Or a strategic merge patch, which only Kubernetes' own kinds take. */
    const char *path;
    json_object *body;
    int64_t timeout_ms; /* 0 for the default. */
    bool is_sent_once;  /* Even if the server asks for a retry: the caller is backing off. */
    void (*on_line)(const char *line, size_t len, void *userdata);
    bool in_chunks;                  /* As in struct http_request. */
    const char *websocket_protocols; /* A constant. See `struct http_request` for these two. */
    void (*on_message)(const char *data, size_t len, void *userdata);
    /* Runs once, after which the call is gone. */
    void (*on_reply)(const struct kube_reply *reply, void *userdata);
    void *userdata;
};

struct kube_client_options {
    const char *user_agent;
    double qps; /* 0 for no limit. */
    double burst;
    /* If set, asked just before a write in the pool, or a WebSocket, leaves; false fails it. */
    bool (*may_write)(void *userdata);
    void *userdata;
};

/* Borrows `config` and what `options` points to. The caller owns `*ret`. */
int kube_client_new(uv_loop_t *loop, const struct kube_config *config,
                    const struct kube_client_options *options, struct kube_client **ret,
                    struct error *err);

/* Consumes `client`, which may be NULL, after failing its unfinished calls through their callbacks.
 * Those must start no new call. Not for use in a callback. */
void kube_client_free(struct kube_client *client);

uv_loop_t *kube_client_loop(const struct kube_client *client);

/* Copies `request`. The client owns the result. No callback runs before this returns. */
struct kube_call *kube_call_start(struct kube_client *client, const struct kube_request *request);

/* Copies one message to the call's WebSocket. Call it only after a message has come. */
void kube_call_send_message(struct kube_call *call, const char *data, size_t len);

/* No callback follows. `call` may be NULL. Safe anywhere but in the call's own `on_reply`. */
void kube_call_cancel(struct kube_call *call);

/* Of the requests in KUBE_LANE_POOL. */
struct kube_load {
    size_t open_requests;
    int64_t request_ms; /* How long recent successful writes have taken. */
};

struct kube_load kube_client_load(const struct kube_client *client);
