---
# Source: davit/templates/priorityclasses.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: davit-holder
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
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
    app.kubernetes.io/version: "0.1.0"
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
# Source: davit/templates/pdb.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: davit-controller
  namespace: davit-system
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: davit
      app.kubernetes.io/component: controller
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
    app.kubernetes.io/version: "0.1.0"
---
# Source: davit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-controller
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
rules:
- apiGroups: [davit.dev]
  resources: [virtualmachines]
  verbs: [list, watch]
# patch is for finalizers.
- apiGroups: [davit.dev]
  resources: [gpuclaims, gpuclasses]
  verbs: [list, watch, patch]
- apiGroups: [davit.dev]
  resources: [virtualmachines/status, gpuclaims/status, gpuclasses/status]
  verbs: [patch]
# To set blockOwnerDeletion where OwnerReferencesPermissionEnforcement is on.
- apiGroups: [davit.dev]
  resources: [virtualmachines/finalizers, gpuclaims/finalizers]
  verbs: [update]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
# To advertise slots.
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
---
# Source: davit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit-controller
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/component: controller
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: davit-controller
subjects:
- kind: ServiceAccount
  name: davit-controller
  namespace: davit-system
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
    app.kubernetes.io/version: "0.1.0"
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [davit-controller]
  verbs: [get, list, watch, update]
# RBAC cannot limit creation by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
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
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: davit-controller
subjects:
- kind: ServiceAccount
  name: davit-controller
  namespace: davit-system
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
    app.kubernetes.io/version: "0.1.0"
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
        app.kubernetes.io/name: davit
        app.kubernetes.io/component: controller
        app.kubernetes.io/version: "0.1.0"
    spec:
      serviceAccountName: davit-controller
      priorityClassName: davit-controller
      # Only nodes that could take a replica count, so one node, or a drain, blocks nothing.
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
        image: "localhost/davit-controller:0.1.0"
        imagePullPolicy: IfNotPresent
        command: [/usr/bin/davit-controller]
        args:
        - --leader-elect
        - --leader-election-namespace=davit-system
        - --launcher-image=localhost/davit-launcher:0.1.0
        - --cpu-allocation-ratio=10
        - --enable-gpu=true
        - --emulation=false
        - --log-level=info
        ports:
        - name: health
          containerPort: 8081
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
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
