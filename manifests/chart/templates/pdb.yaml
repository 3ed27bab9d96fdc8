apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "davit.metadata" (list . "davit-controller") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "davit.selector" . | nindent 6 }}
