# Keeps work off a new node until its network plugin is Ready there.
#
# The DaemonSet must tolerate the taint; Cilium's tolerates every taint. The key's prefix tells the
# cluster autoscaler that the node is still starting. With Karpenter, list the taint in the
# NodePool's startupTaints.
apiVersion: nodemark.io/v1
kind: NodeRule
metadata:
  name: cni
spec:
  nodes:
    all: true
  gate:
    taint:
      key: startup-taint.cluster-autoscaler.kubernetes.io/cni
    daemonSets:
      - namespace: kube-system
        name: cilium
    # After this long the rule reports Blocked, and the node stays closed.
    timeout: 10m
