# Drain a node once node-problem-detector has reported a fault for five minutes, and bring it back
# ten minutes after the fault clears. If more than two nodes are at fault, the cause is probably
# not theirs: no further node is drained, and the rule reports OverLimit.
apiVersion: nodemark.io/v1
kind: NodeRule
metadata:
  name: drain-faulty
spec:
  nodes:
    nodeSelectorTerms:
      - matchExpressions:
          - {key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}
  when:
    conditions:
      - {type: KernelDeadlock, status: "True", for: 5m}
      - {type: ReadonlyFilesystem, status: "True", for: 5m}
    clearAfter: 10m
  drain: true
  disruption:
    maxNodes: 2
