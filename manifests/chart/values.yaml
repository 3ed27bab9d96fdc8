# No image is published. Build them with `make images`, push them, and name them here.
# An empty tag means the chart's appVersion.
controller:
  image:
    repository: localhost/davit-controller
    tag: ""
launcher:
  image:
    repository: localhost/davit-launcher
    tag: ""
imagePullPolicy: IfNotPresent
# For the controller and the node agent, each in its namespace.
# VM pods use those of their namespace's default service account.
imagePullSecrets: []

# One replica leads; the others keep warm caches.
replicas: 2

# Run guests without KVM, and allow the resource davit.dev/emulated-gpu. Slow: for trying Davit.
emulation: false

# virt.virtink.smartx.com serves Virtink's manifests instead, and installs that CRD.
vmApiGroup: davit.dev

# vCPUs for each requested CPU, where neither a VM nor its class says.
cpuAllocationRatio: 10

gpu:
  # false turns off GPUClasses and GPUClaims, with their webhooks and the rights over nodes.
  enabled: true
  # forbidden: only VMs get a managed GPU, and only by class or claim.
  rawResourceNames: allowed
  # Resources that count as managed though no class has them, such as nvidia.com/GH100_H100.
  resourceNames: []
  # Namespaces whose pods are not checked. A pod there can take a held GPU.
  exemptNamespaces: []
  # How long a node may have too few GPUs before holds on it are lost.
  lossGracePeriod: 5m

# The node agent, which offers KVM, tun and vhost-net, and whatever `providers` lists.
node:
  enabled: true
  image:
    repository: localhost/davit-node
    tag: ""
  # It mounts folders of the host, so it gets a namespace of its own, with Pod Security `privileged`.
  # Name the release's namespace to have none created.
  namespace: davit-node
  # `davit-node probe` prints a list to start from.
  providers: []
  kubeletDir: /var/lib/kubelet
  # Where the runtime reads CDI files. Empty turns CDI off.
  cdiDir: /var/run/cdi
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
  - operator: Exists
  resources:
    requests:
      cpu: 5m
      memory: 16Mi

# Of the certificate for the webhooks and the metrics. It is replaced before it expires.
certificateLifetime: 8760h
certManager:
  # Let cert-manager issue it. Otherwise the controller does.
  enabled: false

metrics:
  # Service accounts that may scrape, each as {name: ..., namespace: ...}.
  readers: []
  # These two need the Prometheus Operator. Give them the labels that your Prometheus selects.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

logLevel: info

# The rest is for the controller's pods.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 512Mi
nodeSelector: {}
tolerations: []

# Also render the Namespace. Helm cannot install into one that it has yet to create, so this is
# for `helm template`.
createNamespace: false
