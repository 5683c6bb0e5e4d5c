{{- $hasWeb := or .Values.web.config .Values.web.secrets -}}
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "pmu.metadata" (list . "" dict) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "pmu.selector" . | nindent 6 }}
  updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
  template:
    metadata:
      labels: {{- merge (include "pmu.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      hostPID: true
      hostNetwork: {{ .Values.hostNetwork }}
      serviceAccountName: {{ include "pmu.serviceAccount" . | quote }}
      automountServiceAccountToken: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      securityContext:
        runAsUser: {{ int .Values.runAsUser }}
        runAsGroup: 65534
        supplementalGroups: {{ toJson .Values.supplementalGroups }}
        seccompProfile: {{ toJson .Values.seccompProfile }}
        {{- with .Values.seLinuxOptions }}
        seLinuxOptions: {{ toJson . }}
        {{- end }}
      {{- if .Values.probeHostPath }}
      initContainers:
        # The kubelet makes the folder for root.
        - name: own-folder
          image: {{ include "pmu.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [own-folder, {{ int .Values.runAsUser | quote }}, /run/pmu_exporter]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts: [{name: run, mountPath: /run/pmu_exporter}]
      {{- end }}
      containers:
        - name: exporter
          image: {{ include "pmu.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config.file=/etc/pmu_exporter/config/exporter.yaml
            {{- /* An address in extraArgs takes the place of this one. */}}
            {{- if not (toJson .Values.extraArgs | contains "--web.listen-address") }}
            - --web.listen-address=:{{ int .Values.port }}
            {{- end }}
            - --path.sysfs=/host/sys
            {{- if .Values.pods.enabled }}
            - --path.rootfs=/host
            {{- end }}
            {{- if $hasWeb }}
            - --web.config.file=/etc/pmu_exporter/web/web.yml
            {{- end }}
            {{- range .Values.allow }}
            - --web.allow={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports: [{name: metrics, containerPort: {{ int .Values.port }}}]
          livenessProbe: {{- include "pmu.probe" (list . "healthy") | nindent 12 }}
          readinessProbe: {{- include "pmu.probe" (list . "ready") | nindent 12 }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            privileged: false
            # Kubernetes allows it anyway wherever SYS_ADMIN is granted.
            allowPrivilegeEscalation: {{ has "SYS_ADMIN" .Values.capabilities }}
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: {{ .Values.pods.enabled | ternary (list "BPF") list | concat .Values.capabilities | uniq | toJson }}}
          volumeMounts:
            - {name: config, mountPath: /etc/pmu_exporter/config, readOnly: true}
            - {name: bundles, mountPath: /etc/pmu_exporter/bundles, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true}
            - {name: run, mountPath: /run/pmu_exporter}
            {{- if .Values.pods.enabled }}
            - {name: pmu-pod-logs, mountPath: /host/var/log/pods, readOnly: true}
            - {name: pmu-container-logs, mountPath: /host/var/log/containers, readOnly: true}
            {{- end }}
            {{- if $hasWeb }}
            - {name: pmu-web, mountPath: /etc/pmu_exporter/web, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: config, configMap: {name: {{ include "pmu.name" . }}}}
        - {name: bundles, configMap: {name: {{ include "pmu.name" . }}-bundles}}
        - {name: sys, hostPath: {path: /sys}}
        {{- if .Values.pods.enabled }}
        - {name: pmu-pod-logs, hostPath: {path: /var/log/pods}}
        - {name: pmu-container-logs, hostPath: {path: /var/log/containers}}
        {{- end }}
        - name: run
          {{- if .Values.probeHostPath }}
          hostPath: {path: {{ quote .Values.probeHostPath }}, type: DirectoryOrCreate}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- if $hasWeb }}
        - name: pmu-web
          projected:
            sources:
              {{- if .Values.web.config }}
              - secret: {name: {{ include "pmu.name" . }}-web}
              {{- end }}
              {{- range .Values.web.secrets }}
              - secret: {name: {{ quote . }}}
              {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
