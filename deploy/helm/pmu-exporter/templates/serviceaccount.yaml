{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata := include "pmu.metadata" (list . "" dict) | fromYaml }}
  {{- $_ := set $metadata "name" (include "pmu.serviceAccount" .) }}
  {{- $_ := set $metadata "annotations" .Values.serviceAccount.annotations }}
  {{- toYaml $metadata | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
