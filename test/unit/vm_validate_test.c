#include "support.h"

#define CLASS \
    "kind: GPUClass\nmetadata: {name: c}\nspec: {resourceName: amd.com/MI300, maxCount: 2}\n---\n"

static const struct {
    const char *vm;
    const char *message; /* NULL if it is valid. */
} cases[] = {
    {"spec: {instance: {}}", NULL},
    {"spec: {}", "spec.instance: is required"},
    {"spec: {instance: {}, sshKeys: [{secretName: a, user: 'Ann Lee'}]}", NULL},
    {"spec: {instance: {}, sshKeys: [{secretName: a, user: 'root '}]}",
     "spec.sshKeys[0].user: must be the name of a user"},
    {"spec: {instance: {}, sshKeys: [{secretName: A, user: a}]}", "spec.sshKeys[0].secretName"},
    {"spec: {instance: {}, sshKeys: [{secretName: a, user: a}, {secretName: a, user: a}]}",
     "spec.sshKeys[1]: repeats entry 0"},
    {"spec: {instance: {}, idle: {after: 10s}}", NULL},
    {"spec: {instance: {}, idle: {after: 8760h}}", NULL},
    {"spec: {instance: {}, idle: {after: 2d}}", "spec.idle.after: counts days"},
    {"spec: {instance: {}, idle: {after: 30}}", "spec.idle.after: must be a duration with a unit"},
    {"spec: {instance: {}, idle: {after: 0s}}", "spec.idle.after: must be from 10s to 8760h"},
    {"spec: {instance: {}, idle: {after: 9s}}", "spec.idle.after: must be from 10s to 8760h"},
    {"spec: {instance: {}, idle: {after: 8761h}}", "spec.idle.after: must be from 10s to 8760h"},
    {"spec: {runPolicy: always, instance: {}}", "spec.runPolicy: must be one of Once, Always"},
    {"spec: {instance: {cpu: {vcpus: '2'}}}", "spec.instance.cpu.vcpus: must be a whole number"},
    {"spec: {instance: {cpu: {vcpus: 0}}}", "spec.instance.cpu.vcpus: must be at least 1"},
    {"spec: {instance: {cpu: {allocationRatio: 0}}}", "allocationRatio: must be at least 1"},
    {"spec: {instance: {cpu: {sockets: 16, coresPerSocket: 16}}}", "must be at most 255"},
    {"spec: {instance: {cpu: {threadsPerCore: 0}}}", "cpu.threadsPerCore: must be 1, 2 or 4"},
    {"spec: {instance: {cpu: {threadsPerCore: 3}}}", "cpu.threadsPerCore: must be 1, 2 or 4"},
    {"spec: {instance: {cpu: {vcpus: 3, threadsPerCore: 2}}}", "cpu.vcpus: must be a multiple of"},
    {"spec: {instance: {cpu: {sockets: 2, coresPerSocket: 64, threadsPerCore: 2}}}",
     "cpu.threadsPerCore: makes 256 vCPUs; the limit is 255"},
    {"spec: {instance: {cpu: {threadsPerCore: 2}}, resources: {limits: {cpu: 255}}}",
     "makes 256 vCPUs"},
    {"spec: {instance: {cpu: {sockets: 2, threadsPerCore: 2, dedicatedCPUPlacement: true}},"
     " resources: {requests: {cpu: 2}}}",
     "must equal the 4 vCPUs"},
    {"spec: {instance: {cpu: {model: 'host,pmu=on'}}}", "cpu.model: must be a model's name"},
    {"spec: {instance: {cpu: {vcpus: 2, sockets: 1}}}", "together with sockets"},
    {"spec: {instance: {cpu: {vcpus: 2}}, resources: {requests: {cpu: 2}}}",
     "spec.instance.cpu.vcpus: cannot be set together with spec.resources.requests.cpu"},
    {"spec: {instance: {cpu: {allocationRatio: 2}}, resources: {requests: {cpu: 2}}}",
     "allocationRatio: cannot be set together"},
    {"spec: {instance: {memory: {size: 1GB}}}",
     "spec.instance.memory.size: \"1GB\" is not a quantity"},
    {"spec: {instance: {memory: {size: 512m}}}",
     "memory.size: must be from 16Mi to 16Ti, such as 512Mi or 4Gi; a plain number counts"},
    {"spec: {instance: {memory: {size: 8Gi}, gpus: [{name: a, resourceName: nvidia.com/A}]},"
     " resources: {requests: {memory: 4Gi}}}",
     "spec.resources.requests.memory: must not be below memory.size (8Gi)"},
    {"spec: {instance: {memory: {size: 8Gi}}, resources: {limits: {memory: 4Gi}}}",
     "spec.resources.limits.memory: must not be below"},
    {"spec: {instance: {disks: [{name: a}]}}", "disks[0].name: \"a\" has no match in spec.volumes"},
    {"spec: {instance: {}, networks: [{name: a, pod: {}}]}",
     "no match in spec.instance.interfaces"},
    {"spec: {instance: {disks: [{name: a}]}, volumes: [{name: a}]}",
     "spec.volumes[0]: must have exactly one of"},
    {"spec: {instance: {interfaces: [{name: a, mac: '01:00:5e:00:00:01'}]}}", "not a unicast"},
    {"spec: {instance: {interfaces: [{name: a, masquerade: {cidr: 10.0.2.0/31}}]}}",
     "interfaces[0].masquerade.cidr: 10.0.2.0/31 must have a prefix length from 8 to 30"},
    {"spec: {instance: {gpus: [{name: '', resourceName: ''}]}}",
     "gpus[0].name: must not be empty; spec.instance.gpus[0].resourceName: must not be empty"},
    {"spec: {instance: {gpus: [{name: 'a,b=c', className: c}]}}", "must be at most 63 lower-case"},
    {"spec: {instance: {gpus: [{name: a, className: c}, {name: a, className: c}]}}",
     "spec.instance.gpus[1].name: duplicate name \"a\""},
    {"spec: {instance: {gpus: [{name: a, className: c, claimName: d}]}}", "exactly one of"},
    {"spec: {instance: {gpus: [{name: a, claimName: d, count: 2}]}}",
     "count: goes only with className"},
    {"spec: {instance: {gpus: [{name: a, claimName: d}, {name: b, claimName: d}]}}", "named twice"},
    {"spec: {instance: {gpus: [{name: a, resourceName: amd.com/S7100}]}}",
     "is required for amd.com/S7100; by convention it is PCI_RESOURCE_AMD_COM_S7100"},
    {"spec: {instance: {gpus: [{name: a, resourceName: notnvidia.com/X}]}}", "is required for"},
    {CLASS "spec: {instance: {gpus: [{name: a, resourceName: amd.com/MI300}]}}", NULL},
    {CLASS "spec: {instance: {gpus: [{name: a, className: c, count: 2}, {name: b, className: c}]}}",
     "3 GPUs were ordered; GPUClass \"c\" allows 2"},
    {"spec: {instance: {gpus: [{name: a, className: c}]}}", "There is no GPUClass \"c\""},
    {"spec: {instance: {gpus: [{name: a, claimName: d}]}}", "There is no GPUClaim \"d\""},
    {"spec: {instance: {gpus: [{name: a, resourceName: davit.dev/emulated-gpu}]}}", "--emulation"},
    {"spec: {instance: {}, resources: {requests: {a.com/b: 1}, limits: {a.com/b: 2}}}",
     "spec.resources.requests[a.com/b]: must equal the limit"},
    {"spec: {instance: {}, resources: {limits: {a.com/b: -1}}}", "must be a whole number from 0"},

    /* Secure Boot, the TPM and the state volume. */
    {"spec: {instance: {secureBoot: true, tpm: {}}}", NULL},
    {"spec: {instance: {firmware: BIOS, tpm: {}, kernel: {image: k, cmdline: c}}}", NULL},
    {"spec: {instance: {tpm: true}}", "spec.instance.tpm: must be an object"},
    {"spec: {instance: {secureBoot: true, firmware: BIOS}}", "secureBoot: needs the firmware UEFI"},
    {"spec: {architecture: arm64, instance: {secureBoot: true}}", "secureBoot: is not supported"},
    {"spec: {instance: {secureBoot: true, kernel: {image: k, cmdline: c}}}",
     "secureBoot: cannot be set together with spec.instance.kernel"},
    {"spec: {instance: {}, stateVolume: {}}", "spec.stateVolume.claimName: "},
    {"spec: {instance: {}, stateVolume: {claimName: s}}", "no PersistentVolumeClaim \"s\""},
    {"kind: PersistentVolumeClaim\nmetadata: {name: s}\nspec: {volumeMode: Block}\n---\n"
     "spec: {instance: {}, stateVolume: {claimName: s}}",
     "the stateVolume must be a Filesystem"},
    {"spec: {instance: {disks: [{name: a}]}, stateVolume: {claimName: s},"
     " volumes: [{name: a, persistentVolumeClaim: {claimName: s}}]}",
     "spec.stateVolume.claimName: \"s\" is also the volume \"a\""},

    /* More than a VM. */
    {"spec: {instance: {}, livenessProbe: {exec: {command: [sh]}}}", "livenessProbe.exec: is not"},
    {"spec: {instance: {}, readinessProbe: {httpGet: {host: h}}}", "httpGet.host: is not allowed"},
    {"spec: {instance: {}, priorityClassName: davit-holder}",
     "priorityClassName: \"davit-holder\""},
    {"spec: {instance: {}, priorityClassName: system-node-critical}", "is reserved"},
    {"spec: {instance: {}, resources: {limits: {gpuclass.davit.dev/c: 1}}}", "are reserved"},
    {"spec: {instance: {hostDevices: [{name: a, resourceName: gpuclass.davit.dev/c}]}}",
     "is a slot"},
    {"metadata: {labels: {davit.dev/vm: other}}\nspec: {instance: {}}",
     "metadata.labels[davit.dev/vm]: names that start with davit.dev/ are reserved"},
    {"metadata: {annotations: {davit.dev/plan: '{}'}}\nspec: {instance: {}}", "are reserved"},
    {"metadata: {annotations: {cdi.k8s.io/x: a.com/gpu=all}}\nspec: {instance: {}}",
     "are reserved"},
};

TABLE_TEST(vm_faults_name_their_field, cases)
{
    const struct scene *scene = scene_resolve(yaml_documents(cases[_i].vm), false);

    if (cases[_i].message)
        assert_contains(scene->obstacle.message, cases[_i].message);
    else
        ck_assert_pstr_eq(scene->obstacle.message, NULL);
}

TEST(a_plan_too_large_for_an_annotation_is_refused)
{
    json_object *documents = yaml_documents(
        "spec: {instance: {disks: [{name: a}]}, volumes: [{name: a, cloudInit: {}}]}");
    json_object *volumes = jget(json_object_array_get_idx(documents, 0), "spec.volumes");
    char *newlines = memset(arena_alloc(&test_arena, 120001, 1), '\n', 120000);

    jset(jget(jfind(volumes, "name", "a"), "cloudInit"), "userData", jstr(newlines));
    assert_contains(scene_resolve(documents, false)->obstacle.message, "the limit is 204800");
}

TEST(spec_hash_ignores_only_the_run_policy)
{
    const char *always = vm_spec_hash(yaml("{instance: {}, runPolicy: Always}"), &test_arena);

    ck_assert_str_eq(always, vm_spec_hash(yaml("{instance: {}, runPolicy: Halted}"), &test_arena));
    ck_assert_str_ne(always, vm_spec_hash(yaml("{instance: {cpu: {vcpus: 2}}}"), &test_arena));
}
