# A claim beside the user's own placement rules, all of which must survive.
kind: Node
environment: ["H100_ADDRESSES=0000:17:00.0,0000:2a:00.0,0000:3d:00.0"]
---
kind: GPUClass
metadata: {name: h100}
spec:
  resourceName: nvidia.com/GH100_H100
  resourcePCIAddressEnvVarName: H100_ADDRESSES
  tolerations: [{key: gpu, operator: Exists}]
---
kind: GPUClaim
metadata: {name: pair, namespace: team, uid: 5d9f3a60-11c2-4a8e-b1de-7c2a9e4b5f02}
spec:
  className: h100
  count: 2
  nodeSelector: {rack: a}
  tolerations: [{key: reserved, value: team}]
status:
  nodeName: gpu-3
  conditions: [{type: Bound, status: "True"}]
---
kind: VirtualMachine
metadata:
  name: trainer
  namespace: team
  uid: 0b0e5c1e-6a52-4c57-9d0c-3f1f6f0a7a01
spec:
  antiAffinity: {group: trainers, mode: Required, topologyKey: rack}
  priorityClassName: research
  schedulerName: batch
  terminationGracePeriodSeconds: 120
  nodeSelector: {disk: ssd}
  tolerations: [{key: gpu, operator: Exists}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: zone, operator: In, values: [east]}]
        - matchFields: [{key: metadata.name, operator: NotIn, values: [gpu-9]}]
        - {}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: zone, labelSelector: {matchLabels: {app: db}}}
  instance:
    cpu: {vcpus: 8}
    memory: {size: 32Gi}
    gpus:
    - {name: held, claimName: pair}
    - {name: extra, className: h100}
    interfaces: [{name: pod, masquerade: {}}]
  networks: [{name: pod, pod: {}}]
