apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "davit.metadata" (list . "davit-controller") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-controller
  labels:
    {{- include "davit.labels" . | nindent 4 }}
rules:
- apiGroups: [{{ .Values.vmApiGroup }}]
  resources: [virtualmachines]
  verbs: [list, watch]
- apiGroups: [{{ .Values.vmApiGroup }}]
  resources: [virtualmachines/status]
  verbs: [patch]
# patch is for finalizers.
- apiGroups: [davit.dev]
  resources: [gpuclaims, gpuclasses]
  verbs: [list, watch, patch]
- apiGroups: [davit.dev]
  resources: [gpuclaims/status, gpuclasses/status]
  verbs: [patch]
# To set blockOwnerDeletion where OwnerReferencesPermissionEnforcement is on.
- apiGroups: [davit.dev]
  resources: [gpuclaims/finalizers]
  verbs: [update]
- apiGroups: [{{ .Values.vmApiGroup }}]
  resources: [virtualmachines/finalizers]
  verbs: [update]
# What VMs name.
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
# To make pods that a namespace admits.
- apiGroups: [""]
  resources: [limitranges]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
# To check who scrapes the metrics.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- if not .Values.certManager.enabled }}
# To keep the caBundle current.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [davit]
  verbs: [list, watch, patch]
{{- end }}
{{- if .Values.gpu.enabled }}
# To keep claims and VMs within their budgets.
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [nodes, persistentvolumes]
  verbs: [list, watch]
# To tell the pod webhook and its policy the managed GPUs, and to see that both are there.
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
# To advertise slots.
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "davit.metadata" (list . "davit-controller") | nindent 2 }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [davit-controller]
  verbs: [get, list, watch, update]
# RBAC cannot limit creation by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
{{- if not .Values.certManager.enabled }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [davit-serving-cert]
  verbs: [list, watch, patch]
{{- end }}
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: davit-controller
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels:
    {{- include "davit.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: davit-controller
subjects:
- kind: ServiceAccount
  name: davit-controller
  namespace: {{ $.Release.Namespace }}
{{- end }}
