/* Each case changes the facts of a healthy cluster, and names the one finding that must follow. */
#include "api/shipped_crds.h"
#include "cli/doctor/diagnosis.h"
#include "cli/doctor/facts.h"
#include "cli/doctor/trials.h"
#include "support.h"

#define LABELS(component) \
    "labels: {app.kubernetes.io/name: davit, app.kubernetes.io/component: " component "}"
#define READY "conditions: [{type: Ready, status: 'True'}]"
#define UNITS \
    "{davit.dev/kvm: 1k, davit.dev/tun: 1k, davit.dev/vhost-net: 1k, nvidia.com/H100_SXM: 1}"
#define WEBHOOKS "{value: {webhooks: [{clientConfig: {service: {namespace: virt}}}]}}"

static const char healthy[] =
    "wishes: {namespace: team}\n"
    "version: {value: {serverVersion: {gitVersion: v1.30.2-gke.1}}}\n"
    "deployments: {value: {items: [{metadata: {name: davit-controller, namespace: virt, " LABELS(
        "controller") "},\n"
                      "  spec: {replicas: 2, template: {spec: {containers: [{name: controller, "
                      "image: 'r/c:1',\n"
                      "    args: ['--launcher-image=r/l:1'], ports: [{name: webhook, "
                      "containerPort: 10260}]}]}}},\n"
                      "  status: {readyReplicas: 2}}]}}\n"
                      "controllerPods: {value: {items: [{status: {" READY "}}]}}\n"
                      "mutatingWebhooks: " WEBHOOKS "\n"
                      "validatingWebhooks: " WEBHOOKS "\n"
                      "emptyVM: {value: {}, warnings: 'Warning: there is no kernel and no disk to "
                      "boot from'}\n"
                      "daemonSets: {value: {items: [\n"
                      "  {metadata: {name: davit-node, namespace: agents, " LABELS(
                          "node") "},\n"
                                  "   status: {desiredNumberScheduled: 1, currentNumberScheduled: "
                                  "1, numberReady: 1}},\n"
                                  "  {metadata: {name: cilium}, status: {desiredNumberScheduled: "
                                  "1}}]}}\n"
                                  "ciliumConfig: {value: {data: {datapath-mode: veth, "
                                  "kube-proxy-replacement: 'false'}}}\n"
                                  "agentPods: {value: {items: [{spec: {nodeName: one}, status: "
                                  "{" READY "}}]}}\n"
                                  "nodes: {value: {items: [{metadata: {name: one},\n"
                                  "  status: {capacity: " UNITS ", allocatable: " UNITS ", " READY
                                  "}}]}}\n"
                                  "probes: {one: {value: {cpu: {vendor: Intel, canVirtualize: "
                                  "true}, iommu: {groups: 9},\n"
                                  "  deviceNodes: {/dev/vfio/vfio: true},\n"
                                  "  cards: [{kind: GPU, address: '0000:41:00.0', id: '10de:2330', "
                                  "boundToVFIO: true}],\n"
                                  "  resources: [{name: nvidia.com/H100_SXM, type: vfio-pci, "
                                  "devices: [{id: a}]}]}}}\n"
                                  "classes: {value: {items: [{metadata: {name: h100}, spec: "
                                  "{resourceName: nvidia.com/H100_SXM},\n"
                                  "  status: {capacity: 1, " READY "}}]}}\n"
                                  "namespace: {value: {metadata: {name: team}}}\n"
                                  "podAsController: {value: {}}\n";

/* Where the first VM field is, in the list of CRDs and in the controller's description. */
#define CRD_SPEC \
    "/crds/value/items/0/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties"
#define KNOWN_SPEC "/description/value/fields/virtualmachines/spec"
#define CONTROLLER "/deployments/value/items/0"
#define FLAGS CONTROLLER "/spec/template/spec/containers/0/args"
#define AGENT "/daemonSets/value/items/0"
#define NODE "/nodes/value/items/0"
#define PROBE "/probes/one/value"
#define CLASS "/classes/value/items/0"
#define CALL_FAILED(cause) \
    "/emptyVM: {error: 'failed calling webhook \"mutate-virtualmachine.davit.dev\": " cause "'}\n"
#define REFUSED(cause) "{error: 'error when creating \"STDIN\": " cause "'}\n"
#define NO_KVM NODE "/status/allocatable/davit.dev|kvm: '0'\n"
#define NOT_OFFERED                                         \
    PROBE "/resources: []\n/classes/value/items: []\n" NODE \
          "/status/allocatable/nvidia.com|H100_SXM: 0\n"

static json_object *step_into(json_object *parent, const char *key)
{
    if (json_object_is_type(parent, json_type_array))
        return json_object_array_get_idx(parent, strtoul(key, NULL, 10));
    return jmember(parent, key);
}

/* In `path`, a bar stands for a slash that is part of a key. A NULL `value` removes the member. */
static void change(json_object *parent, const char *path, json_object *value)
{
    CLEANUP(string_list) struct string_list keys = {0};

    string_list_split(&keys, path, "/");
    for (size_t i = 0; i + 1 < keys.len; i++)
        parent = step_into(parent, keys.items[i]);
    ck_assert_msg(parent, "the facts have no place for %s", path);

    char *key = keys.items[keys.len - 1];
    while (strchr(key, '|'))
        *strchr(key, '|') = '/';
    if (json_object_is_type(parent, json_type_array))
        json_object_array_put_idx(parent, strtoul(key, NULL, 10), json_object_get(value));
    else if (value)
        jset(parent, key, json_object_get(value));
    else
        json_object_object_del(parent, key);
}

/* `changes` maps paths to new values. */
static json_object *facts_with(const char *changes)
{
    json_object *facts = keep(json_from_text(json_text(yaml(healthy))));
    json_object *crds = shipped_crds();

    jappend(crds, JOBJ({"metadata", JOBJ({"name", jstr(CONSOLE_LOG_CRD)})}));
    jset(facts, FACT_CRDS, JOBJ({"value", JOBJ({"items", crds})}));
    jset(facts, FACT_DESCRIPTION,
         JOBJ({"value", JOBJ({"version", jstr(DAVIT_VERSION)}, {"fields", shipped_fields()})}));

    json_object *wanted = yaml(changes);
    json_object_object_foreach(wanted, path, value)
        change(facts, path, value);
    return facts;
}

static json_object *report_on(json_object *facts)
{
    CLEANUP(report) struct report report = {0};

    diagnose(facts, &report);
    return keep(report_to_json(&report));
}

TEST(doctor_finds_nothing_wrong_with_a_healthy_cluster)
{
    json_object *report = report_on(facts_with("{}"));

    ck_assert_msg(jget_int(report, "counts.failed") + jget_int(report, "counts.warning") == 0, "%s",
                  json_text(report));
    ck_assert_int_eq(jget_int(report, "counts.unchecked"), 1);
}

static const struct {
    const char *changes;
    const char *level;
    const char *message;
    const char *remedy;
} faults[] = {
    {"/version: {error: refused}", "failed", "nothing else was checked: refused", "kubeconfig"},
    {"/version/value/serverVersion/gitVersion: v1.29.9", "failed", "needs 1.30", "Upgrade"},
    {"/version/value/serverVersion/gitVersion: dev", "unchecked", "version is \"dev\""},
    {NODE "/status/nodeInfo: {kubeletVersion: v1.28.0}", "failed", "kubelet is v1.28.0", "Upgrade"},

    {"/crds/value: {}", "failed", "gpuclaims.davit.dev is not installed", "apply -f crds/"},
    {"/crds/value: {}", "warning", "there can be no VirtualMachinePools", "apply -f crds/"},
    {"/crds/value: {}", "warning", "gpuusages.davit.dev is not installed", "apply -f crds/"},
    {CRD_SPEC "/runPolicy: null", "failed", "that the controller knows: spec.runPolicy", "crds/"},
    {KNOWN_SPEC "/runPolicy: null", "warning", "does not know: spec.runPolicy", "no effect"},
    {KNOWN_SPEC "/future: true", "failed", "controller knows: spec.future", "crds/"},
    {CRD_SPEC "/runPolicy: null\n/description: {error: unknown flag}", "warning",
     "this plugin knows"},
    {"/description: {error: unknown flag}", "unchecked", "older than this plugin"},
    {"/crds/value/items/1/spec/versions/0/schema/openAPIV3Schema: {}", "ok",
     "gpuclasses.davit.dev has"},
    {"/crds/value/items/1/spec/versions/0/served: false", "failed", "not served"},
    {"/crds/value/items/1/metadata/deletionTimestamp: now", "failed", "being deleted"},
    {"/crds: {error: Forbidden}\n/vms: {error: x, notFound: true}", "failed", "is not installed"},
    {FLAGS ": [--vm-api-group, virt.virtink.smartx.com]", "failed", "smartx.com is not installed"},

    {"/deployments/value/items: []", "failed", "No namespace has the controller", "Install"},
    {"/deployments/value/items: []", "warning", "GPUClasses still exist"},
    {"/deployments/value/items: []", "failed", "has no controller to call"},
    {"/deployments: {error: Forbidden}", "unchecked", "controller's Deployment: Forbidden"},
    {CONTROLLER "/spec/replicas: 0", "failed", "scaled to 0"},
    {CONTROLLER "/status/readyReplicas: 1", "warning", "virt/davit-controller has 1 of 2"},
    {CONTROLLER "/status: {conditions: [{type: ReplicaFailure, message: violates PodSecurity}]}",
     "failed", "pods are refused", "privileged"},
    {CONTROLLER "/status: {}\n/controllerPods/value/items/0/status:\n"
                "  containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]",
     "failed", "cannot get its image", "make images"},
    {"/controllerPods/value/items/0/status:\n"
     "  containerStatuses: [{lastState: {terminated: {reason: OOMKilled}}}]",
     "warning", "has exited (OOMKilled)", "memory limit"},
    {FLAGS ": ['--launcher-image=localhost/davit-launcher:1']", "warning", "no node can pull"},
    {FLAGS ": ['--launcher-image=r:5000/l:2@sha256:0']", "warning",
     "tag 1, and the launcher's has 2"},
    {FLAGS ": [--a=1, --api-token=abc, --Password, def, --b]", "info",
     "--a=1 --api-token=(hidden) --Password (hidden) --b"},
    {"/description/value/version: '9'", "warning", "controller is 9"},

    {"/mutatingWebhooks: {error: x, notFound: true}", "failed", "davit is not installed", "chart"},
    {"/mutatingWebhooks/value/webhooks/0/clientConfig/service/namespace: old", "failed",
     "calls the namespace old"},
    {"/emptyVM: {value: {}}", "failed", "without an answer from the webhooks"},
    {CALL_FAILED("context deadline exceeded"), "failed", "cannot call", "port 10260"},
    {CALL_FAILED("Address is not allowed"), "failed", "cannot call", "hostNetwork=true"},
    {CALL_FAILED("x509: unknown authority"), "failed", "cannot call", "caBundle"},
    {CALL_FAILED("no endpoints available"), "failed", "cannot call", "controller running"},
    {"/emptyVM: {error: 'failed calling webhook \"a.example.com\": x'}", "failed", "not Davit's"},
    {"/emptyVM: {error: Forbidden}", "unchecked", "could not be tried"},
    {"/foreignPod: {error: 'failed calling webhook \"mutate-pod.davit.dev\": x'}", "failed",
     "nothing to do with Davit"},

    {"/ciliumConfig/value/data/datapath-mode: netkit", "warning", "netkit", "masquerade"},
    {"/ciliumConfig/value/data/kube-proxy-replacement: 'true'", "failed", "reach no Service",
     "socketLB.hostNamespaceOnly"},
    {"/ciliumConfig/value/data/bpf-lb-sock: 'true'", "warning", "only through kube-proxy"},
    {"/ciliumConfig: {error: Forbidden}", "unchecked", "Cilium's settings"},
    {"/daemonSets/value/items/1: {metadata: {name: aws-node}, status: {desiredNumberScheduled: "
     "1},\n"
     "  spec: {template: {spec: {containers: [{image: 'cni:v1.19'}]}}}}",
     "info", "the AWS VPC CNI"},

    {"/daemonSets/value/items: []", "warning", "agent's DaemonSet", "node.enabled"},
    {AGENT "/status: {desiredNumberScheduled: 1}\n/agentEvents: {value: {items: [\n"
           "  {message: insufficient quota to match these scopes, lastTimestamp: '2'},\n"
           "  {message: older, lastTimestamp: '1'}]}}",
     "failed", "insufficient quota", "criticalPodQuotas"},
    {PROBE "/kubeletError: Permission denied", "failed", "connect to the kubelet", "spc_t"},
    {PROBE "/kubeletError: No such file or directory", "failed", "the kubelet", "node.kubeletDir"},
    {PROBE "/driverError: this cluster has no DRA", "failed", "has no DRA", "dra-driver.md"},
    {"/probes/one: {error: 'pods \"a\" is forbidden: cannot create resource \"pods/exec\"'}",
     "unchecked", "you may not use pods/exec"},
    {"/probes: {}", "unchecked", "IOMMU and VFIO were not checked"},

    {NO_KVM, "failed", "offers no davit.dev/kvm", "kvm_intel"},
    {NO_KVM, "failed", "No node that was checked"},
    {NO_KVM PROBE "/cpu: {canVirtualize: false}", "failed", "no davit.dev/kvm", "firmware"},
    {NO_KVM PROBE "/cpu: {canVirtualize: false, isVirtual: true}", "failed", "kvm", "nested"},
    {NO_KVM PROBE "/deviceNodes/|dev|kvm: true", "failed", "kvm", "has not registered"},
    {NO_KVM FLAGS ": [--emulation]", "ok", "all that emulated guests need"},
    {NODE "/status/allocatable/davit.dev|vhost-net: '0'", "failed", "vhost-net", "vhost_net"},
    {NODE "/status/conditions: []", "warning", "not ready"},
    {"/wishes/nodes: [one, two]", "failed", "no Linux node named \"two\""},
    {"/selectedNodes: {value: {items: []}}", "failed", "no node matches"},

    {PROBE "/iommu/groups: 0", "failed", "IOMMU is off", "intel_iommu=on"},
    {PROBE "/iommu/groups: 0\n" PROBE "/cpu/vendor: AMD", "failed", "IOMMU is off", "AMD-Vi"},
    {PROBE "/iommu/remapsInterrupts: false", "warning", "not remapped"},
    {PROBE "/deviceNodes: {}", "failed", "no VFIO", "vfio-pci"},
    {PROBE "/deviceNodes: {/dev/iommu: true}", "ok", "with iommufd"},
    {PROBE "/resources/0/devices/1: {id: b, fault: shares a group}", "failed",
     "1 of 2 units of nvidia.com/H100_SXM cannot go to a VM. The first is b: shares a group"},
    {NODE "/status/allocatable/nvidia.com|H100_SXM: 0", "failed", "the kubelet offers none"},
    {PROBE "/resources/0/deviceClassName: h100\n" NODE "/status/allocatable/nvidia.com|H100_SXM: 0",
     "ok", "1 ready for the DeviceClass h100"},
    {PROBE "/cards/1: {kind: NVSwitch}", "warning", "error 802", "vfio-board"},
    {NOT_OFFERED, "warning", "no device plugin offers them", "node.providers"},
    {NOT_OFFERED PROBE "/cards/0: {fault: bound to nouveau}", "warning", "bound to nouveau"},
    {NOT_OFFERED PROBE "/cards/0: {fault: x}\n" NODE "/status/capacity: {nvidia.com/gpu: 1}",
     "info", "serve containers"},

    {NOT_OFFERED NODE "/metadata/labels: {nvidia.com/gpu.workload.config: vm-vgpu}", "failed",
     "labelled for vGPUs", "vgpuType"},

    {CLASS "/spec/resourceName: nvidia.com/H100", "failed", "but some offer nvidia.com/H100_SXM"},
    {CLASS "/spec/resourceName: amd.com/MI300", "warning", "no node offers", "scaled to zero"},
    {CLASS "/spec/resourceName: nvidia.com/gpu", "failed", "is for containers"},
    {CLASS "/spec: {deviceClassName: vfio}", "ok", "publish 1 of the DeviceClass vfio"},
    {CLASS "/spec: {deviceClassName: vfio}\n" CLASS
           "/status: {conditions: [{type: Ready, status: 'False', reason: NoGPUs}]}",
     "warning", "no node publishes", "resourceslices"},
    {CLASS "/spec: {deviceClassName: vfio}\n" CLASS
           "/status: {conditions: [{type: Ready, status: 'False', reason: DRAUnavailable}]}",
     "failed", "takes no orders", "1.34"},
    {NODE "/status/capacity/nvidia.com|H100_SXM: 8", "warning", "Only 1 of 8"},
    {CLASS "/status/conditions/1: {type: Enforced, status: 'False', reason: PolicyMissing}",
     "failed", "does not protect", "Apply the chart"},
    {"/nodes: {error: Forbidden}", "ok", "h100: the nodes offer 1"},

    {"/namespace: {error: x, notFound: true}", "failed", "team does not exist"},
    {"/podAsController: " REFUSED("violates PodSecurity"), "failed", "refused", "Exempt the"},
    {"/podAsController: " REFUSED("any security context constraint"), "failed", "refused",
     "openshift"},
    {"/podAsController: {error: 'The pods \"a\" is invalid: the policy denied request'}", "failed",
     "denied request", "Change the policy"},
    {"/podAsController: {error: cannot impersonate}\n/podAsUser: " REFUSED("violates PodSecurity"),
     "warning", "unless the controller is exempt"},
    {"/podAsController: null\n/podAsUser: " REFUSED("exceeded quota"), "failed", "exceeded quota"},
    {"/podAsController: null\n/podAsUser: " REFUSED(
         "cannot create resource") "/namespace/value/metadata/labels: "
                                   "{pod-security.kubernetes.io/enforce: baseline}",
     "warning", "level baseline"},
    {"/podAsController/value: {spec: {containers: [{name: launcher, resources: {limits: {cpu: "
     "1}}}]}}",
     "warning", "CPU limit of 1"},
    {"/podAsController/value: {spec: {containers: [{name: launcher}, {name: proxy}]}}", "warning",
     "adds the container proxy"},
    {"/quotas: {value: {items: [{status: {hard: {memory: 1Gi}, used: {memory: 1024Mi}}}]}}",
     "warning", "no room left of its 1Gi memory"},
    {"/limitRanges: {value: {items: [{spec: {limits: [{type: Pod, max: {memory: 2Gi}}]}}]}}",
     "warning", "more than memory=2Gi"},
    {"/limitRanges: {value: {items: [{spec: {limits: [{type: Container, max: {cpu: 1}}]}}]}}",
     "failed", "would get no pod", "LimitRange's max"},
    {"/vms: {value: {items: [{metadata: {labels: {" LABEL_DOCTOR_RUN ": a}}}]}}", "warning",
     "another run"},
};

TABLE_TEST(doctor_names_a_fault_and_its_remedy, faults)
{
    json_object *report = report_on(facts_with(faults[_i].changes));

    JSON_FOREACH(finding, jget(report, "findings")) {
        if (text_equal(jget_str(finding, "level"), faults[_i].level) &&
            strstr(jget_str(finding, "message"), faults[_i].message)) {
            assert_contains(jget_str(finding, "remedy"), text_or(faults[_i].remedy, ""));
            return;
        }
    }
    ck_abort_msg("no %s \"%s\" in %.3500s", faults[_i].level, faults[_i].message,
                 json_text(report));
}

static const char *const harmless[] = {
    "/ciliumConfig/value/data: {kube-proxy-replacement: 'true', bpf-lb-sock-hostns-only: 'true'}",
    "/ciliumConfig/value/data/datapath-mode: netkit\n/wishes/binding: masquerade",
    "/ciliumConfig/value/data/datapath-mode: netkit\n/daemonSets/value/items/1/status: {}",
    PROBE "/cards/1: {kind: GPU, fault: the host shows its screen there}",
    PROBE "/cards/1: {kind: NVSwitch}\n" PROBE "/resources/0/type: vfio-board",
    PROBE "/resources: []",
    "/nodes/value/items/1: {status: {nodeInfo: {operatingSystem: windows}}}",
    "/nodes/value/items/1: {metadata: {name: broken}}\n/wishes/nodes: [one]",
    "/agentEvents: {value: {items: [{message: refused long ago}]}}",
    "/quotas: {value: {items: [{status: {hard: {services: 0}}}]}}",
};

TABLE_TEST(doctor_raises_no_false_alarm, harmless)
{
    json_object *report = report_on(facts_with(harmless[_i]));

    ck_assert_msg(jget_int(report, "counts.failed") + jget_int(report, "counts.warning") == 0,
                  "%.3500s", json_text(report));
}

TEST(doctor_calls_nothing_ok_that_it_could_not_read)
{
    json_object *facts = facts_with("/probes: null\n/podAsController: null");

    json_object_object_foreach(facts, name, answer) {
        (void)answer;
        if (!text_has_word(FACT_VERSION " " FACT_WISHES, name))
            jset(facts, name, JOBJ({"error", jstr("Forbidden")}));
    }
    assert_json(jget(report_on(facts), "counts"),
                "{ok: 1, info: 2, unchecked: 12, warning: 0, failed: 0}");
}

TEST(doctor_takes_the_controller_that_the_webhooks_call)
{
    json_object *facts =
        facts_with("/deployments/value/items/1: {metadata: {namespace: tenant, " LABELS(
            "controller") "}}\n" CONTROLLER "/metadata/creationTimestamp: '2026'");

    ck_assert_str_eq(namespace_of(facts_controller(facts)), "virt");
}

TEST(doctor_merges_nodes_and_cleans_text)
{
    CLEANUP(report) struct report report = {.section = "Nodes"};
    CLEANUP(heap) char *text = NULL;
    size_t len = 0;
    FILE *stream = open_memstream(&text, &len);

    for (int i = 0; i < 7; i++) {
        report.node = arena_printf(&test_arena, "n%d", i);
        report_add(&report, LEVEL_FAILED, "Fix\x1b[2J.", "a\n  ok \xff");
    }
    report_print(&report, stream);
    fclose(stream);
    ck_assert_str_eq(text, "Nodes\n"
                           "  FAILED     n0, n1, n2, n3, n4 and 2 more: a   ok ?\n"
                           "             Remedy: Fix [2J.\n\n"
                           "Failed: 1. Warnings: 0. Unchecked: 0. Ok: 0.\n");

    report_add(&report, LEVEL_INFO, NULL, "%0100000d", 1);
    ck_assert_uint_lt(strlen(json_text(report.findings)), 2000);
}

TEST(doctor_tries_the_pod_that_the_controller_would_build)
{
    json_object *facts =
        facts_with(FLAGS ": [--cpu-allocation-ratio=4]\n"
                         "/quotas: {value: {items: [{spec: {hard: {limits.cpu: 9}}}]}}");
    json_object *pod = keep(trial_vm_pod(facts, &test_arena).pod);
    json_object *launcher = jfind(jget(pod, "spec.containers"), "name", "launcher");

    ck_assert_str_eq(namespace_of(pod), "team");
    ck_assert_str_eq(jget_str(launcher, "resources.requests.cpu"), "500m");
    ck_assert_str_eq(jget_str(launcher, "resources.limits.cpu"), "2");
    assert_contains(json_text(jget(launcher, "securityContext")), "NET_ADMIN");
}
