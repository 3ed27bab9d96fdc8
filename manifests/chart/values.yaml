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
# For the controller's image. VM pods use those of their namespace's default service account.
imagePullSecrets: []

# One replica leads; the others keep warm caches.
replicas: 2

# Run guests without KVM, and allow the resource davit.dev/emulated-gpu. Slow: for trying Davit.
emulation: false

# vCPUs for each requested CPU, where neither a VM nor its class says.
cpuAllocationRatio: 10

gpu:
  # false turns off GPUClasses and GPUClaims, and drops the controller's rights over nodes.
  enabled: true

logLevel: info

# The rest is for the controller's pods.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
nodeSelector: {}
tolerations: []

# Also render the Namespace. Helm cannot install into one that it has yet to create, so this is
# for `helm template`.
createNamespace: false
