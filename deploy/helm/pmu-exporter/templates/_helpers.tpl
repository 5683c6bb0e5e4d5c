{{- define "pmu.name" -}}
{{- if .Values.fullnameOverride -}}
{{ .Values.fullnameOverride | trunc 50 | trimSuffix "-" }}
{{- else if contains .Chart.Name .Release.Name -}}
{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- else -}}
{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 50 | trimSuffix "-" }}
{{- end -}}
{{- end }}

{{- define "pmu.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root, a suffix for the name, and more labels. */}}
{{- define "pmu.metadata" -}}
{{- $root := index . 0 -}}
name: {{ include "pmu.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace }}
labels:
  {{- include "pmu.selector" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  {{- with index . 2 }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{/* Takes the root and the targets. With an unknown bundle the pods would restart for ever, after an
     upgrade that Helm calls deployed. Another release's image may have other bundles, and so may a
     folder of the user's. */}}
{{- define "pmu.checkBundles" -}}
{{- $root := index . 0 -}}
{{- $tag := $root.Values.image.tag | default $root.Chart.AppVersion | toString -}}
{{- if and (eq $tag $root.Chart.AppVersion) (not (hasKey $root.Values.settings "bundle_dirs")) -}}
{{- $known := keys $root.Values.bundles -}}
{{- range $path, $_ := $root.Files.Glob "files/bundles/*.yaml" }}{{ $known = append $known (base $path | trimSuffix ".yaml") }}{{ end -}}
{{- range $name, $target := index . 1 -}}
{{- $bundles := get $target "bundles" | default list -}}
{{- range kindIs "string" $bundles | ternary (toString $bundles | splitList ",") $bundles -}}
{{- if not (has (toString . | trim) $known) -}}
{{- fail (printf "target %s: there is no bundle %q. The bundles are: %s" $name (toString .) ($known | uniq | sortAlpha | join ", ")) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end }}

{{- define "pmu.image" -}}
{{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- end }}

{{- define "pmu.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (.Values.serviceAccount.create | ternary (include "pmu.name" .) "default") }}
{{- end }}

{{/* Takes the root, and "healthy" or "ready". The kubelet has no client certificate. So where one is
     needed, or where web.yml is not ours to read, the program in the container asks instead. */}}
{{- define "pmu.probe" -}}
{{- $values := (index . 0).Values -}}
{{- $tls := get $values.web.config "tls_server_config" | default dict -}}
{{- $needsCertificate := or (hasPrefix "Require" (get $tls "client_auth_type" | toString)) (hasKey $tls "client_allowed_sans") -}}
timeoutSeconds: 5
{{- if or $needsCertificate (and $values.web.secrets (not $values.web.config)) }}
exec: {command: [pmu_exporter, health, --port={{ int $values.port }}{{ if eq (index . 1) "ready" }}, --ready{{ end }}]}
{{- else }}
httpGet: {path: /-/{{ index . 1 }}, port: metrics, scheme: {{ empty $tls | ternary "HTTP" "HTTPS" }}}
{{- end }}
{{- end }}
