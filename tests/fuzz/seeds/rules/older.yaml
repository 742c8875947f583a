metadata: {name: a, namespace: default}
spec:
  nodeNamePatterns: ["^gpu"]
  merge: {labels: &shared {a: b}, taints: [{key: k, effect: NoSchedule}]}
  overwrite: {annotations: *shared, taints: [{key: old, effect: NoExecute}]}
---
apiVersion: v1
kind: ConfigMap
data: {TAINT_WITH_NOSCHEDULE_KEYVALUE: "pool=gpu", CUSTOM_TAINTS: "a=b:NoSchedule"}
