#include "device/assign.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/string_list.h"
#include "base/text.h"
#include "plan/variable.h"

struct assigner {
    char *const *environment;
    struct map taken;
    struct arena *arena;
    struct error *err;
};

static const char *lookup(char *const *environment, const char *name)
{
    for (; *environment; environment++) {
        if (text_starts_with(*environment, name) && (*environment)[strlen(name)] == '=')
            return *environment + strlen(name) + 1;
    }
    return NULL;
}

/* In `shape`, 'x' stands for a hex digit. */
static bool has_shape(const char *text, const char *shape)
{
    for (; *shape; shape++, text++) {
        if (*shape == 'x' ? !isxdigit((unsigned char)*text) : *text != *shape)
            return false;
    }
    return *text == '\0';
}

static bool is_usb_address(const char *text)
{
    size_t bus_len = strspn(text, "0123456789");

    if (bus_len == 0 || bus_len > 3 || text[bus_len] != ':')
        return false;

    size_t device_len = strspn(text + bus_len + 1, "0123456789");
    return device_len > 0 && device_len <= 3 && text[bus_len + 1 + device_len] == '\0';
}

/* Strict, because the address becomes a path and one of QEMU's options. */
static bool classify(const char *address, enum device_bus *ret)
{
    if (has_shape(address, "xxxx:xx:xx.x"))
        *ret = DEVICE_PCI;
    else if (has_shape(address, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"))
        *ret = DEVICE_MDEV;
    else if (is_usb_address(address))
        *ret = DEVICE_USB;
    else
        return false;
    return true;
}

static int take_address(struct assigner *assigner, const char *kind, const char *variable,
                        struct assigned_device *device)
{
    CLEANUP(string_list) struct string_list addresses = {0};
    const char *value = lookup(assigner->environment, variable);

    string_list_split(&addresses, value, ",");
    for (size_t i = 0; i < addresses.len; i++) {
        char *address = arena_strdup(assigner->arena, addresses.items[i]);

        if (!classify(address, &device->bus))
            return error_set(assigner->err, -EINVAL, "%s \"%s\": \"%s\" in %s is not an address",
                             kind, device->name, address, variable);
        for (char *at = address; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        if (!map_put(&assigner->taken, address, address)) {
            device->address = address;
            return 0;
        }
    }
    return error_set(assigner->err, -ENODEV, "%s \"%s\": too few addresses in %s=%s", kind,
                     device->name, variable, value);
}

static int assign(struct assigner *assigner, const char *kind, const struct plan_device *planned,
                  struct assigned_device *device)
{
    CLEANUP(buffer) struct buffer tried = {0};
    const char *variables[] = {
        planned->variable,
        variable_for_resource(VARIABLE_PREFIX_PCI, planned->resource, assigner->arena),
        variable_for_resource(VARIABLE_PREFIX_MDEV, planned->resource, assigner->arena),
        variable_for_resource(VARIABLE_PREFIX_USB, planned->resource, assigner->arena),
    };

    device->name = planned->name;
    if (planned->emulated)
        return 0;

    for (size_t i = 0; i < ARRAY_LEN(variables); i++) {
        if (!variables[i] || (i > 0 && text_equal(variables[i], planned->variable)))
            continue;
        if (!text_empty(lookup(assigner->environment, variables[i])))
            return take_address(assigner, kind, variables[i], device);
        buffer_separate(&tried, ", ");
        buffer_printf(&tried, "%s", variables[i]);
    }
    return error_set(assigner->err, -ENODEV,
                     "%s \"%s\": the device plugin for %s gave no address in any of %s. Is it a "
                     "plugin for containers rather than for VMs?",
                     kind, planned->name, planned->resource, buffer_text(&tried));
}

int devices_assign(const struct plan *plan, char *const *environment, struct assignment *ret,
                   struct arena *arena, struct error *err)
{
    struct assigner assigner = {.environment = environment, .arena = arena, .err = err};
    struct assigned_device *gpus = arena_alloc(arena, plan->gpu_count, sizeof(*gpus));
    struct assigned_device *others = arena_alloc(arena, plan->host_device_count, sizeof(*others));
    int r = 0;

    for (size_t i = 0; i < plan->gpu_count && r == 0; i++)
        r = assign(&assigner, "GPU", &plan->gpus[i], &gpus[i]);
    for (size_t i = 0; i < plan->host_device_count && r == 0; i++)
        r = assign(&assigner, "host device", &plan->host_devices[i], &others[i]);

    map_cleanup(&assigner.taken);
    if (r == 0)
        *ret = (struct assignment){gpus, others};
    return r;
}
