#include "device/assign.h"

#include "base/text.h"

struct assigner {
    char *const *environment;
    struct pci_bus *bus;
    struct map given;    /* Addresses that a planned device has used up. */
    struct map attached; /* The same, and the secondary functions of those cards. */
    size_t usb_count;
    struct error *err;
};

/* Returns false if the address was attached before. */
static bool mark_attached(struct assigner *assigner, const char *address)
{
    return !map_put(&assigner->attached, address, (void *)address);
}

/* Older device plugins list every function of a card, but a sound function is not a GPU. */
static bool is_secondary_function(struct pci_bus *bus, struct address address)
{
    const struct pci_function *function =
        address.bus == DEVICE_PCI ? pci_find(bus, address.text) : NULL;

    return function && pci_function_number(function) != 0 && !function->is_virtual &&
           function->class_code != 0 && !pci_is_display(function);
}

static const struct address *next_address(struct assigner *assigner,
                                          const struct address_list *list, bool is_gpu)
{
    for (size_t i = 0; i < list->len; i++) {
        const struct address *address = &list->items[i];

        if (is_gpu && is_secondary_function(assigner->bus, *address))
            continue;
        if (!map_put(&assigner->given, address->text, (void *)address))
            return address;
    }
    return NULL;
}

static void attach_secondary_function(struct assigner *assigner, struct assigned_device *device,
                                      const struct pci_function *part)
{
    if (part && pci_is_part_of(part, device->function) && part->served_by_vfio &&
        mark_attached(assigner, part->address))
        device->addresses[pci_function_number(part)] = part->address;
}

static int take_card(struct assigner *assigner, const char *address,
                     const struct address_list *list, struct assigned_device *device)
{
    struct pci_bus *bus = assigner->bus;
    const struct pci_function *function = pci_find(bus, address);

    if (!function)
        return error_set(assigner->err, -ENODEV, "this node has no PCI device %s", address);
    if (pci_driver_fault(bus, function))
        return error_set(assigner->err, -EBUSY, "%s", pci_driver_fault(bus, function));
    if (!mark_attached(assigner, function->address))
        return 0;

    device->function = function;
    device->group = function->group;
    device->addresses[0] = function->address;
    for (const struct pci_function **mate = pci_group_mates(bus, function); *mate; mate++)
        attach_secondary_function(assigner, device, *mate);

    /* A function in another IOMMU group belongs to this pod only if the plugin has listed it. */
    for (size_t i = 0; pci_is_display(function) && i < list->len; i++)
        attach_secondary_function(assigner, device, pci_find(bus, list->items[i].text));
    return 0;
}

static int take_mdev(struct assigner *assigner, const char *uuid, struct assigned_device *device)
{
    const struct mdev *mdev = mdev_find(assigner->bus, uuid);

    if (!mdev)
        return error_set(assigner->err, -ENODEV, "this node has no mediated device %s", uuid);
    device->function = mdev->parent;
    device->group = mdev->group;
    device->addresses[0] = mdev->uuid;
    return 0;
}

/* One allocated unit may stand for several USB devices, so the last device that the plan has for a
 * resource takes all remaining addresses. */
static int take_usb(struct assigner *assigner, const struct address *first,
                    const struct address_list *list, bool is_last, struct assigned_device *device)
{
    size_t count = 0;

    for (const struct address *address = first; address;
         address = is_last ? next_address(assigner, list, false) : NULL) {
        if (address->bus != DEVICE_USB)
            return error_set(assigner->err, -EINVAL, "\"%s\" in %s is not a USB address",
                             address->text, list->variable);
        if (++assigner->usb_count > MAX_USB_DEVICES)
            return error_set(assigner->err, -E2BIG, "a guest takes at most %d USB devices",
                             MAX_USB_DEVICES);
        device->addresses[count++] = address->text;
    }
    return 0;
}

static int check_mode(const struct plan_device *planned, const struct assigned_device *device,
                      struct error *err)
{
    bool is_share =
        device->bus == DEVICE_MDEV || (device->function && device->function->is_virtual);

    if (planned->mode == MODE_ANY || is_share == (planned->mode == MODE_VGPU))
        return 0;
    return error_set(err, -EINVAL, "its class has the mode %s, but %s is %s",
                     gpu_mode_names[planned->mode], text_or(device->addresses[0], "the device"),
                     is_share ? "a share of a card" : "a whole card");
}

static int assign(struct assigner *assigner, const struct plan_device *planned, bool is_gpu,
                  bool is_last, struct assigned_device *device)
{
    struct address_list list;

    if (addresses_read(planned, assigner->environment, &list, &assigner->bus->arena,
                       assigner->err) < 0)
        return error_code(assigner->err);

    const struct address *address = next_address(assigner, &list, is_gpu);
    if (!address)
        return error_set(assigner->err, -ENODEV, "too few addresses in %s=%s", list.variable,
                         list.value);

    device->bus = address->bus;
    if (address->bus == DEVICE_USB)
        return take_usb(assigner, address, &list, is_last, device);

    int r = address->bus == DEVICE_PCI ? take_card(assigner, address->text, &list, device)
                                       : take_mdev(assigner, address->text, device);
    return r < 0 ? r : check_mode(planned, device, assigner->err);
}

static const struct plan_device *planned_at(const struct plan *plan, size_t index)
{
    return index < plan->gpu_count ? &plan->gpus[index]
                                   : &plan->host_devices[index - plan->gpu_count];
}

static bool is_last_of_resource(const struct plan *plan, size_t index)
{
    for (size_t i = index + 1; i < plan->gpu_count + plan->host_device_count; i++) {
        if (text_equal(planned_at(plan, i)->resource, planned_at(plan, index)->resource))
            return false;
    }
    return true;
}

int devices_assign(const struct plan *plan, char *const *environment, struct pci_bus *bus,
                   struct assignment *ret, struct error *err)
{
    struct assigner assigner = {.environment = environment, .bus = bus, .err = err};
    size_t len = plan->gpu_count + plan->host_device_count;
    struct assigned_device *devices = arena_alloc(&bus->arena, len, sizeof(*devices));
    int r = 0;

    for (size_t i = 0; i < len && r == 0; i++) {
        const struct plan_device *planned = planned_at(plan, i);
        bool is_gpu = i < plan->gpu_count;

        devices[i].name = planned->name;
        if (!planned->emulated &&
            assign(&assigner, planned, is_gpu, is_last_of_resource(plan, i), &devices[i]) < 0)
            r = error_under(err, "%s \"%s\"", is_gpu ? "GPU" : "device", planned->name);
    }

    map_cleanup(&assigner.given);
    map_cleanup(&assigner.attached);
    *ret = (struct assignment){devices, len};
    return r;
}

int devices_check_groups(struct assignment assignment, struct pci_bus *bus, struct error *err)
{
    for (size_t i = 0; i < assignment.len; i++) {
        const struct assigned_device *device = &assignment.devices[i];
        const char *fault = device->bus == DEVICE_PCI && device->function
                                ? pci_group_fault(bus, device->function)
                                : NULL;
        if (fault)
            return error_set(err, -EBUSY, "device \"%s\": %s", device->name, fault);
    }
    return 0;
}
