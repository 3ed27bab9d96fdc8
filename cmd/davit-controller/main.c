#include "api/group.h"
#include "api/shipped_crds.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/daemon.h"

/* jemalloc reads this: one thread needs one arena, and unused pages go back to the kernel soon. */
const char *malloc_conf = "narenas:1,dirty_decay_ms:1000,thp:never";

struct arguments {
    struct daemon_options daemon;
    const char *raw_gpus;
    const char *vm_group;
    const char *log_level;
    bool help;
    bool version;
    bool describe;
};

#define AT(member) offsetof(struct arguments, member)

static const struct flag flags[] = {
    {"launcher-image", FLAG_STRING, AT(daemon.pods.launcher_image),
     "localhost/davit-launcher:" DAVIT_VERSION, "The image of VM pods and holder pods."},
    {"cpu-allocation-ratio", FLAG_MILLI, AT(daemon.pods.cpu_ratio_milli), "10",
     "vCPUs for each requested CPU, where neither a VM nor its class says."},
    {"enable-gpu", FLAG_BOOL, AT(daemon.pods.gpu_enabled), "true",
     "Serve GPUClasses and GPUClaims."},
    {"gpu-raw-resource-names", FLAG_STRING, AT(raw_gpus), "allowed",
     "allowed or forbidden: whether pods and VMs may name a managed GPU by its resource."},
    {"gpu-resource-names", FLAG_STRING, AT(daemon.pods.gpu_resource_names), NULL,
     "Resources, with commas between, that count as managed though no class has them."},
    {"slow-start-notice", FLAG_DURATION, AT(daemon.pods.slow_start_ms), "30s",
     "How long a start may wait on a silent scheduler or node before its VM says so."},
    {"gpu-loss-grace-period", FLAG_DURATION, AT(daemon.pods.loss_grace_ms), "5m",
     "How long a node may have too few GPUs before holds on it are lost."},
    {"max-migrations", FLAG_INT, AT(daemon.pods.migrations_in_cluster), "5",
     "How many guests may migrate at once in the cluster."},
    {"max-migrations-per-node", FLAG_INT, AT(daemon.pods.migrations_per_node), "2",
     "How many guests a node may send at once, and how many it may receive."},
    {"migration-start-timeout", FLAG_DURATION, AT(daemon.pods.migration_start_ms), "10m",
     "How long a migration's target pod may take to get a node, and again to start."},
    {"migration-send-timeout", FLAG_DURATION, AT(daemon.pods.migration_send_ms), "2h",
     "The longest that sending a guest may take."},
    {"emulation", FLAG_BOOL, AT(daemon.pods.emulation), "false",
     "Run guests without KVM, and allow emulated GPUs."},
    {"vm-api-group", FLAG_STRING, AT(vm_group), API_GROUP,
     "Or " VIRTINK_GROUP ", to serve Virtink's manifests."},
    {"kubeconfig", FLAG_STRING, AT(daemon.kubeconfig), NULL,
     "Otherwise $KUBECONFIG, the pod's service account, or ~/.kube/config."},
    {"kube-api-qps", FLAG_MILLI, AT(daemon.manager.qps_milli), "0",
     "Requests a second; 0 for no limit."},
    {"kube-api-burst", FLAG_INT, AT(daemon.manager.burst), "100",
     "Requests allowed at once above that."},
    {"leader-elect", FLAG_BOOL, AT(daemon.manager.leader_elect), "false",
     "Write only while holding the Lease davit-controller."},
    {"leader-election-namespace", FLAG_STRING, AT(daemon.manager.leader_namespace), "davit-system",
     "Where the Lease, the Services and the certificate's Secret are."},
    {"leader-elect-lease-duration", FLAG_DURATION, AT(daemon.manager.lease_duration_ms), "15s",
     "How long a standby waits for a silent leader."},
    {"leader-elect-renew-deadline", FLAG_DURATION, AT(daemon.manager.renew_deadline_ms), "10s",
     "How long a leader that cannot renew goes on."},
    {"leader-elect-retry-period", FLAG_DURATION, AT(daemon.manager.retry_period_ms), "2s",
     "The time between renewals."},
    {"leader-elect-termination-log", FLAG_STRING, AT(daemon.manager.termination_log), NULL,
     "The container's termination log, by which a standby learns that the leader has crashed."},
    {"health-probe-bind-address", FLAG_STRING, AT(daemon.serving.probe_address), ":8081",
     "Where /healthz and /readyz are served; 0 for nowhere."},
    {"webhook-bind-address", FLAG_STRING, AT(daemon.serving.webhook_address), ":9443",
     "Where the admission webhooks are served; 0 for nowhere."},
    {"metrics-bind-address", FLAG_STRING, AT(daemon.serving.metrics_address), ":8443",
     "Where /metrics is served, over HTTPS; 0 for nowhere."},
    {"webhook-cert-dir", FLAG_STRING, AT(daemon.serving.webhook_cert_dir), NULL,
     "A folder with tls.crt and tls.key. Without it the controller issues its own."},
    {"metrics-cert-dir", FLAG_STRING, AT(daemon.serving.metrics_cert_dir), NULL,
     "The same for metrics. Without it they use the webhooks' certificate."},
    {"certificate-lifetime", FLAG_DURATION, AT(daemon.serving.certificate_lifetime_ms), "8760h",
     "How long the controller's own certificates last."},
    {"shutdown-delay", FLAG_DURATION, AT(daemon.manager.shutdown_delay_ms), "0s",
     "How long to go on serving after SIGTERM. The Lease is released at once."},
    {"log-level", FLAG_STRING, AT(log_level), "info", "debug, info, warn or error."},
    {"zap-log-level", FLAG_STRING, AT(log_level), NULL, "The same as --log-level."},
    {"version", FLAG_BOOL, AT(version), NULL, "Print the version."},
    {"describe", FLAG_BOOL, AT(describe), NULL,
     "Print the version and the fields of each kind as JSON, for `kubectl davit doctor`."},
    {"help", FLAG_BOOL, AT(help), NULL, "Print this."},
    {0},
};

static const char *find_fault(const struct daemon_options *options)
{
    const struct kube_manager_options *manager = &options->manager;

    if (text_empty(options->pods.launcher_image))
        return "--launcher-image must not be empty";
    if (options->pods.cpu_ratio_milli < 1000)
        return "--cpu-allocation-ratio must be at least 1";
    /* Each migration keeps one of its reconciler's 32 workers busy. */
    if (options->pods.migrations_in_cluster < 1 || options->pods.migrations_in_cluster > 24)
        return "--max-migrations must be from 1 to 24";
    if (options->pods.migrations_per_node < 1)
        return "--max-migrations-per-node must be at least 1";
    if (options->pods.migration_start_ms < 1000 || options->pods.migration_send_ms < 1000)
        return "--migration-start-timeout and --migration-send-timeout must be at least 1s";
    if (options->serving.certificate_lifetime_ms < 30000)
        return "--certificate-lifetime must be at least 30s";
    if (manager->qps_milli > 0 && manager->burst < 1)
        return "--kube-api-burst must be at least 1";
    if (text_empty(manager->leader_namespace))
        return "--leader-election-namespace must not be empty";
    if (manager->lease_duration_ms <= manager->renew_deadline_ms)
        return "--leader-elect-lease-duration must be longer than --leader-elect-renew-deadline";
    if (manager->retry_period_ms < 1 || manager->renew_deadline_ms <= manager->retry_period_ms)
        return "--leader-elect-retry-period must be above 0 and below "
               "--leader-elect-renew-deadline";
    return NULL;
}

static int read_arguments(int argc, char **argv, struct arguments *arguments, struct error *err)
{
    if (flags_parse(flags, argc, argv, arguments, err) < 0)
        return error_code(err);
    if (!log_set_level(arguments->log_level))
        return error_set(err, -EINVAL, "--log-level: \"%s\" is not debug, info, warn or error",
                         arguments->log_level);

    arguments->daemon.pods.raw_gpus_forbidden = text_equal(arguments->raw_gpus, "forbidden");
    if (!arguments->daemon.pods.raw_gpus_forbidden && !text_equal(arguments->raw_gpus, "allowed"))
        return error_set(err, -EINVAL,
                         "--gpu-raw-resource-names: \"%s\" is not allowed or forbidden",
                         arguments->raw_gpus);

    arguments->daemon.pods.serves_virtink = text_equal(arguments->vm_group, VIRTINK_GROUP);
    if (!arguments->daemon.pods.serves_virtink && !text_equal(arguments->vm_group, API_GROUP))
        return error_set(err, -EINVAL,
                         "--vm-api-group: \"%s\" is not " API_GROUP " or " VIRTINK_GROUP,
                         arguments->vm_group);

    const char *fault = find_fault(&arguments->daemon);
    return fault ? error_set(err, -EINVAL, "%s", fault) : 0;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {0};
    struct error err;

    if (read_arguments(argc, argv, &arguments, &err) < 0) {
        fprintf(stderr, "davit-controller: %s\n", error_text(&err));
        return 2;
    }

    if (arguments.help) {
        puts("Usage: davit-controller [flags]\n\nTurns VirtualMachines and GPUClaims into pods.\n");
        flags_print_help(flags, stdout);
    } else if (arguments.version) {
        puts(DAVIT_VERSION);
    } else if (arguments.describe) {
        CLEANUP(json)
        json_object *all = JOBJ({"version", jstr(DAVIT_VERSION)}, {"fields", shipped_fields()});
        puts(json_text(all));
    } else if (daemon_run(&arguments.daemon, &err) < 0) {
        LOG(ERROR, "exiting", {"error", error_text(&err)});
        return 1;
    }
    return 0;
}
