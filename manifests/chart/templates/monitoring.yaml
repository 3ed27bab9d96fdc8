{{/* The metadata of a monitoring object. Takes a list: the root context, and more labels. */}}
{{- define "davit.monitoringMetadata" -}}
{{ include "davit.metadata" (list (index . 0) "davit") }}
  {{- with index . 1 }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "davit.monitoringMetadata" (list . .Values.metrics.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      davit.dev/service: metrics
  endpoints:
  - port: metrics
    scheme: https
    interval: {{ .Values.metrics.serviceMonitor.interval }}
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    tlsConfig:
      serverName: davit-metrics.{{ .Release.Namespace }}.svc
      ca:
        secret:
          name: {{ include "davit.certificateSecret" . }}
          key: ca.crt
{{- end }}
{{- if .Values.metrics.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "davit.monitoringMetadata" (list . .Values.metrics.alerts.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.metrics.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "davit.monitoringMetadata" (list . .Values.metrics.dashboard.labels) | nindent 2 }}
data:
  davit.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
