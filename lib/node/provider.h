/* A type of device. To add one, write a provider_TYPE.c and add its row in registry.c. */
#pragma once

#include "base/fields.h"
#include "base/table.h"
#include "device/pci.h"

/* The machine, as one probe sees it. Probes only read. */
struct host {
    const char *root; /* What stands before "/dev" to give the machine's own. */
    struct pci_bus bus;
};

struct device_node {
    const char *host_path;
    const char *container_path;
};

struct node_list {
    struct device_node *items;
    size_t len;
};

struct host_mount {
    const char *host_path;
    const char *container_path; /* NULL for the same. */
    bool read_only;
};

struct device {
    const char *id;      /* The same at every probe; letters, digits, '-', '_', '.' and ':'. */
    const char *address; /* What it adds to the inventory's variable. */
    const char *fault;   /* Why it cannot be used, or NULL. */
    int numa_node;
    struct node_list nodes;
    struct device *next;
};

/* What one probe has found for one resource. All of it belongs to `arena`. */
struct inventory {
    struct arena arena;
    struct device *devices;
    int64_t copies;       /* How many containers may share each device; at least 1. */
    const char *variable; /* Lists the addresses of a container's devices; may be NULL. */

    /* For every container that has any of the devices. */
    struct node_list common_nodes;
    const char *common_fault;
    const struct host_mount *mounts;
    size_t mount_count;
    const char *environment; /* A JSON object of strings, or NULL. */
};

struct provider {
    const char *type;
    const struct field *fields; /* A resource's settings, beside `name` and `nodes`. */
    size_t settings_size;

    /* Checks what the fields' types cannot. */
    int (*check)(const void *settings, struct error *err);

    void (*probe)(struct host *host, const char *resource, const void *settings,
                  struct inventory *inventory);

    /* Lists the devices that could be offered. May be NULL. */
    void (*suggest)(struct host *host, struct table *table, json_object *resources);
};

/* The rest is for providers. */

/* The result is the inventory's, and has no NUMA node. */
struct device *inventory_add(struct inventory *inventory, const char *id);

/* Adds the device node `path`, under `container_path` if that is not NULL. If the machine has no
 * such node, it sets `*fault` instead, unless that is set. */
void nodes_add(struct node_list *nodes, const struct host *host, const char *path,
               const char *container_path, const char **fault, struct arena *arena);

/* Gives a device its VFIO group's node, and the inventory the container's. */
void inventory_add_vfio(struct inventory *inventory, const struct host *host, struct device *device,
                        const char *group);

/* For `id` settings such as 10de:2330. */
int check_hardware_id(const char *id, struct error *err);

/* A row of `davit-node probe`. Strings may be NULL. */
struct candidate {
    const char *type;
    const char *device;
    const char *id;
    const char *group;
    const char *driver;
    const char *fault;
};

void candidate_add(struct table *table, struct candidate candidate);

/* Consumes `resource`, and adds it unless one of its name is there. */
void suggest_resource(json_object *resources, json_object *resource);

/* The vendor's domain for a PCI id, for a resource's name. */
const char *vendor_domain(const char *id);
