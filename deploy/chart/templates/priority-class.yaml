{{- if not .Values.priorityClassName }}
{{- /* Not system-cluster-critical, which GKE allows outside kube-system only under a quota. */}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {{- include "nodemark.clusterMetadata" (list . "nodemark") | nindent 2 }}
value: 1000000000
description: nodemark opens gates and drains doomed nodes, so it must find room on a full cluster.
{{- end }}
