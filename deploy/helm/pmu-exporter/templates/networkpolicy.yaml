{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "pmu.metadata" (list . "" dict) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "pmu.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]   # The exporter calls nobody.
  ingress:
    - ports: [{port: metrics}]
      from: {{ toJson .Values.networkPolicy.from }}
{{- end }}
