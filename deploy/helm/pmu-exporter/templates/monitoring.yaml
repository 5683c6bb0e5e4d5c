{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "pmu.metadata" (list . "" .Values.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "pmu.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      scheme: {{ .Values.podMonitor.scheme | default (empty (get .Values.web.config "tls_server_config") | ternary "http" "https") }}
      # Otherwise the namespace and container of the exporter would replace those of a workload.
      honorLabels: {{ .Values.podMonitor.honorLabels }}
      {{- range $key := list "tlsConfig" "basicAuth" "metricRelabelings" }}
      {{- with get $.Values.podMonitor $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      # The figures are the node's, and the alerts look back over restarts of the pod.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        {{- /* A cgroup that has no namespace or container would get those of the exporter. */}}
        - {action: labeldrop, regex: {{ .Values.pods.enabled | ternary "pod|namespace|container" "pod" }}}
        {{- with .Values.podMonitor.relabelings }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "pmu.metadata" (list . "" .Values.prometheusRule.labels) | nindent 2 }}
spec: {{- .Files.Get "files/rules.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "pmu.metadata" (list $ (printf "-%s" (base $path | trimSuffix ".json")) $.Values.dashboards.labels) | nindent 2 }}
data:
  pmu-{{ base $path }}: {{ $.Files.Get $path | quote }}
{{- end }}
{{- end }}
