{{- if ne .Values.vmApiGroup "davit.dev" }}
{{- $crd := .Files.Get "files/virtualmachine.yaml" | fromYaml }}
{{- $_ := set $crd.spec "group" .Values.vmApiGroup }}
{{- $_ := set $crd.metadata "name" (printf "virtualmachines.%s" .Values.vmApiGroup) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
# This CRD is Davit's own schema under Virtink's name. An uninstall keeps it, because deleting it
# would delete the VMs.
{{ toYaml $crd }}
{{- end }}
