#include "guest/cloud_init.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "guest/tool.h"

static int write_member(const char *folder, const char *name, const char *text, struct error *err)
{
    CLEANUP(heap) char *path = xasprintf("%s/%s", folder, name);

    return file_write(path, text, err);
}

int cloud_init_write_iso(const struct plan *plan, const struct plan_cloud_init *content,
                         const char *path, struct error *err)
{
    CLEANUP(heap) char *folder = xasprintf("%s.d", path);

    /* The VM's UID, not the pod's: with a new instance id, cloud-init would start over. */
    CLEANUP(json)
    json_object *metadata =
        JOBJ({"instance-id", jstr(plan->uid)}, {"local-hostname", jstr(plan->name)});

    if (mkdir(folder, 0700) < 0)
        return error_from_errno(err, "cannot create %s", folder);
    if (write_member(folder, "meta-data", json_text(metadata), err) < 0 ||
        write_member(folder, "user-data", text_or(content->user_data, ""), err) < 0)
        return error_code(err);
    if (!text_empty(content->network_data) &&
        write_member(folder, "network-config", content->network_data, err) < 0)
        return error_code(err);

    const char *const argv[] = {"genisoimage", "-quiet",  "-volid", "cidata", "-joliet",
                                "-rock",       "-output", path,     folder,   NULL};
    return tool_run(argv, err);
}
