# Drain the batch pool three nodes at a time. A drained node gets the annotation
# nodemark.io/drained. Do the work on it, and then either delete it or run
#
#   kubectl label node NAME example.com/maintained=round-1 --overwrite
#
# Once it is Ready it is uncordoned, and the next node takes its place. Give replacement nodes the
# same label, or they are drained in their turn.
apiVersion: nodemark.io/v1
kind: NodeRule
metadata:
  name: maintain-batch
spec:
  nodes:
    matchLabels:
      pool: batch
    nodeSelectorTerms:
      - matchExpressions:
          - {key: example.com/maintained, operator: NotIn, values: [round-1]}
    pick:
      count: 3
  drain: true
