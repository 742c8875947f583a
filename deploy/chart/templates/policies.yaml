{{- if .Values.admissionPolicies.enabled }}
{{ .Files.Get "files/policies/protect-annotations.yaml" }}
{{- if .Values.agent.enabled }}
---
{{ .Files.Get "files/policies/agent-own-node.yaml" | replace "serviceaccount:nodemark:" (printf "serviceaccount:%s:" .Release.Namespace) }}
{{- end }}
{{- end }}
