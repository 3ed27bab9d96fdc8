{{- if not .Values.certManager.enabled }}
# The chart creates this Secret empty, because the controller may fill it but not create it.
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
# The CA keeps its key when it is renewed, so that the certificates it has signed stay valid.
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
