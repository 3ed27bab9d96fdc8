{{- define "davit.selector" -}}
app.kubernetes.io/name: davit
app.kubernetes.io/component: controller
{{- end }}

{{- define "davit.labels" -}}
{{ include "davit.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* An image's full name. Takes a list: the image's values, and the chart. */}}
{{- define "davit.image" -}}
{{- $image := index . 0 -}}
{{ $image.repository }}:{{ $image.tag | default (index . 1).AppVersion }}
{{- end }}

{{- define "davit.certificateSecret" -}}
{{ ternary "davit-managed-cert" "davit-serving-cert" .Values.certManager.enabled }}
{{- end }}

{{/* The metadata of a namespaced object. Takes a list: the root context, and a name. */}}
{{- define "davit.metadata" -}}
{{- $ := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ $.Release.Namespace }}
labels:
  {{- include "davit.labels" $ | nindent 2 }}
{{- end }}

{{/*
The start of an admission policy or binding that protects holds. The controller finds these objects
by their label. Takes a list: the root context, a kind and a name.
*/}}
{{- define "davit.holdPolicy" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: {{ index . 1 }}
metadata:
  name: {{ index . 2 }}
  labels:
    {{- include "davit.labels" (index . 0) | nindent 4 }}
    davit.dev/enforces: holds
{{- end }}

{{- define "davit.notExempt" -}}
namespaceSelector:
  matchExpressions:
  - key: kubernetes.io/metadata.name
    operator: NotIn
    values: {{ toJson .Values.gpu.exemptNamespaces }}
{{- end }}
