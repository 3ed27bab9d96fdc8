# One static library for each folder. A folder uses only those above it.

lib_headers = include_directories('.')

# Debian 12 has no llhttp library, only its C sources in the package node-llhttp.
llhttp = dependency('libllhttp', required: false)
if not llhttp.found()
  llhttp_headers = include_directories('/usr/share/include/llhttp', is_system: true)
  llhttp = declare_dependency(
    include_directories: llhttp_headers,
    link_with: static_library('llhttp',
      '/usr/share/llhttp/api.c', '/usr/share/llhttp/http.c', '/usr/share/llhttp/llhttp.c',
      include_directories: llhttp_headers,
      c_args: '-w'))
endif

uses = [dependency('json-c'), dependency('libuv'), dependency('yaml-0.1')]
base = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('base',
    'base/arena.c', 'base/buffer.c', 'base/clock.c', 'base/error.c', 'base/fields.c', 'base/file.c',
    'base/flags.c', 'base/json.c', 'base/json_scan.c', 'base/json_trim.c',
    'base/log.c', 'base/map.c', 'base/memory.c',
    'base/names.c', 'base/quantity.c', 'base/random.c', 'base/rate.c', 'base/string_list.c', 'base/suggest.c',
    'base/table.c', 'base/text.c', 'base/timer.c', 'base/yaml.c', 'base/yaml_lines.c',
    'base/yaml_write.c',
    dependencies: uses))

uses = [base, dependency('libcurl', version: '>= 7.85'), dependency('openssl'), llhttp]
http = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('http',
    'http/base64.c', 'http/certificate.c', 'http/client.c', 'http/connection.c', 'http/curl_loop.c',
    'http/identity.c', 'http/request_reader.c', 'http/server.c', 'http/stream.c', 'http/url.c',
    dependencies: uses))

uses = [http]
kube = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('kube',
    'kube/admission.c', 'kube/authorizer.c', 'kube/cache.c', 'kube/client.c', 'kube/condition.c',
    'kube/config.c', 'kube/credentials.c', 'kube/event_log.c', 'kube/events.c',
    'kube/exec_plugin.c', 'kube/faults.c', 'kube/feed.c',
    'kube/informer.c', 'kube/kubeconfig.c', 'kube/leader.c',
    'kube/metrics.c', 'kube/object.c', 'kube/process_metrics.c', 'kube/resource.c',
    'kube/rotation.c', 'kube/serving_cert.c', 'kube/workqueue.c',
    dependencies: uses))

uses = [base]
plan = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('plan',
    'plan/address.c', 'plan/control.c', 'plan/outcome.c', 'plan/plan.c', 'plan/resources.c', 'plan/variable.c',
    dependencies: uses))

uses = [kube, plan]
api = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('api',
    'api/gpu_claim.c', 'api/gpu_class.c', 'api/related.c', 'api/vm.c', 'api/vm_lists.c',
    'api/vm_network.c', 'api/vm_privilege.c', 'api/vm_size.c', 'api/vm_status.c',
    'api/vm_storage.c', 'api/vm_validate.c', 'api/vm_warnings.c',
    dependencies: uses))

uses = [api]
pod = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('pod',
    'pod/guest_plan.c', 'pod/holder_pod.c', 'pod/limit_range.c', 'pod/node_match.c', 'pod/parts.c',
    'pod/placement.c', 'pod/raw_gpus.c', 'pod/reach.c', 'pod/resolve.c', 'pod/resolve_related.c',
    'pod/resources.c', 'pod/vm_pod.c', 'pod/vm_pod_storage.c',
    dependencies: uses))

uses = [pod]
controller = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('controller',
    'controller/admit_gpu.c', 'controller/admit_pod.c', 'controller/admit_vm.c',
    'controller/allocation.c', 'controller/amounts.c', 'controller/budget.c', 'controller/census.c',
    'controller/claim_decide.c', 'controller/claim_reconcile.c', 'controller/claim_report.c',
    'controller/class_reconcile.c', 'controller/controller.c', 'controller/daemon.c',
    'controller/demand.c', 'controller/disk_users.c', 'controller/enforcement.c', 'controller/enforcement_reconcile.c',
    'controller/holders.c', 'controller/line.c', 'controller/line_keeper.c', 'controller/lookups.c',
    'controller/node_reconcile.c', 'controller/pass.c', 'controller/pass_metrics.c',
    'controller/pod_record.c', 'controller/related_watches.c', 'controller/serving.c', 'controller/shortage.c',
    'controller/slots.c', 'controller/survey.c', 'controller/vm_decide.c',
    'controller/vm_power.c', 'controller/vm_reconcile.c', 'controller/vm_record.c', 'controller/vm_report.c',
    'controller/vm_run.c', 'controller/watches.c', 'controller/webhook.c',
    dependencies: uses))

uses = [plan]
device = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('device',
    'device/addresses.c', 'device/assign.c', 'device/locality.c', 'device/pci.c', 'device/sysfs.c',
    'device/window.c',
    dependencies: uses))

uses = [device, dependency('libmnl')]
guest = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('guest',
    'guest/attach.c', 'guest/capabilities.c', 'guest/console.c', 'guest/dhcp.c',
    'guest/dhcp_server.c', 'guest/disk_image.c', 'guest/handoff.c', 'guest/iso.c', 'guest/launch.c',
    'guest/link.c', 'guest/network.c', 'guest/patience.c', 'guest/preflight.c', 'guest/qemu_args.c',
    'guest/qemu_builder.c', 'guest/qemu_devices.c', 'guest/qemu_network.c', 'guest/qemu_storage.c',
    'guest/qmp.c', 'guest/source_image.c', 'guest/sriov.c', 'guest/storage.c', 'guest/supervisor.c',
    'guest/tool.c', 'guest/verdict.c', 'guest/volume_block.c', 'guest/volume_file.c',
    'guest/volume_fill.c',
    dependencies: uses))

wire = custom_target('wire',
  input: 'node/device_plugin.proto',
  output: ['device_plugin.pb-c.c', 'device_plugin.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@/node', '--c_out=@OUTDIR@',
            '@INPUT@'])

uses = [device, dependency('libnghttp2'), dependency('libprotobuf-c')]
node = declare_dependency(dependencies: uses, include_directories: lib_headers, sources: wire[1],
  link_with: static_library('node', wire,
    'node/agent.c', 'node/answers.c', 'node/cdi.c', 'node/channel.c', 'node/config.c', 'node/grpc.c',
    'node/inventory.c', 'node/plugin.c', 'node/preference.c', 'node/probe_report.c',
    'node/provider.c', 'node/provider_emulated.c', 'node/provider_mdev.c', 'node/provider_path.c',
    'node/provider_usb.c', 'node/provider_vfio_pci.c', 'node/registry.c',
    dependencies: uses))

embedded_crds = custom_target('embedded_crds',
  input: ['cli/embed.py', '../crds/virtualmachine.yaml', '../crds/gpuclass.yaml',
          '../crds/gpuclaim.yaml'],
  output: 'embedded_crds.c',
  command: [find_program('python3'), '@INPUT0@', '@OUTPUT@', '@INPUT1@', '@INPUT2@', '@INPUT3@'])

uses = [controller, device]
cli = declare_dependency(dependencies: uses, include_directories: lib_headers,
  link_with: static_library('cli', embedded_crds,
    'cli/arguments.c', 'cli/commands.c', 'cli/console.c', 'cli/cures.c', 'cli/gpu_report.c',
    'cli/gpus.c', 'cli/guest_access.c', 'cli/kubectl.c', 'cli/manifests.c', 'cli/power.c',
    'cli/power_plan.c', 'cli/render.c', 'cli/schema.c', 'cli/screen.c', 'cli/ssh.c', 'cli/why.c',
    'cli/world.c',
    dependencies: uses))
