/* One reconcile of one key: observe the caches, decide, and make at most one write.
 *
 * A reconciler ends by calling exactly one of the functions below, which consumes the reconcile.
 * After a write the key is reconciled again, with the reply already in the cache. A write that
 * fails or does not last is held back for a growing time, however often the reconciler asks for it;
 * see write_ledger.h. Records and JSON are borrowed for the call. */
#pragma once

#include "kube/caches.h"
#include "kube/crds.h"
#include "kube/event_recovery.h"
#include "kube/watch_table.h"
#include "kube/workqueue.h"
#include "kube/write.h"

struct kube_reconcile;

struct kube_reconciler {
    const char *name;                 /* The label `controller` of its metrics. */
    const struct kube_watch *watches; /* With one KUBE_FOR row. */
    void (*reconcile)(struct kube_reconcile *reconcile);
};

/* What the reconciles of one reconciler share. The manager owns it, and it borrows the rest. */
struct kube_reconcile_host {
    const struct kube_reconciler *reconciler;
    const struct kube_kind *kind;
    void *userdata;
    struct kube_client *client;
    struct kube_caches *caches;
    struct kube_crds *crds;
    struct kube_events *events;
    struct event_recovery *event_recovery;
    struct write_ledger ledger;
    const char *const *fault_reasons; /* As in struct kube_manager_options. */
    const char *muted_key; /* Must not be queued: its reconcile is storing its own write. */
};

/* An Event about the written object. `reason` is NULL for none. */
struct kube_announcement {
    const char *reason;
    const char *message;
    bool warning;
};

struct kube_reconcile {
    const char *key;
    void *userdata;     /* As given to kube_manager_add(). */
    struct arena arena; /* For what must last until the reconcile ends. */

    /* The reconciler runs a second time on the same reconcile when one of these has been set. */
    const char *refusal; /* Why its new object was refused, or is held back. */
    /* Why its patch or deletion is held back, once the fault has lasted. Its object gets an Event
     * in any case. The reconciler may go on with its status, and report the fault there too. */
    struct kube_setback {
        enum write_fault fault;
        const char *message;
    } setback;
    const char *finished_uid; /* The object that kube_reconcile_confirm_finished() asked about. */
    bool trial_passed;        /* See kube_reconcile_try_create(). */

    /* Private. */
    struct kube_reconcile_host *host;
    struct work *work;
    struct kube_announcement announcement;
    int64_t announced_us;
    struct kube_object *noted;     /* The version whose status write has noted the announcement. */
    const char *announced_message; /* Has its Event already. */
    int64_t retry_in_ms;           /* 0 unless a write has to wait. */
    int64_t look_again_at;
    struct kube_write write;
    struct {
        const struct kube_kind *kind;
        const char *uid;
        bool (*has_ended)(json_object *object);
        void (*on_answer)(void *userdata);
        void *userdata;
    } call;
};

/* Runs the host's reconciler on the work's key. */
void kube_reconcile_begin(struct work *work, struct kube_reconcile_host *host);

/* These only prepare, and consume nothing. */

/* The record with the reconcile's key, or NULL if the object is gone. */
const void *kube_reconcile_object(const struct kube_reconcile *reconcile);
const struct kube_cache *kube_reconcile_cache(const struct kube_reconcile *reconcile,
                                              const struct kube_kind *kind);

/* For a request that is not a write, such as pods/exec. The reconcile may end in its callback. */
struct kube_client *kube_reconcile_client(const struct kube_reconcile *reconcile);

/* Emits the Event if the coming write succeeds. If that is a status write to a kind with a CRD, the
 * Event outlives a crash; see event_notes.h. Copies `announcement`. */
void kube_reconcile_announce(struct kube_reconcile *reconcile,
                             struct kube_announcement announcement);

/* Writes nothing. Unless `look_again_at` is 0, the key runs again at that time, in Unix seconds. */
void kube_reconcile_done(struct kube_reconcile *reconcile, int64_t look_again_at);

/* For a write that can wait; see work_put_off(). Returns false, and consumes nothing, if its turn
 * has come. */
bool kube_reconcile_put_off(struct kube_reconcile *reconcile);

/* `object` has a fixed name, so that a repeated request cannot make two. If the name is taken, the
 * object that has it is read into the cache. If the API server refuses, `refusal` says why, and
 * the reconciler must then do something else, such as report it; the key is retried later. */
void kube_reconcile_create(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                           json_object *object);

/* The same, and calls `on_answer` as soon as the request is over or is held back. */
void kube_reconcile_create_then(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                                json_object *object, void (*on_answer)(void *userdata),
                                void *userdata);

/* Like kube_reconcile_create(), for a key that needs many objects of one kind. Otherwise each new
 * object counts as a replacement of the last, and the creations back off. */
void kube_reconcile_create_one_of_many(struct kube_reconcile *reconcile,
                                       const struct kube_kind *kind, json_object *object);

/* Asks by a dry run whether the API server would create `object`. The reconciler runs again with
 * `trial_passed` if so, and with `refusal` if not. */
void kube_reconcile_try_create(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                               json_object *object);

/* Goes on as if the API server had refused a creation. Copies `refusal`. */
void kube_reconcile_refuse(struct kube_reconcile *reconcile, const char *refusal);

/* Goes on as if a patch were held back because the API server would change it. Copies `message`.
 */
void kube_reconcile_withhold(struct kube_reconcile *reconcile, const char *message);

/* Sends a merge patch; see kube_guarded_patch(). `subresource` may be NULL. An announcement's note
 * is added to `patch`. */
void kube_reconcile_patch(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                          const struct kube_object *object, const char *subresource,
                          json_object *patch);

/* The same with a strategic merge patch, which can change one entry of a list. */
void kube_reconcile_patch_strategically(struct kube_reconcile *reconcile,
                                        const struct kube_kind *kind,
                                        const struct kube_object *object, const char *subresource,
                                        json_object *patch);

/* Adds or removes a finalizer on the object that is being reconciled. */
void kube_reconcile_set_finalizer(struct kube_reconcile *reconcile, const char *finalizer,
                                  bool present);

struct kube_delete_options {
    bool only_if_unchanged;
    bool in_foreground;    /* The object stays until all that it owns has gone. */
    int64_t grace_seconds; /* 0 for the object's own grace period. Nothing is deleted by force. */
};

/* Deletes the object with this UID, and never a later one of the same name. */
void kube_reconcile_delete(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                           const struct kube_object *object, struct kube_delete_options options);

/* A cache may lag, so this asks the API server whether the object with that namespace, name and
 * UID is gone, or `has_ended`, which may be NULL. If so, the reconciler runs with `finished_uid`.
 */
void kube_reconcile_confirm_finished(struct kube_reconcile *reconcile, const struct kube_kind *kind,
                                     const struct kube_object *object,
                                     bool (*has_ended)(json_object *object));
