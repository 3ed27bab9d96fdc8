---
# Source: davit/templates/priorityclasses.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: davit-holder
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
description: For the pods that hold claimed GPUs. They are served first, but push nobody out.
value: 1000000
preemptionPolicy: Never
---
# Source: davit/templates/priorityclasses.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: davit-controller
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
description: For Davit's controller. It outranks VMs, but never ends a guest or a hold to get room.
value: 1000000
preemptionPolicy: Never
---
# Source: davit/templates/namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: davit-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: davit/templates/node.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: davit-node
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# Source: davit/templates/critical-pod-quotas.yaml
apiVersion: v1
kind: ResourceQuota
metadata:
  name: davit-node
  namespace: davit-node
  labels:
    app.kubernetes.io/name: davit
spec:
  scopeSelector:
    matchExpressions:
    - scopeName: PriorityClass
      operator: In
      values: [system-node-critical]
---
# Source: davit/templates/pdb.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: davit-controller
  namespace: davit-system
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: davit
      app.kubernetes.io/component: controller
---
# Source: davit/templates/node.yaml
# The agent gets a token only as a DRA driver. Otherwise its account is for rights that admission
# checks, such as OpenShift's.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: davit-node
  namespace: davit-node
  labels:
    app.kubernetes.io/component: node
    app.kubernetes.io/name: davit
automountServiceAccountToken: false
---
# Source: davit/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: davit-controller
  namespace: davit-system
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
---
# Source: davit/templates/certificate.yaml
# The chart creates this Secret empty, because the controller may fill it but not create it.
apiVersion: v1
kind: Secret
metadata:
  name: davit-serving-cert
  namespace: davit-system
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
type: Opaque
---
# Source: davit/templates/node.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: davit-node
  namespace: davit-node
  labels:
    app.kubernetes.io/component: node
    app.kubernetes.io/name: davit
data:
  config.yaml: |
    providers: []
---
# Source: davit/templates/console-logs.yaml
# The controller keeps the end of each VM's last console in a ConsoleLog. The kind has an API group
# of its own, so that no right on davit.dev covers it. Only Davit uses the kind, so its CRD is
# upgraded and removed with the release.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: consolelogs.console.davit.dev
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  group: console.davit.dev
  scope: Namespaced
  names:
    kind: ConsoleLog
    plural: consolelogs
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: >-
          The end of the console of the last run of the VM with this name. Read it with
          `kubectl davit logs --previous`, which needs no right on this kind.
        type: object
        required: [vmUID, podName, podUID, pages]
        properties:
          vmUID:
            description: The UID of the VM.
            type: string
          podName:
            description: The name of the run's pod. Whoever may read that pod's log gets the pages.
            type: string
          podUID:
            description: The UID of the run's pod.
            type: string
          pages:
            description: The text, compressed with zlib, in base64, and cut into pieces.
            type: array
            items:
              type: string
---
# Source: davit/templates/disk-transfers.yaml
# `kubectl davit upload` and `download` ask for their pod with a DiskTransfer, because a tenant may
# not be able to create pods. Only Davit uses the kind, so its CRD is upgraded and removed with the
# release.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: disktransfers.transfer.davit.dev
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  group: transfer.davit.dev
  scope: Namespaced
  names:
    kind: DiskTransfer
    plural: disktransfers
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Direction, type: string, jsonPath: .spec.direction}
    - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          An upload to, or a download from, the PersistentVolumeClaim with this name. The
          controller deletes it once it has ended.
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [direction, startTimeoutSeconds]
            x-kubernetes-validations:
            - {rule: self == oldSelf, message: cannot be changed, reason: FieldValueForbidden}
            properties:
              direction: {type: string, enum: [Upload, Download]}
              startTimeoutSeconds:
                description: The transfer ends if its pod is not running after this time.
                type: integer
                minimum: 1
                maximum: 3600
              nodeName:
                description: The node for the pod, and so for a volume that is not bound yet.
                type: string
                maxLength: 253
              forceBind:
                description: A volume that is not bound yet may bind on any node.
                type: boolean
          status:
            type: object
            properties:
              podName: {type: string, description: Set once the pod is running.}
              withoutRoot: {type: boolean, description: Pod Security has refused a pod with root.}
              endedAt: {type: string, format: date-time}
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer}
---
# Source: davit/templates/console-logs.yaml
# Every authenticated user may ask the policy. The right leads nowhere else, because the name of a
# Service cannot have a dot.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-console-log
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
rules:
- apiGroups: [""]
  resources: [services/proxy]
  resourceNames: [console.davit.dev]
  verbs: [get]
---
# Source: davit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-controller
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
rules:
# The controller patches a VM to store its identity record in an annotation.
- apiGroups: [davit.dev]
  resources: [virtualmachines]
  verbs: [list, watch, patch]
- apiGroups: [davit.dev]
  resources: [virtualmachines/status]
  verbs: [patch]
# The controller carries out migrations, and makes its own for a drain.
- apiGroups: [davit.dev]
  resources: [virtualmachinemigrations]
  verbs: [get, list, watch, create, delete]
- apiGroups: [davit.dev]
  resources: [virtualmachinemigrations/status]
  verbs: [patch]
# The controller patches claims and classes to set their finalizers.
- apiGroups: [davit.dev]
  resources: [gpuclaims, virtualmachinepools, virtualmachinesnapshots, gpuclasses]
  verbs: [list, watch, patch]
- apiGroups: [davit.dev]
  resources: [gpuclaims/status, virtualmachinepools/status, virtualmachinesnapshots/status, gpuclasses/status]
  verbs: [patch]
# Setting blockOwnerDeletion on an object needs these two rights in a cluster that has the admission
# plugin OwnerReferencesPermissionEnforcement.
- apiGroups: [davit.dev]
  resources: [gpuclaims/finalizers, virtualmachinepools/finalizers, virtualmachinesnapshots/finalizers]
  verbs: [update]
- apiGroups: [davit.dev]
  resources: [virtualmachines/finalizers]
  verbs: [update]
# The controller keeps the VMs, the claims and the Service of each pool. Adopting an object takes
# the right to delete it, where that admission plugin is on.
- apiGroups: [davit.dev]
  resources: [virtualmachines]
  verbs: [get, create, delete]
- apiGroups: [davit.dev]
  resources: [gpuclaims]
  verbs: [get, create, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [list, watch, create, patch, delete]
# The controller reads its CRDs, so that it writes no field that they lack.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - virtualmachines.davit.dev
  - virtualmachinemigrations.davit.dev
  - gpuclaims.davit.dev
  - virtualmachinepools.davit.dev
  - virtualmachinesnapshots.davit.dev
  - gpuclasses.davit.dev
  - gpuusages.davit.dev
  verbs: [list, watch]
# The controller makes and grows the claims of volumes that have `create`.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get, create, patch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [list, watch]
# The controller makes a snapshot's copies, deletes those of a snapshot that has failed, and gives a
# restored copy back its owner.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [delete]
- apiGroups: [snapshot.storage.k8s.io]
  resources: [volumesnapshots]
  verbs: [list, watch, create, patch, delete]
# The controller looks up the volumes and networks that VMs name.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [list, watch]
- apiGroups: [cdi.kubevirt.io]
  resources: [datavolumes]
  verbs: [list, watch]
- apiGroups: [k8s.cni.cncf.io]
  resources: [network-attachment-definitions]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
# The controller resizes a VM's pod in place when its guest gains vCPUs or changes its memory.
- apiGroups: [""]
  resources: [pods/resize]
  verbs: [patch]
# The controller keeps a budget over each guest whose evictionStrategy protects it from a drain.
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, patch, delete]
# The controller keeps the end of a VM's console when a run ends.
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [console.davit.dev]
  resources: [consolelogs]
  verbs: [create, patch]
# The controller makes the pod of an upload or a download, and deletes the request afterwards.
- apiGroups: [transfer.davit.dev]
  resources: [disktransfers]
  verbs: [list, watch, delete]
- apiGroups: [transfer.davit.dev]
  resources: [disktransfers/status]
  verbs: [patch]
# The channel to launchers. A WebSocket counts as get, and in newer clusters as create too. The
# policy davit-exec confines this right to one command.
- apiGroups: [""]
  resources: [pods/exec]
  verbs: [get, create]
# The controller fits its pods to their namespace's LimitRanges and quotas.
- apiGroups: [""]
  resources: [limitranges, resourcequotas]
  verbs: [list, watch]
# A new leader lists Events once, to write those that the last leader did not get to.
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch, list]
# The metrics server checks each scraper's token and rights.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# The controller writes its certificate's CA to the webhooks' caBundle.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [davit]
  verbs: [list, watch, patch]
- apiGroups: [""]
  resources: [nodes, persistentvolumes]
  verbs: [list, watch]
# The controller writes the list of classes to the pod webhook and to the policy davit-slots. It
# also watches the webhook and the policies, to report when one is missing.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [davit]
  verbs: [list, watch, patch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies]
  resourceNames: [davit-slots]
  verbs: [patch]
# The controller records who has had which GPUs.
- apiGroups: [davit.dev]
  resources: [gpuusages]
  verbs: [get, list, watch, create, patch]
# The controller reports whether the priority class that a GPUClass names can serve.
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
# The controller nominates a node for a waiting holder, so that no other pod overtakes it.
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
# For DRA classes the controller reads the devices, and keeps a ResourceClaim for each GPUClaim. From
# Kubernetes 1.36 on, a change of reservedFor also takes the right to the binding.
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceslices]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get, list, watch, create, delete]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims/status, resourceclaims/binding]
  verbs: [patch]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaimtemplates]
  verbs: [get, list, watch, create]
# The controller offers slots by writing them to each node's status.
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
---
# Source: davit/templates/tenant-role.yaml
# All that a user of `kubectl davit` needs, without the right to create pods. Kubernetes fills in
# the rules: those of `view`, davit-edit and davit-tenant-extras.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-tenant
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      rbac.authorization.k8s.io/aggregate-to-view: "true"
  - matchLabels:
      app.kubernetes.io/name: davit
      rbac.authorization.k8s.io/aggregate-to-edit: "true"
  - matchLabels:
      davit.dev/aggregate-to-tenant: "true"
---
# Source: davit/templates/tenant-role.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-tenant-extras
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/aggregate-to-tenant: "true"
rules:
- apiGroups: [""]
  resources: [configmaps, persistentvolumeclaims, secrets, services]
  verbs: [get, list, watch, create, update, patch, delete]
# A WebSocket counts as get, and in newer clusters as create too.
- apiGroups: [""]
  resources: [pods/exec, pods/portforward]
  verbs: [get, create]
# This right names no real resource. It marks the users whom the policy davit-tenant confines.
- apiGroups: [tenant.davit.dev]
  resources: [tenants]
  verbs: [confined]
---
# Source: davit/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-view
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [davit.dev]
  resources: [gpuclaims, virtualmachinepools, virtualmachinesnapshots, gpuclasses, gpuusages]
  verbs: [get, list, watch]
- apiGroups: [davit.dev]
  resources: [gpuclaims/status, virtualmachinepools/status, virtualmachinesnapshots/status]
  verbs: [get, list, watch]
- apiGroups: [davit.dev]
  resources: [virtualmachinepools/scale]
  verbs: [get]
- apiGroups: [davit.dev]
  resources:
  - virtualmachines
  - virtualmachines/status
  - virtualmachinemigrations
  - virtualmachinemigrations/status
  verbs: [get, list, watch]
---
# Source: davit/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-edit
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [davit.dev]
  resources: [gpuclaims, virtualmachinepools, virtualmachinesnapshots]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [davit.dev]
  resources: [virtualmachinepools/scale]
  verbs: [get, update, patch]
- apiGroups: [davit.dev]
  resources: [virtualmachines, virtualmachinemigrations]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
- apiGroups: [transfer.davit.dev]
  resources: [disktransfers]
  verbs: [get, list, watch, create, delete]
# The policy davit-vm-status narrows this right to status.powerAction.
- apiGroups: [davit.dev]
  resources: [virtualmachines/status]
  verbs: [get, update, patch]
---
# Source: davit/templates/user-roles.yaml
# Every authenticated user may read the classes. Classes belong to no namespace, so a tenant's
# RoleBinding could not grant that.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-catalogue
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
rules:
- apiGroups: [davit.dev]
  resources: [gpuclasses]
  verbs: [get, list, watch]
---
# Source: davit/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-metrics-reader
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]
---
# Source: davit/templates/console-logs.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit-console-log
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: davit-console-log
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:authenticated
---
# Source: davit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit-controller
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: davit-controller
subjects:
- kind: ServiceAccount
  name: davit-controller
  namespace: davit-system
---
# Source: davit/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit-catalogue
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: davit-catalogue
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: system:authenticated
---
# Source: davit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: davit-controller
  namespace: davit-system
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [davit-controller]
  verbs: [get, list, watch, update]
# This rule has no resourceNames, because RBAC cannot limit creation by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [davit-serving-cert]
  verbs: [list, watch, patch]
---
# Source: davit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: davit-controller
  namespace: davit-system
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: davit-controller
subjects:
- kind: ServiceAccount
  name: davit-controller
  namespace: davit-system
---
# Source: davit/templates/services.yaml
apiVersion: v1
kind: Service
metadata:
  name: davit-metrics
  namespace: davit-system
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/service: metrics
spec:
  selector:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
  ports:
  - name: metrics
    port: 8443
    targetPort: metrics
---
# Source: davit/templates/services.yaml
apiVersion: v1
kind: Service
metadata:
  name: davit-webhook
  namespace: davit-system
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/service: webhook
spec:
  selector:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
---
# Source: davit/templates/node.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: davit-node
  namespace: davit-node
  labels:
    app.kubernetes.io/component: node
    app.kubernetes.io/name: davit
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: node
      app.kubernetes.io/name: davit
  # An agent exits at once if its configuration is invalid. This delay lets the rollout notice that,
  # and stop at the first node.
  minReadySeconds: 3
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/component: node
        app.kubernetes.io/name: davit
      annotations:
        davit.dev/config-hash: ef2e412cf589a61947b6706e20e7c2ef707054edb92db281ad64ebb632731c12
    spec:
      serviceAccountName: davit-node
      automountServiceAccountToken: false
      enableServiceLinks: false
      priorityClassName: "system-node-critical"
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: agent
        image: "localhost/davit-node:0.2.0"
        imagePullPolicy: IfNotPresent
        command: [/usr/bin/davit-node]
        args:
        - --config=/etc/davit/config.yaml
        - --node-name=$(NODE_NAME)
        - --host-root=/host
        - --cdi-dir=/var/run/cdi
        - --log-level=info
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
        # The agent runs as root, because root owns the kubelet's plugin folder. The agent can see
        # the host's device nodes, but cannot open them.
        securityContext:
          runAsUser: 0
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: config
          mountPath: /etc/davit
        - name: plugins
          mountPath: /var/lib/kubelet/device-plugins
        - name: dev
          mountPath: /host/dev
          readOnly: true
        - name: cdi
          mountPath: /var/run/cdi
      volumes:
      - name: config
        configMap:
          name: davit-node
      - name: plugins
        hostPath:
          path: /var/lib/kubelet/device-plugins
      - name: dev
        hostPath:
          path: /dev
      - name: cdi
        hostPath:
          path: /var/run/cdi
          type: DirectoryOrCreate
---
# Source: davit/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: davit-controller
  namespace: davit-system
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: davit
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/name: davit
        app.kubernetes.io/version: 0.2.0
    spec:
      serviceAccountName: davit-controller
      priorityClassName: "davit-controller"
      # Replicas spread only over the nodes that could run one. So they can all be scheduled in a
      # cluster with one node, or during a drain.
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: davit
            app.kubernetes.io/component: controller
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: controller
        image: "localhost/davit-controller:0.2.0"
        imagePullPolicy: IfNotPresent
        command: [/usr/bin/davit-controller]
        args:
        - --leader-elect
        - --leader-election-namespace=davit-system
        - --leader-elect-termination-log=/dev/termination-log
        - --launcher-image=localhost/davit-launcher:0.2.0
        - --cpu-allocation-ratio=10
        - --enable-gpu=true
        - --gpu-raw-resource-names=allowed
        - --gpu-loss-grace-period=5m
        - --certificate-lifetime=8760h
        - --max-migrations=5
        - --max-migrations-per-node=2
        - --migration-start-timeout=10m
        - --migration-send-timeout=2h
        - --vm-api-group=davit.dev
        - --shutdown-delay=5s
        - --emulation=false
        - --log-level=info
        - --webhook-bind-address=:9443
        - --metrics-bind-address=:8443
        - --health-probe-bind-address=:8081
        ports:
        - name: health
          containerPort: 8081
        - name: metrics
          containerPort: 8443
        - name: webhook
          containerPort: 9443
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
---
# Source: davit/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: davit
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
webhooks:
- name: mutate-virtualmachine.davit.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      name: davit-webhook
      namespace: davit-system
      path: /mutate-virtualmachine
  rules:
  - apiGroups: [davit.dev]
    apiVersions: [v1alpha1]
    resources: [virtualmachines]
    operations: [CREATE, UPDATE]
  reinvocationPolicy: IfNeeded
  matchConditions:
  - name: not-the-controller
    expression: >-
      request.userInfo.username != 'system:serviceaccount:davit-system:davit-controller'
  - name: not-being-deleted
    expression: "!has(object.metadata.deletionTimestamp)"
  - name: spec-or-identity-changed
    expression: >-
      oldObject == null
      || oldObject.spec.exists(k, k != 'runPolicy' && !(k in object.?spec.orValue({})))
      || object.?spec.orValue({}).exists(k,
      k != 'runPolicy' && (!(k in oldObject.spec) || object.spec[k] != oldObject.spec[k]))
      || oldObject.metadata.?annotations.orValue({}).exists(k, k.startsWith('identity.davit.dev/')
      && object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])
- name: mutate-virtualmachinepool.davit.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      name: davit-webhook
      namespace: davit-system
      path: /mutate-virtualmachinepool
  rules:
  - apiGroups: [davit.dev]
    apiVersions: [v1alpha1]
    resources: [virtualmachinepools]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: templates-changed
    expression: >-
      oldObject == null
      || object.?spec.?template != oldObject.spec.?template
      || object.?spec.?claimTemplate != oldObject.spec.?claimTemplate
# This webhook matches no pod until the controller gives it rules, together with a condition that
# lists the resources of the managed GPUs.
- name: mutate-pod.davit.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      name: davit-webhook
      namespace: davit-system
      path: /mutate-pod
  reinvocationPolicy: IfNeeded
  matchConditions:
  - name: not-the-controller
    expression: >-
      request.userInfo.username != 'system:serviceaccount:davit-system:davit-controller'
# This webhook changes nothing. While any of Davit's objects exist, it refuses Helm's pre-delete hook
# and warns whoever deletes the controller. As a mutating webhook it is asked before the policy
# davit-uninstall, which knows only of classes.
- name: check-uninstall.davit.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 10
  clientConfig:
    service:
      name: davit-webhook
      namespace: davit-system
      path: /check-uninstall
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: "davit-system"
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [configmaps]
    operations: [CREATE]
  - apiGroups: ["", apps]
    apiVersions: [v1]
    resources: [namespaces, deployments]
    operations: [DELETE]
  matchConditions:
  - name: removes-davit
    expression: >-
      request.resource.resource == 'namespaces'
      || request.resource.resource + '/' + request.?name.orValue('')
      in ['configmaps/davit-uninstall', 'deployments/davit-controller']
---
# Source: davit/templates/console-logs.yaml
# RBAC cannot grant one right to exactly those who have another, but a policy can ask the
# authorizer. This policy answers a GET of services/console.davit.dev/proxy/VM/PAGE with that page
# of the VM's ConsoleLog, if the user may read the log of the VM's pod. The answer is a warning,
# because the text of a refusal would be written to the audit log.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-console-log
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  failurePolicy: Ignore
  paramKind:
    apiVersion: console.davit.dev/v1alpha1
    kind: ConsoleLog
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [services/proxy]
      resourceNames: [console.davit.dev]
      operations: [CONNECT]
  matchConditions:
  - name: may-read-the-pods-log
    expression: >-
      object.path.startsWith('/' + params.metadata.name + '/')
      && authorizer.group('').resource('pods').subresource('log')
      .namespace(params.metadata.namespace).name(params.podName).check('get').allowed()
  validations:
  - expression: "false"
    message: there is no such page
    messageExpression: >-
      'console-page ' + params.vmUID + ' ' + params.podUID + ' ' + string(size(params.pages))
      + ' ' + params.pages[int(object.path.split('/')[2])]
---
# Source: davit/templates/exec-policy.yaml
# RBAC can grant pods/exec only for every command in every pod. This policy lets the controller run
# just the launcher's end of the channel, in pods that are named like a VM's pod or a disk pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-exec
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/exec]
      operations: [CONNECT]
  matchConditions:
  - name: the-controller
    expression: >-
      request.userInfo.username == 'system:serviceaccount:davit-system:davit-controller'
  validations:
  - reason: Forbidden
    message: the controller may only open the channel to the launcher of a VM's pod or a disk pod
    expression: >-
      (request.name.matches('^vm-.*-[01]$')
      || request.name.startsWith('davit-disk-'))
      && dyn(object).?container.orValue('') == 'launcher'
      && dyn(object).command == ['/usr/bin/davit-launcher', '--attach=channel']
      && !dyn(object).?tty.orValue(false)
---
# Source: davit/templates/hold-policies.yaml
# This policy protects holders, the pods that keep a GPUClaim's GPUs reserved. It recognises them by
# name, because an Eviction has no labels. A drain, the kubelet and the garbage collector may delete
# a holder. The scheduler may not, so a holder is never preempted. Tools such as Kueue may make any
# update that can neither end the hold nor take the holder past Davit's queue.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-holders
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/enforces: holds
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE, UPDATE, DELETE]
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/eviction]
      operations: [CREATE]
  # The API server converts a pod once for this, and three more times for the validations. So this
  # lets most pods skip them. It must match every request that one of them could refuse.
  matchConditions:
  - name: concerns-a-hold
    expression: >-
      (oldObject != null ? oldObject.metadata.name : request.?name.orValue(''))
      .startsWith('davit-hold-')
      || (request.operation == 'UPDATE' && has(dyn(oldObject).spec.schedulingGates)
      && request.userInfo.username != 'system:serviceaccount:davit-system:davit-controller')
      || (request.operation == 'CREATE' && request.?subResource.orValue('') == ''
      && (dyn(object).spec.?priority.orValue(0) > 1000000
      || dyn(object).spec.?priorityClassName.orValue('') == 'davit-holder'
      || has(dyn(object).spec.resourceClaims)))
  variables:
  - name: byDavit
    expression: request.userInfo.username == 'system:serviceaccount:davit-system:davit-controller'
  - name: newPod
    expression: request.operation == 'CREATE' && request.?subResource.orValue('') == ''
  - name: isHolder
    expression: >-
      (oldObject != null ? oldObject.metadata.name : request.?name.orValue(''))
      .startsWith('davit-hold-')
  - name: opensGate
    expression: >-
      request.operation == 'UPDATE'
      && dyn(oldObject).spec.?schedulingGates.orValue([]).exists(g, g.name == 'davit.dev/unrecorded')
      && !dyn(object).spec.?schedulingGates.orValue([]).exists(g, g.name == 'davit.dev/unrecorded')
  - name: isTrusted
    expression: >-
      variables.byDavit
      || request.userInfo.username == 'system:kube-controller-manager'
      || request.userInfo.groups.exists(g, g in ['system:nodes', 'system:serviceaccounts:kube-system'])
      || authorizer.group('').resource('nodes').check('patch').allowed()
  # The next variables are read only for an update.
  - name: bothWays
    expression: "[[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]]"
  - name: oldGates
    expression: dyn(oldObject).spec.?schedulingGates.orValue([]).map(g, g.name)
  - name: keepsOwnGate
    expression: >-
      !('davit.dev/in-line' in variables.oldGates)
      || dyn(object).spec.?schedulingGates.orValue([]).exists(g, g.name == 'davit.dev/in-line')
  # A tool may place a holder while its gate is on it. The API server lets a selector and an
  # affinity only narrow. A toleration with a time limit could have the holder evicted.
  - name: openFields
    expression: >-
      variables.oldGates.exists(g, g != 'davit.dev/in-line')
      ? ['schedulingGates', 'nodeSelector', 'affinity', 'tolerations'] : []
  - name: keepsSpec
    expression: >-
      variables.bothWays.all(pair, pair[0].spec.all(field, field in variables.openFields
      || (field in pair[1].spec && pair[0].spec[field] == pair[1].spec[field])))
      && dyn(object).spec.?tolerations.orValue([]).all(t, !has(t.tolerationSeconds)
      || t in dyn(oldObject).spec.?tolerations.orValue([]))
  # The garbage collector goes by the owners, and autoscalers evict a pod by these annotations.
  - name: keepsMetadata
    expression: >-
      dyn(object).metadata.?ownerReferences.orValue([])
      == dyn(oldObject).metadata.?ownerReferences.orValue([])
      && variables.bothWays.all(pair, ['labels', 'annotations'].all(part,
      !(part in pair[0].metadata) || pair[0].metadata[part].all(key,
      !['davit.dev/', 'cluster-autoscaler.kubernetes.io/safe-to-evict', 'karpenter.sh/do-not-',
      'descheduler.alpha.kubernetes.io/'].exists(prefix, key.startsWith(prefix))
      || (part in pair[1].metadata && key in pair[1].metadata[part]
      && pair[0].metadata[part][key] == pair[1].metadata[part][key]))))
  validations:
  - reason: Forbidden
    message: only Davit makes and ends holder pods; delete the GPUClaim instead
    expression: "!variables.isHolder || request.operation == 'UPDATE' || variables.isTrusted"
  - reason: Forbidden
    message: >-
      this change to a holder pod could end its hold or skip the queue; edit or delete the GPUClaim
      instead
    expression: >-
      !variables.isHolder || request.operation != 'UPDATE' || variables.isTrusted
      || (variables.keepsOwnGate && variables.keepsSpec && variables.keepsMetadata)
  # If a user removed the gate early, the VM could take a claim's GPUs without attaching it.
  - reason: Forbidden
    message: only Davit removes its scheduling gate
    expression: variables.byDavit || !variables.opensGate
  # This rule covers Davit's own VM pods too, because the VM's author chooses their priority.
  - reason: Forbidden
    message: a pod with a managed GPU may not have a priority above the holders' 1000000
    expression: >-
      !variables.newPod || dyn(object).spec.?priority.orValue(0) <= 1000000
      || !(dyn(object).spec.containers + dyn(object).spec.?initContainers.orValue([])).exists(c,
      c.?resources.?limits.orValue({}).exists(r, r.startsWith('gpuclass.davit.dev/')))
  - reason: Forbidden
    message: the PriorityClass davit-holder is reserved
    expression: >-
      !variables.newPod || variables.byDavit
      || dyn(object).spec.?priorityClassName.orValue('') != 'davit-holder'
  # Any pod that names a ResourceClaim shares its cards. Kubernetes names the claim that it makes for
  # a VM's pod after that pod and its entry, both of which it may shorten.
  - reason: Forbidden
    message: this ResourceClaim or template is Davit's; use the GPUs through a VirtualMachine
    expression: >-
      !variables.newPod || variables.byDavit
      || dyn(object).spec.?resourceClaims.orValue([]).all(c,
      !c.?resourceClaimName.orValue('').matches('^(davit-hold-|vm-.*-davit-gp)')
      && !c.?resourceClaimTemplateName.orValue('').startsWith('davit-hold-'))
---
# Source: davit/templates/hold-policies.yaml
# This policy checks that a pod has one slot for each GPU, because another webhook may add a GPU
# after Davit's has run. The controller writes the validations, one for each class. The chart leaves
# them out so that an upgrade does not reset them. Classes with perGPU or priorityClassName add
# further validations, which keep pods within their shares and the scheduler away from older guests.
#
# Do not pass the classes as a parameter. With GPUClass as the paramKind and its CRD gone, every pod
# is refused. With ConfigMap, an uninstall freezes the API server's view of all such parameters
# until it restarts (kubernetes/kubernetes#130887).
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-slots
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/enforces: holds
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE, DELETE]
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/resize]
      operations: [UPDATE]
  matchConditions:
  - name: no-deletion-but-preemption
    expression: request.operation != 'DELETE' || request.userInfo.username == 'system:kube-scheduler'
  # Most pods skip the validations here. No class can have one of the three resources.
  - name: may-have-gpus
    expression: >-
      [request.operation == 'DELETE' ? dyn(oldObject).spec : dyn(object).spec].exists(spec,
      has(spec.resourceClaims) || (spec.containers + spec.?initContainers.orValue([])).exists(c,
      c.?resources.?limits.orValue({}).exists(r, r.contains('/')
      && !(r in ['davit.dev/kvm', 'davit.dev/tun', 'davit.dev/vhost-net']))))
  variables:
  - name: pod
    expression: "request.operation == 'DELETE' ? dyn(oldObject) : dyn(object)"
  - name: byDavit
    expression: request.userInfo.username == 'system:serviceaccount:davit-system:davit-controller'
  - name: allLimits
    expression: >-
      (variables.pod.spec.containers + variables.pod.spec.?initContainers.orValue([]))
      .map(c, c.?resources.?limits.orValue({}))
  # The rules on slots read this list, which is empty unless someone else creates a pod.
  - name: limits
    expression: "request.operation == 'CREATE' && !variables.byDavit ? variables.allLimits : []"
  # A pod on a DRA claim names its cards' ResourceClaim, and does not show how many they are.
  - name: hasHeldCards
    expression: >-
      variables.pod.spec.?resourceClaims.orValue([])
      .exists(c, c.?resourceClaimName.orValue('').startsWith('davit-hold-'))
  - name: newPhases
    expression: >-
      [dyn(object).spec.?initContainers.orValue([])].map(inits,
      [dyn(dyn(object).spec.containers + inits.filter(s, s.?restartPolicy.orValue('') == 'Always'))]
      + inits.map(c, dyn(inits.filter(s, s.name == c.name || (s.?restartPolicy.orValue('') == 'Always'
      && inits.map(i, string(i.name)).indexOf(string(s.name))
      < inits.map(i, string(i.name)).indexOf(string(c.name)))))))[0]
      .map(phase, phase.map(c, c.?resources.?requests.orValue({})))
  - name: newCPU
    expression: >-
      1000.0 *
      ['cpu'].map(r, quantity(dyn(object).spec.?overhead[?r].orValue('0')).asApproximateFloat()
      + (dyn(object).spec.?resources.?requests[?r].hasValue()
      ? quantity(dyn(object).spec.resources.requests[r]).asApproximateFloat()
      : variables.newPhases.map(phase,
      phase.map(q, quantity(q[?r].orValue('0')).asApproximateFloat()).sum()).max())).sum()
  - name: newMemory
    expression: >-
      ['memory', 'hugepages-64Ki', 'hugepages-2Mi', 'hugepages-32Mi', 'hugepages-512Mi', 'hugepages-1Gi'].map(r, quantity(dyn(object).spec.?overhead[?r].orValue('0')).asApproximateFloat()
      + (dyn(object).spec.?resources.?requests[?r].hasValue()
      ? quantity(dyn(object).spec.resources.requests[r]).asApproximateFloat()
      : variables.newPhases.map(phase,
      phase.map(q, quantity(q[?r].orValue('0')).asApproximateFloat()).sum()).max())).sum()
  - name: oldPhases
    expression: >-
      [dyn(oldObject).spec.?initContainers.orValue([])].map(inits,
      [dyn(dyn(oldObject).spec.containers + inits.filter(s, s.?restartPolicy.orValue('') == 'Always'))]
      + inits.map(c, dyn(inits.filter(s, s.name == c.name || (s.?restartPolicy.orValue('') == 'Always'
      && inits.map(i, string(i.name)).indexOf(string(s.name))
      < inits.map(i, string(i.name)).indexOf(string(c.name)))))))[0]
      .map(phase, phase.map(c, c.?resources.?requests.orValue({})))
  - name: oldCPU
    expression: >-
      1000.0 *
      ['cpu'].map(r, quantity(dyn(oldObject).spec.?overhead[?r].orValue('0')).asApproximateFloat()
      + (dyn(oldObject).spec.?resources.?requests[?r].hasValue()
      ? quantity(dyn(oldObject).spec.resources.requests[r]).asApproximateFloat()
      : variables.oldPhases.map(phase,
      phase.map(q, quantity(q[?r].orValue('0')).asApproximateFloat()).sum()).max())).sum()
  - name: oldMemory
    expression: >-
      ['memory', 'hugepages-64Ki', 'hugepages-2Mi', 'hugepages-32Mi', 'hugepages-512Mi', 'hugepages-1Gi'].map(r, quantity(dyn(oldObject).spec.?overhead[?r].orValue('0')).asApproximateFloat()
      + (dyn(oldObject).spec.?resources.?requests[?r].hasValue()
      ? quantity(dyn(oldObject).spec.resources.requests[r]).asApproximateFloat()
      : variables.oldPhases.map(phase,
      phase.map(q, quantity(q[?r].orValue('0')).asApproximateFloat()).sum()).max())).sum()
  # A policy must have a validation or an audit annotation. A null value adds nothing to the log.
  auditAnnotations:
  - key: unused
    valueExpression: "null"
---
# Source: davit/templates/hold-policies.yaml
# RBAC can grant only the whole of a node's status, so this policy limits the controller to slots.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-node-status
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/enforces: holds
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [nodes/status]
      operations: [UPDATE]
  matchConditions:
  - name: the-controller
    expression: request.userInfo.username == 'system:serviceaccount:davit-system:davit-controller'
  variables:
  - name: bothWays
    expression: "[[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]]"
  validations:
  - reason: Forbidden
    message: Davit may not change a node's metadata
    expression: >-
      variables.bothWays.all(pair, pair[0].metadata.all(field, field == 'managedFields'
      || (field in pair[1].metadata && pair[0].metadata[field] == pair[1].metadata[field])))
  - reason: Forbidden
    message: Davit may change only the resources with which it counts slots
    expression: >-
      variables.bothWays.all(pair, pair[0].status.all(field, field in pair[1].status
      && (!(field in ['capacity', 'allocatable'])
      ? pair[0].status[field] == pair[1].status[field]
      : pair[0].status[field].all(name, name.startsWith('gpuclass.davit.dev/')
      || name == 'davit.dev/managed-gpus'
      || (name in pair[1].status[field]
      && pair[0].status[field][name] == pair[1].status[field][name])))))
---
# Source: davit/templates/resource-claim-policy.yaml
# This policy protects the ResourceClaims and templates of DRA classes, which the role `edit` could
# otherwise change or delete. It matches nothing on a cluster without DRA. The scheduler sets their
# finalizers, so whoever may bind pods may update them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-resource-claims
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/enforces: holds
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [resource.k8s.io]
      apiVersions: ["*"]
      resources: [resourceclaims, resourceclaimtemplates]
      operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  - name: not-the-controller
    expression: request.userInfo.username != 'system:serviceaccount:davit-system:davit-controller'
  variables:
  - name: isDavits
    expression: >-
      [dyn(object), dyn(oldObject)].exists(o, o != null
      && (o.metadata.?name.orValue('').startsWith('davit-hold-')
      || 'davit.dev/gpu-class' in o.metadata.?labels.orValue({})
      || 'davit.dev/gpu-class' in o.spec.?metadata.?labels.orValue({})))
  - name: isTrusted
    expression: >-
      request.userInfo.username in ['system:kube-controller-manager', 'system:kube-scheduler']
      || 'system:serviceaccounts:kube-system' in request.userInfo.groups
      || authorizer.group('').resource('nodes').check('patch').allowed()
      || (request.operation == 'UPDATE'
      && authorizer.group('').resource('pods').subresource('binding').check('create').allowed())
  validations:
  - reason: Forbidden
    message: only Davit makes, changes and deletes this object; delete the GPUClaim or stop the VM
    expression: "!variables.isDavits || variables.isTrusted"
---
# Source: davit/templates/status-policy.yaml
# RBAC can grant only the whole of a VM's status. The status records the VM's current pod, which
# keeps a second guest from starting, so this policy lets tenants change only status.powerAction.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-vm-status
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [davit.dev]
      apiVersions: [v1alpha1]
      resources: [virtualmachines/status]
      operations: [UPDATE]
  matchConditions:
  - name: not-the-controller
    expression: >-
      request.userInfo.username != 'system:serviceaccount:davit-system:davit-controller'
  variables:
  - name: before
    expression: dyn(oldObject).?status.orValue({})
  - name: after
    expression: dyn(object).?status.orValue({})
  validations:
  # Whoever manages the classes is an admin of Davit, and may restore a status from a backup.
  - reason: Forbidden
    message: only status.powerAction may be changed
    expression: >-
      variables.before.all(k, k == 'powerAction' || k in variables.after)
      && variables.after.all(k,
      k == 'powerAction' || (k in variables.before && variables.after[k] == variables.before[k]))
      || authorizer.group('davit.dev').resource('gpuclasses').check('update').allowed()
---
# Source: davit/templates/tenant-role.yaml
# RBAC can grant pods/exec only for every command in every pod, and Secrets only of every type. This
# policy narrows those rights of davit-tenant. It leaves out users who may create pods, since a pod
# would give them the same.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-tenant
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/exec, pods/portforward]
      operations: [CONNECT]
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [secrets, services]
      operations: [CREATE, UPDATE]
  variables:
  - name: target
    expression: >-
      request.?subResource.orValue('') != '' ? request.subResource : request.resource.resource
  - name: isFree
    expression: >-
      !authorizer.group('tenant.davit.dev').resource('tenants').namespace(request.namespace)
      .check('confined').allowed()
      || authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed()
  - name: command
    expression: dyn(object).?command.orValue([])
  validations:
  - reason: Forbidden
    message: the role davit-tenant may exec only what `kubectl davit` needs to reach a guest
    expression: >-
      variables.target != 'exec'
      || (dyn(object).?container.orValue('') == 'launcher' && size(variables.command) == 3
      && variables.command[0] == '/usr/bin/davit-launcher' && variables.command[1] == '--attach'
      && variables.command[2].matches('^(console|vnc|screenshot|state|transfer|[0-9]+)$'))
      || variables.isFree
  - reason: Forbidden
    message: the role davit-tenant may forward ports only to the pod of a VM
    expression: >-
      variables.target != 'portforward'
      || request.name.matches('^vm-.*-[01]$') || variables.isFree
  - reason: Forbidden
    message: the role davit-tenant may not ask for a service account's token
    expression: >-
      variables.target != 'secrets'
      || dyn(object).?type.orValue('') != 'kubernetes.io/service-account-token' || variables.isFree
  # A Service with external IPs takes the whole cluster's traffic to those addresses.
  - reason: Forbidden
    message: the role davit-tenant may not add externalIPs to a Service
    expression: >-
      variables.target != 'services' || dyn(object).spec.?externalIPs.orValue([]).all(address,
      oldObject != null && address in dyn(oldObject).spec.?externalIPs.orValue([]))
      || variables.isFree
---
# Source: davit/templates/usage-policy.yaml
# Davit's roles let tenants only read their GPU usage. This policy also stops a tenant who has every
# right in a namespace. The namespace controller, which finalizes namespaces, must still empty them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-usage
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [davit.dev]
      apiVersions: [v1alpha1]
      resources: [gpuusages]
      operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  - name: not-the-controller
    expression: >-
      request.userInfo.username != 'system:serviceaccount:davit-system:davit-controller'
  validations:
  - reason: Forbidden
    message: only those who manage GPUClasses may change the record of GPU usage
    expression: >-
      authorizer.group('davit.dev').resource('gpuclasses').check('update').allowed()
      || (request.operation == 'DELETE'
      && authorizer.group('').resource('namespaces').subresource('finalize').check('update').allowed())
---
# Source: davit/templates/console-logs.yaml
# A paramRef with no namespace looks in the namespace of the request.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-console-log
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: davit-console-log
  validationActions: [Warn]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
---
# Source: davit/templates/exec-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-exec
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: davit-exec
  validationActions: [Deny]
---
# Source: davit/templates/hold-policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-holders
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/enforces: holds
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
spec:
  policyName: davit-holders
  validationActions: [Deny]
---
# Source: davit/templates/hold-policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-slots
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/enforces: holds
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
spec:
  policyName: davit-slots
  validationActions: [Deny]
---
# Source: davit/templates/hold-policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-node-status
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/enforces: holds
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
spec:
  policyName: davit-node-status
  validationActions: [Deny]
---
# Source: davit/templates/resource-claim-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-resource-claims
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
    davit.dev/enforces: holds
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
spec:
  policyName: davit-resource-claims
  validationActions: [Deny]
---
# Source: davit/templates/status-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-vm-status
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: davit-vm-status
  validationActions: [Deny]
---
# Source: davit/templates/tenant-role.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-tenant
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: davit-tenant
  validationActions: [Deny]
---
# Source: davit/templates/usage-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-usage
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: davit-usage
  validationActions: [Deny]
---
# Source: davit/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: davit
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.2.0"
  annotations:
    argocd.argoproj.io/sync-options: Replace=false
webhooks:
- name: validate-virtualmachine.davit.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      name: davit-webhook
      namespace: davit-system
      path: /validate-virtualmachine
  rules:
  - apiGroups: [davit.dev]
    apiVersions: [v1alpha1]
    resources: [virtualmachines]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: not-the-controller
    expression: >-
      request.userInfo.username != 'system:serviceaccount:davit-system:davit-controller'
  - name: not-being-deleted
    expression: "!has(object.metadata.deletionTimestamp)"
  - name: pod-would-change
    expression: >-
      oldObject == null
      || oldObject.spec.exists(k, k != 'runPolicy' && !(k in object.?spec.orValue({})))
      || object.?spec.orValue({}).exists(k,
      k != 'runPolicy' && (!(k in oldObject.spec) || object.spec[k] != oldObject.spec[k]))
      || object.metadata.?labels != oldObject.metadata.?labels
      || object.metadata.?annotations != oldObject.metadata.?annotations
- name: validate-virtualmachinepool.davit.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      name: davit-webhook
      namespace: davit-system
      path: /validate-virtualmachinepool
  rules:
  - apiGroups: [davit.dev]
    apiVersions: [v1alpha1]
    resources: [virtualmachinepools]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: templates-changed
    expression: >-
      oldObject == null
      || object.?spec.?template != oldObject.spec.?template
      || object.?spec.?claimTemplate != oldObject.spec.?claimTemplate
# This webhook holds up the eviction of a guest whose evictionStrategy asks for that, and records it
# in the VM's status. While it is down, that VM's PodDisruptionBudget refuses the eviction. An
# Eviction has no labels, so Davit's pods are known by their names.
- name: validate-eviction.davit.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 5
  clientConfig:
    service:
      name: davit-webhook
      namespace: davit-system
      path: /validate-eviction
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods/eviction]
    operations: [CREATE]
  matchConditions:
  - name: named-like-davits
    expression: >-
      ['vm-', 'davit-disk-', 'davit-hold-'].exists(prefix,
      request.?name.orValue('').startsWith(prefix))
# This webhook only warns. It tries the VM's pod in a dry run, where Pod Security may refuse it.
- name: try-virtualmachine.davit.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 10
  clientConfig:
    service:
      name: davit-webhook
      namespace: davit-system
      path: /try-virtualmachine
  namespaceSelector:
    matchExpressions:
    - key: pod-security.kubernetes.io/enforce
      operator: In
      values: [baseline, restricted]
  rules:
  - apiGroups: [davit.dev]
    apiVersions: [v1alpha1]
    resources: [virtualmachines]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: not-the-controller
    expression: >-
      request.userInfo.username != 'system:serviceaccount:davit-system:davit-controller'
  - name: spec-changed
    expression: >-
      oldObject == null
      || oldObject.spec.exists(k, k != 'runPolicy' && !(k in object.?spec.orValue({})))
      || object.?spec.orValue({}).exists(k,
      k != 'runPolicy' && (!(k in oldObject.spec) || object.spec[k] != oldObject.spec[k]))
- name: validate-gpuclass.davit.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      name: davit-webhook
      namespace: davit-system
      path: /validate-gpuclass
  rules:
  - apiGroups: [davit.dev]
    apiVersions: [v1alpha1]
    resources: [gpuclasses]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: spec-changed
    expression: oldObject == null || object.spec != oldObject.spec
- name: validate-gpuclaim.davit.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      name: davit-webhook
      namespace: davit-system
      path: /validate-gpuclaim
  rules:
  - apiGroups: [davit.dev]
    apiVersions: [v1alpha1]
    resources: [gpuclaims]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: placement-changed
    expression: >-
      oldObject == null
      || object.spec.?nodeSelector != oldObject.spec.?nodeSelector
      || object.spec.?affinity != oldObject.spec.?affinity
      || object.spec.?tolerations != oldObject.spec.?tolerations
