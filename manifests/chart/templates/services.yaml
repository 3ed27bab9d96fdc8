{{- range $name, $port := dict "webhook" 443 "metrics" 8443 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "davit.metadata" (list $ (print "davit-" $name)) | nindent 2 }}
    davit.dev/service: {{ $name }}
spec:
  selector:
    {{- include "davit.selector" $ | nindent 4 }}
  ports:
  - name: {{ $name }}
    port: {{ $port }}
    targetPort: {{ $name }}
{{- end }}
