/* The devices that VM pods request, which the agent offers without any configuration. */
#pragma once

struct vm_need {
    const char *resource;
    const char *path;
};

/* The list ends with a zeroed entry. */
extern const struct vm_need vm_needs[];
