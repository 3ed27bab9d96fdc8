{{- if not .Values.certManager.enabled }}
# The controller fills it, and has no right to create one.
apiVersion: v1
kind: Secret
metadata:
  {{- include "davit.metadata" (list . "davit-serving-cert") | nindent 2 }}
type: Opaque
{{- else }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "davit.metadata" (list . "davit-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
# It keeps its key when renewed, so that what it has signed stays valid.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "davit.metadata" (list . "davit-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: davit-ca
  secretName: davit-ca
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  issuerRef:
    name: davit-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "davit.metadata" (list . "davit-ca") | nindent 2 }}
spec:
  ca:
    secretName: davit-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "davit.metadata" (list . "davit") | nindent 2 }}
spec:
  secretName: {{ include "davit.certificateSecret" . }}
  duration: {{ .Values.certificateLifetime }}
  dnsNames:
  - davit-webhook.{{ .Release.Namespace }}.svc
  - davit-metrics.{{ .Release.Namespace }}.svc
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    name: davit-ca
{{- end }}
