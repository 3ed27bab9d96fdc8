#include "resolve/raw_gpus.h"

#include "base/text.h"

static bool is_listed(const char *list, const char *resource)
{
    CLEANUP(string_list) struct string_list names = {0};

    string_list_split(&names, text_or(list, ""), ", ");
    for (size_t i = 0; i < names.len; i++) {
        if (text_equal(names.items[i], resource))
            return true;
    }
    return false;
}

void raw_gpu_check(const char *resource, const char *path, const struct resolve_context *context,
                   struct faults *faults)
{
    if (!context->settings->raw_gpus_forbidden)
        return;

    const struct gpu_class *class = gpu_catalog_owner(context->catalog, resource);
    if (class)
        faults_add(faults, path,
                   "%s is only for a VirtualMachine with className \"%s\", or with a claim",
                   resource, class->meta.name);
    else if (is_listed(context->settings->gpu_resource_names, resource))
        faults_add(faults, path, "%s may only be ordered through a GPUClass, and none has it",
                   resource);
}

/* Consumes `path`. */
static void check(const char *resource, char *path, const struct resolve_context *context,
                  struct faults *faults)
{
    raw_gpu_check(resource, path, context, faults);
    free(path);
}

static void check_resource_list(json_object *resources, const char *side,
                                const struct resolve_context *context, struct faults *faults)
{
    json_object *quantities = jget(resources, side);

    if (!json_object_is_type(quantities, json_type_object))
        return;
    json_object_object_foreach(quantities, name, amount) {
        if (!text_equal(json_object_get_string(amount), "0"))
            check(name, xasprintf("spec.resources.%s[%s]", side, name), context, faults);
    }
}

void raw_gpus_check(const struct vm *vm, const struct resolve_context *context,
                    struct faults *faults)
{
    if (!context->settings->raw_gpus_forbidden)
        return;

    for (size_t i = 0; i < vm->gpu_count; i++)
        check(vm->gpus[i].resource, xasprintf("spec.instance.gpus[%zu].resourceName", i), context,
              faults);
    for (size_t i = 0; i < vm->host_device_count; i++)
        check(vm->host_devices[i].resource,
              xasprintf("spec.instance.hostDevices[%zu].resourceName", i), context, faults);

    CLEANUP(json) json_object *resources = json_from_text(vm->resources);
    check_resource_list(resources, "requests", context, faults);
    check_resource_list(resources, "limits", context, faults);
}
