/* What Davit needs to know of other people's objects that a VM can name. */
#pragma once

#include "kube/object.h"

enum related_kind {
    RELATED_VOLUME_CLAIM,
    RELATED_VOLUME,
    RELATED_DATA_VOLUME,
    RELATED_ATTACHMENT,
    RELATED_KIND_COUNT
};

/* One record serves all four kinds. What a kind lacks is zero. */
struct related {
    struct kube_object meta;

    /* PersistentVolumeClaim */
    bool is_block;
    int64_t capacity;
    const char *volume_name;

    const char *node_terms; /* PersistentVolume: JSON. */
    const char *phase;      /* DataVolume */
    const char *resource;   /* NetworkAttachmentDefinition */
};

extern const struct kube_resource related_resources[RELATED_KIND_COUNT];

/* Fills a record from kube_object_new(). False if it says nothing of use. */
bool related_decode(enum related_kind kind, json_object *json, struct related *related);
