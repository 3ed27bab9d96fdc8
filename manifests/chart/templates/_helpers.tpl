{{- define "davit.selector" -}}
app.kubernetes.io/name: davit
app.kubernetes.io/component: controller
{{- end }}

{{- define "davit.labels" -}}
{{ include "davit.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* Takes a list: the image's values, and the chart. */}}
{{- define "davit.image" -}}
{{- $image := index . 0 -}}
{{ $image.repository }}:{{ $image.tag | default (index . 1).AppVersion }}
{{- end }}

{{- define "davit.certificateSecret" -}}
{{ ternary "davit-managed-cert" "davit-serving-cert" .Values.certManager.enabled }}
{{- end }}

{{/* Takes a list: the root context, and a name. */}}
{{- define "davit.metadata" -}}
{{- $ := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ $.Release.Namespace }}
labels:
  {{- include "davit.labels" $ | nindent 2 }}
{{- end }}
