{{- $targets := dict }}
{{- if .Values.pods.enabled }}
{{- $globs := list "kube*/**/*pod[0-9a-f]*" "system.slice/kubepods*:*" "system.slice/*.service/kubepods*:*" }}
{{- $pods := dict "cgroups" $globs "bundles" .Values.pods.bundles }}
{{- $excluded := .Values.pods.exclude_cpus }}
{{- if or $excluded (eq (toString $excluded) "0") }}{{ $_ := set $pods "exclude_cpus" $excluded }}{{ end }}
{{- $_ := set $targets "pods" $pods }}
{{- end }}
{{- range $name, $target := .Values.targets }}{{ if $target }}{{ $_ := set $targets $name $target }}{{ end }}{{ end }}
{{- include "pmu.checkBundles" (list . $targets) }}
{{- range $name, $target := $targets }}
{{- $packets := get $target "packets" }}
{{- if and (kindIs "map" $packets) (not $.Values.hostNetwork) }}
{{- if hasKey $packets "interfaces" }}
{{- fail (printf "target %s: packets: {interfaces: ...} would count the interfaces of the exporter's own pod. Set hostNetwork: true" $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- $config := merge (dict "targets" $targets "bundle_dirs" (list "../bundles")) .Values.settings -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "pmu.metadata" (list . "" dict) | nindent 2 }}
data:
  exporter.yaml: {{ toYaml $config | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "pmu.metadata" (list . "-bundles" dict) | nindent 2 }}
data:
  {{- range $name, $bundle := .Values.bundles }}
  {{ $name }}.yaml: {{ kindIs "string" $bundle | ternary $bundle (toYaml $bundle) | quote }}
  {{- end }}
{{- with .Values.web.config }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "pmu.metadata" (list $ "-web" dict) | nindent 2 }}
data:
  web.yml: {{ toYaml . | b64enc }}
{{- end }}
