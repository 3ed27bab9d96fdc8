apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: davit-controller
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "davit.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "davit.selector" . | nindent 6 }}
