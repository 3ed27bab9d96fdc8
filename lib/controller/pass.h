/* One turn of one key: observe the caches, decide, make at most one write.
 *
 * A reconciler ends by calling exactly one function here, which consumes the pass. After a write,
 * the key gets another turn with the reply already in the cache. After a refusal or a live read,
 * the reconciler runs again on the same pass with that knowledge. Records and JSON are borrowed. */
#pragma once

#include "controller/pod_record.h"
#include "controller/state.h"

/* An Event to emit if a status write succeeds. `reason` is NULL for none. */
struct announcement {
    const char *reason;
    const char *message;
    bool warning;
};

struct pass {
    struct controller *controller;
    const char *key;
    const char *refusal;      /* Why the API server refused this pass's pod. */
    const char *finished_uid; /* A pod that a live read showed to be ended or gone. */

    /* Private. */
    struct arena arena;
    struct kind *kind;
    struct work *work;
    struct kind *written;
    const char *pod_namespace;
    const char *pod_name;
    const char *pod_uid;
    struct announcement announcement;
};

/* A work queue's `run`; `userdata` is the kind. */
void pass_begin(struct work *work, void *userdata);

/* Nothing to do. With `look_again_at` not 0, the key runs again at that time. */
void pass_finish(struct pass *pass, int64_t look_again_at);

void pass_patch(struct pass *pass, struct kind *kind, const struct kube_object *object,
                const char *subresource, json_object *patch);

void pass_set_finalizer(struct pass *pass, const struct kube_object *object, const char *finalizer,
                        bool present);

struct status_update {
    struct kind *kind;
    const struct kube_object *object;
    const struct field *fields;
    const void *before; /* NULL to write every field. */
    const void *after;
    struct announcement announcement;
    int64_t look_again_at; /* As for pass_finish(), if there is no difference. */
};

/* Writes the difference, guarded by the object's resourceVersion. */
void pass_update_status(struct pass *pass, const struct status_update *update);

/* The announcement for the condition `type`, if its reason or message differs. */
struct announcement announce_change(struct conditions before, struct conditions after,
                                    const char *type, bool warning);

/* It first fits `pod` to the namespace's LimitRanges. */
void pass_create_pod(struct pass *pass, json_object *pod);

/* Never by force, and only that UID. */
void pass_delete_pod(struct pass *pass, const struct pod_record *pod, bool only_if_unchanged);

/* The same, with a shorter grace period, which is above 0. */
void pass_hurry_pod(struct pass *pass, const struct pod_record *pod, int64_t grace_seconds);

/* Reads a pod live, to learn whether the run `uid` is over. */
void pass_confirm_pod(struct pass *pass, const char *namespace, const char *name, const char *uid);
