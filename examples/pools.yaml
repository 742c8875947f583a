# Give every node the role of its pool, so that `kubectl get nodes` shows it.
apiVersion: nodemark.io/v1
kind: NodeRule
metadata:
  name: pool-roles
spec:
  nodes:
    nodeSelectorTerms:
      - matchExpressions:
          - {key: pool, operator: Exists}
  set:
    labels:
      node-role.kubernetes.io/$(metadata.labels['pool']): ""
---
# Keep the GPU pool for the pods that tolerate it. Pods that are already there stay.
apiVersion: nodemark.io/v1
kind: NodeRule
metadata:
  name: gpu-pool
spec:
  nodes:
    matchLabels:
      pool: gpu
  set:
    annotations:
      example.com/owner: machine-learning
    taints:
      - {key: dedicated, value: gpu, effect: NoSchedule}
---
# Label large machines, whichever pool they are in.
apiVersion: nodemark.io/v1
kind: NodeRule
metadata:
  name: large-memory
spec:
  nodes:
    nodeSelectorTerms:
      - matchFields:
          - {key: "status.capacity['memory']", operator: Gt, values: [200Gi]}
  set:
    labels:
      example.com/memory: large
