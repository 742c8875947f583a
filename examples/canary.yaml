# Label three nodes of the web pool, spread across zones, for a DaemonSet or Deployment to select.
# They stay the same three until one goes. Raise the count, or give a percentage, to widen it.
apiVersion: nodemark.io/v1
kind: NodeRule
metadata:
  name: canary
spec:
  nodes:
    matchLabels:
      pool: web
    pick:
      count: 3
      spreadBy: topology.kubernetes.io/zone
  set:
    labels:
      example.com/canary: "true"
