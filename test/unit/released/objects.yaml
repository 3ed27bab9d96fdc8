apiVersion: davit.dev/v1alpha1
kind: GPUClass
metadata:
  creationTimestamp: '2026-12-25T11:09:13Z'
  finalizers:
  - davit.dev/claims
  generation: 1
  name: emulated
  resourceVersion: '445'
  uid: 5a307507-c531-461c-a6e1-2d871b418df1
spec:
  maxIdle: 72h
  onCordon: Move
  placement: Pack
  resourceName: davit.dev/emulated-gpu
status:
  capacity: 2
  conditions:
  - lastTransitionTime: '2026-12-25T11:09:14Z'
    message: The class takes orders.
    reason: Ready
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T11:09:14Z'
    message: The webhook mutate-pod.davit.dev is not installed.
    reason: WebhookMissing
    status: 'False'
    type: Enforced
  free: 0
  held: 0
  inUse: 2
  maxFreePerNode: 0
  waiting: 0
---
apiVersion: davit.dev/v1alpha1
kind: GPUClaim
metadata:
  creationTimestamp: '2026-12-25T11:09:13Z'
  finalizers:
  - davit.dev/hold
  generation: 1
  name: mine
  namespace: team
  resourceVersion: '434'
  uid: eb2d115c-4bb8-4597-a7ce-ccd3286c34b8
spec:
  className: emulated
  count: 2
status:
  attachedTo:
    name: trainer
    podUID: 470919c1-c22c-48f0-95a9-8040a583016d
    since: '2026-12-25T11:09:14Z'
    uid: eb8991dc-b536-441c-b5eb-1c9122af1f60
  boundAt: '2026-12-25T11:09:14Z'
  conditions:
  - lastTransitionTime: '2026-12-25T11:09:14Z'
    message: Holds 2 of class "emulated" on node gpu-1.
    reason: Bound
    status: 'True'
    type: Bound
  nodeName: gpu-1
  phase: Attached
---
apiVersion: davit.dev/v1alpha1
kind: VirtualMachine
metadata:
  creationTimestamp: '2026-12-25T11:09:13Z'
  generation: 1
  name: trainer
  namespace: team
  resourceVersion: '443'
  uid: eb8991dc-b536-441c-b5eb-1c9122af1f60
spec:
  antiAffinity:
    group: default
    mode: Preferred
    topologyKey: kubernetes.io/hostname
  architecture: amd64
  instance:
    cpu:
      vcpus: 2
    disks:
    - name: root
    gpus:
    - claimName: mine
      name: gpu
    interfaces:
    - name: pod
    memory:
      size: 256Mi
  networks:
  - name: pod
    pod: {}
  runPolicy: Always
  terminationGracePeriodSeconds: 30
  volumes:
  - containerDisk:
      image: example.com/debian:12
    name: root
status:
  conditions:
  - lastTransitionTime: '2026-12-25T11:09:14Z'
    message: The guest is running on node gpu-1.
    observedGeneration: 1
    reason: Running
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T11:09:14Z'
    message: ''
    observedGeneration: 1
    reason: UpToDate
    status: 'False'
    type: RestartRequired
  firstBootAt: '2026-12-25T11:09:14Z'
  lastRun:
    booted: true
    finishedAt: '2026-12-25T11:09:14Z'
    message: From the launcher.
    nodeName: gpu-1
    podUID: 7bad69f6-9ed3-482b-b87c-5471638a66db
    reason: Terminated
    specHash: d7049f194aa24d4c
    succeeded: true
  nodeName: gpu-1
  observedGeneration: 1
  phase: Running
  resetCount: 1
  restartCount: 1
  startedAt: '2026-12-25T11:09:14Z'
  vmPodName: vm-trainer-0
  vmPodUID: 470919c1-c22c-48f0-95a9-8040a583016d
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    davit.dev/control: '{"resets":1}'
    davit.dev/holds: eb2d115c-4bb8-4597-a7ce-ccd3286c34b8@gpu-1
    davit.dev/plan: '{"version":1,"name":"trainer","uid":"eb8991dc-b536-441c-b5eb-1c9122af1f60","architecture":"amd64","emulation":true,"sockets":1,"coresPerSocket":2,"memoryMiB":256,"graceSeconds":30,"disks":[{"name":"root","source":"image","bootOrder":1}],"interfaces":[{"name":"pod","link":"eth0","binding":"bridge","mac":"52:54:00:70:7e:10"}],"gpus":[{"name":"gpu.0","resource":"davit.dev/emulated-gpu","emulated":true},{"name":"gpu.1","resource":"davit.dev/emulated-gpu","emulated":true}]}'
    davit.dev/spec-hash: d7049f194aa24d4c
    kubectl.kubernetes.io/default-container: launcher
  creationTimestamp: '2026-12-25T11:09:14Z'
  generation: 2
  labels:
    davit.dev/anti-affinity-group: default
    davit.dev/vm: trainer
  name: vm-trainer-0
  namespace: team
  ownerReferences:
  - apiVersion: davit.dev/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: VirtualMachine
    name: trainer
    uid: eb8991dc-b536-441c-b5eb-1c9122af1f60
  resourceVersion: '444'
  uid: 470919c1-c22c-48f0-95a9-8040a583016d
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions:
          - key: kubernetes.io/arch
            operator: In
            values:
            - amd64
          matchFields:
          - key: metadata.name
            operator: In
            values:
            - gpu-1
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - podAffinityTerm:
          labelSelector:
            matchLabels:
              davit.dev/anti-affinity-group: default
          topologyKey: kubernetes.io/hostname
        weight: 100
  automountServiceAccountToken: false
  containers:
  - command:
    - /usr/bin/davit-launcher
    image: localhost/davit-launcher:0.1.0
    imagePullPolicy: IfNotPresent
    name: launcher
    resources:
      limits:
        davit.dev/emulated-gpu: '2'
        davit.dev/tun: '1'
      requests:
        cpu: 200m
        davit.dev/emulated-gpu: '2'
        davit.dev/tun: '1'
        memory: 609Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        add:
        - NET_ADMIN
        - NET_BIND_SERVICE
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsGroup: 0
      runAsUser: 0
    startupProbe:
      exec:
        command:
        - /usr/bin/davit-shim
        - exists
        - /run/davit/booted
      failureThreshold: 86400
      periodSeconds: 1
      successThreshold: 1
      timeoutSeconds: 10
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /etc/davit
      name: plan
    - mountPath: /run/davit
      name: shared
    - mountPath: /var/lib/davit
      name: scratch
  dnsPolicy: ClusterFirst
  enableServiceLinks: false
  initContainers:
  - command:
    - /usr/bin/davit-shim
    - install
    - /run/davit/shim
    image: localhost/davit-launcher:0.1.0
    imagePullPolicy: IfNotPresent
    name: shim
    resources:
      limits:
        cpu: 500m
        memory: 64Mi
      requests:
        cpu: 1m
        memory: 4Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsGroup: 0
      runAsUser: 0
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /run/davit
      name: shared
  - command:
    - /run/davit/shim
    - serve-disk
    - /run/davit/disk-0.sock
    image: example.com/debian:12
    imagePullPolicy: IfNotPresent
    name: disk-root
    resources:
      limits:
        cpu: 500m
        memory: 64Mi
      requests:
        cpu: 1m
        memory: 4Mi
    restartPolicy: Always
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        add:
        - DAC_OVERRIDE
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsGroup: 0
      runAsUser: 0
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts:
    - mountPath: /run/davit
      name: shared
  nodeName: gpu-1
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext:
    seccompProfile:
      type: RuntimeDefault
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 45
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
  volumes:
  - downwardAPI:
      defaultMode: 420
      items:
      - fieldRef:
          apiVersion: v1
          fieldPath: metadata.annotations['davit.dev/plan']
        path: plan.json
      - fieldRef:
          apiVersion: v1
          fieldPath: metadata.annotations['davit.dev/control']
        path: control.json
    name: plan
  - emptyDir: {}
    name: shared
  - emptyDir: {}
    name: scratch
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-25T11:09:14Z'
    status: 'True'
    type: PodScheduled
  containerStatuses:
  - image: x
    imageID: x
    lastState: {}
    name: launcher
    ready: true
    restartCount: 0
    started: true
    state:
      running:
        startedAt: null
  phase: Running
  qosClass: Burstable
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    davit.dev/destination: gpu-1
    davit.dev/spec-hash: e080a6909e400a5c
  creationTimestamp: '2026-12-25T11:09:14Z'
  generation: 2
  labels:
    davit.dev/claim: mine
  name: davit-hold-mine-cda6d8be-0
  namespace: team
  ownerReferences:
  - apiVersion: davit.dev/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: GPUClaim
    name: mine
    uid: eb2d115c-4bb8-4597-a7ce-ccd3286c34b8
  - apiVersion: v1
    kind: Pod
    name: vm-trainer-0
    uid: 470919c1-c22c-48f0-95a9-8040a583016d
  resourceVersion: '433'
  uid: c34b0bb9-53f9-4e67-b34a-2ba0c30bcb99
spec:
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - preference:
          matchFields:
          - key: metadata.name
            operator: In
            values:
            - gpu-1
        weight: 1
  automountServiceAccountToken: false
  containers:
  - command:
    - /usr/bin/davit-shim
    - sleep
    image: localhost/davit-launcher:0.1.0
    imagePullPolicy: IfNotPresent
    name: hold
    resources:
      limits:
        cpu: 500m
        davit.dev/emulated-gpu: '0'
        davit.dev/managed-gpus: '2'
        gpuclass.davit.dev/emulated: '2'
        memory: 64Mi
      requests:
        cpu: 1m
        davit.dev/emulated-gpu: '0'
        davit.dev/managed-gpus: '2'
        gpuclass.davit.dev/emulated: '2'
        memory: 4Mi
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsGroup: 65534
      runAsNonRoot: true
      runAsUser: 65534
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: false
  nodeName: gpu-1
  preemptionPolicy: Never
  priority: 1000000
  priorityClassName: davit-holder
  restartPolicy: Never
  schedulerName: default-scheduler
  securityContext:
    seccompProfile:
      type: RuntimeDefault
  serviceAccount: default
  serviceAccountName: default
  terminationGracePeriodSeconds: 1
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
  - effect: NoExecute
    key: node.kubernetes.io/unreachable
    operator: Exists
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: '2026-12-25T11:09:14Z'
    status: 'True'
    type: PodScheduled
  phase: Pending
  qosClass: Burstable
