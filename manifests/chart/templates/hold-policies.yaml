{{- if .Values.gpu.enabled }}
{{- $controller := printf "system:serviceaccount:%s:davit-controller" .Release.Namespace }}
# This policy protects holders, the pods that keep a GPUClaim's GPUs reserved. It recognises them by
# name, because an Eviction has no labels. A drain, the kubelet and the garbage collector may delete
# a holder. The scheduler may not, so a holder is never preempted. Tools such as Kueue may make any
# update that can neither end the hold nor take the holder past Davit's queue.
{{ include "davit.holdPolicy" (list . "ValidatingAdmissionPolicy" "davit-holders") }}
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
      && request.userInfo.username != '{{ $controller }}')
      || (request.operation == 'CREATE' && request.?subResource.orValue('') == ''
      && (dyn(object).spec.?priority.orValue(0) > 1000000
      || dyn(object).spec.?priorityClassName.orValue('') == 'davit-holder'
      || has(dyn(object).spec.resourceClaims)))
  variables:
  - name: byDavit
    expression: request.userInfo.username == '{{ $controller }}'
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
{{ include "davit.holdPolicy" (list . "ValidatingAdmissionPolicyBinding" "davit-holders") }}
spec:
  policyName: davit-holders
  validationActions: [Deny]
---
# This policy checks that a pod has one slot for each GPU, because another webhook may add a GPU
# after Davit's has run. The controller writes the validations, one for each class. The chart leaves
# them out so that an upgrade does not reset them. Classes with perGPU or priorityClassName add
# further validations, which keep pods within their shares and the scheduler away from older guests.
#
# Do not pass the classes as a parameter. With GPUClass as the paramKind and its CRD gone, every pod
# is refused. With ConfigMap, an uninstall freezes the API server's view of all such parameters
# until it restarts (kubernetes/kubernetes#130887).
{{ include "davit.holdPolicy" (list . "ValidatingAdmissionPolicy" "davit-slots") }}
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
    expression: request.userInfo.username == '{{ $controller }}'
  - name: allLimits
    expression: >-
      (variables.pod.spec.containers + variables.pod.spec.?initContainers.orValue([]))
      .map(c, c.?resources.?limits.orValue({}))
  # The rules on slots read this list, which is empty unless someone else creates a pod.
  - name: limits
    expression: "request.operation == 'CREATE' && !variables.byDavit ? variables.allLimits : []"
  {{- include "davit.shareVariables" . | nindent 2 }}
  # A policy must have a validation or an audit annotation. A null value adds nothing to the log.
  auditAnnotations:
  - key: unused
    valueExpression: "null"
---
{{ include "davit.holdPolicy" (list . "ValidatingAdmissionPolicyBinding" "davit-slots") }}
spec:
  policyName: davit-slots
  validationActions: [Deny]
  {{- if .Values.gpu.exemptNamespaces }}
  matchResources:
    {{- include "davit.notExempt" . | nindent 4 }}
  {{- end }}
---
# RBAC can grant only the whole of a node's status, so this policy limits the controller to slots.
{{ include "davit.holdPolicy" (list . "ValidatingAdmissionPolicy" "davit-node-status") }}
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [nodes/status]
      operations: [UPDATE]
  matchConditions:
  - name: the-controller
    expression: request.userInfo.username == '{{ $controller }}'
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
{{ include "davit.holdPolicy" (list . "ValidatingAdmissionPolicyBinding" "davit-node-status") }}
spec:
  policyName: davit-node-status
  validationActions: [Deny]
{{- end }}
