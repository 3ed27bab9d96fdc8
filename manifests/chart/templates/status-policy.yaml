# RBAC can grant only the whole of a VM's status. The status records the VM's current pod, which
# keeps a second guest from starting, so this policy lets tenants change only status.powerAction.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-vm-status
  labels:
    {{- include "davit.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [{{ .Values.vmApiGroup }}]
      apiVersions: [v1alpha1]
      resources: [virtualmachines/status]
      operations: [UPDATE]
  matchConditions:
  - name: not-the-controller
    expression: >-
      request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:davit-controller'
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-vm-status
  labels:
    {{- include "davit.labels" . | nindent 4 }}
spec:
  policyName: davit-vm-status
  validationActions: [Deny]
