{{- $values := .Values.controller }}
{{- if $values.enabled }}
{{- $selector := include "nodemark.selector" "controller" | fromYaml }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "nodemark.metadata" (list . "nodemark") | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: {{ $values.hostNetwork | ternary 1 0 }}}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata: {{- include "nodemark.podMetadata" (list . "controller") | nindent 6 }}
    spec:
      serviceAccountName: nodemark
      priorityClassName: {{ .Values.priorityClassName | default "nodemark" }}
      {{- include "nodemark.podSpec" (list . $values $values.hostNetwork) | nindent 6 }}
      tolerations:
        {{- include "nodemark.controllerTolerations" . | trim | nindent 8 }}
        # These match no taint. They stop Kubernetes from adding its own pair, under which a
        # replica could be scheduled to a dead node and would wait there for five minutes.
        {{- range list "not-ready" "unreachable" }}
        - {key: node.kubernetes.io/{{ . }}, value: never, effect: NoExecute, tolerationSeconds: 0}
        {{- end }}
      # Replicas keep apart, but would rather share a node than preempt a pod on another.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- toYaml $selector | nindent 14 }}
      affinity: {{- include "nodemark.affinity" (list . $values (include "nodemark.controllerAffinity" $selector | fromYaml)) | nindent 8 }}
      containers:
        - name: controller
          args:
            - controller
            - --leader-elect
            - --listen=:{{ $values.port }}
            {{- if .Values.webhook.enabled }}
            - --webhook-listen=:{{ .Values.webhook.port }}
            - --webhook-service=nodemark-webhook
            {{- end }}
            {{- with $values.nodeLabelerNamespaces }}
            - --nodelabeler-namespaces={{ join "," . }}
            {{- end }}
            {{- range $flag, $value := dict "queue-url" $values.queue.url "aws-region" $values.queue.region "managed-tag" $values.queue.managedTag }}
            {{- with $value }}
            - {{ printf "--%s=%s" $flag . | quote }}
            {{- end }}
            {{- end }}
            {{- with include "nodemark.noticeArgs" .Values.notices }}{{ trim . | nindent 12 }}{{ end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ $values.port }}}
            {{- if .Values.webhook.enabled }}
            - {name: webhook, containerPort: {{ .Values.webhook.port }}}
            {{- end }}
          {{- if .Values.webhook.enabled }}
          # It serves until the API server has heard that it is going, so no node is born unmarked.
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          {{- end }}
          {{- include "nodemark.container" (list . $values) | nindent 10 }}
          {{- with .Values.notices.webhookSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "nodemark.metadata" (list . "nodemark") | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
{{- end }}

{{- /*
Anti-affinity, unlike spreading, counts a pod that is terminating. So an evicted replica's
successor leaves the node that is being drained, although it tolerates the cordon.
*/}}
{{- define "nodemark.controllerAffinity" }}
nodeAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      preference: {matchExpressions: [{key: karpenter.sh/nodepool, operator: DoesNotExist}]}
podAntiAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
    {{- range $key, $weight := dict "kubernetes.io/hostname" 100 "topology.kubernetes.io/zone" 10 }}
    - weight: {{ $weight }}
      podAffinityTerm: {topologyKey: {{ $key }}, labelSelector: {matchLabels: {{ toJson $ }}}}
    {{- end }}
{{- end }}
