image:
  repository: localhost/nodemark
  tag: dev
  # "sha256:...". Takes the place of the tag.
  digest: ""
  # Those that the image holds. No pod is placed on a node of any other.
  architectures: [amd64]
  pullPolicy: IfNotPresent
  # Such as [{name: registry}].
  pullSecrets: []

# CRDs are updated by `helm upgrade`, and left in place by `helm uninstall`.
crds:
  nodeRule: true  # NodeRule and NodeBudget.
  # The controller reads these kinds whoever installed their CRDs.
  nodeLabeler: false
  labeler: false

# Empty: the controller gets a class of the chart's own, just below those of the system.
priorityClassName: ""

controller:
  enabled: true
  replicas: 2
  # Where NodeLabelers are obeyed. Empty: default, kube-system and the release's namespace.
  nodeLabelerNamespaces: []
  queue:
    # An SQS queue of termination notices.
    url: ""
    # The IAM role of the service account (IRSA). Pod Identity needs none.
    roleArn: ""
    # Only if the URL names no region.
    region: ""
    # If set, instances without this tag key are left alone.
    managedTag: ""
  # Serves /metrics, /healthz and /readyz.
  port: 8080
  # For clusters whose API server cannot reach pods, and so the webhook.
  hostNetwork: false
  resources:
    requests: {cpu: 10m, memory: 20Mi}
    limits: {memory: 256Mi}
  # A gate may have any key, and only the controller opens it. If you know your gates, list just
  # their keys: that also keeps the controller off cordoned and dedicated nodes.
  tolerations:
    - {operator: Exists, effect: NoSchedule}
  # Karpenter takes a node without waiting for pods that tolerate every taint. So on a cluster with
  # NodePools, Helm replaces that toleration with one for each gate and startup taint that it finds.
  narrowTolerations: true
  nodeSelector:
    kubernetes.io/os: linux
  # Merged over the chart's own, which keeps the replicas apart. Nodes that cannot run the image
  # stay ruled out.
  affinity: {}
  # Merged over the chart's own, which names no user or group. Such as {fsGroup: 65532}.
  podSecurityContext: {}
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# Marks nodes as they register, and checks rules as they are applied. Both fail open.
webhook:
  enabled: true
  port: 9443

# No kubelet edits nodemark's annotations, and an agent writes and deletes on its own node only.
admissionPolicies:
  enabled: true

# A DaemonSet that acts on its own node. It needs `cloud`, labeltainter's settings or `reboot`.
agent:
  enabled: false
  # aws, gce, azure or auto: whose metadata service to ask for notices.
  cloud: ""
  # In place of that cloud's own address.
  metadataUrl: ""
  # labeltainter's variables, such as {TAINT_WITH_NOSCHEDULE_KEY: pool}.
  labeltainter: {}
  # Or the name of its ConfigMap, in the release's namespace.
  labeltainterConfigMap: ""
  # Lets rules with `reboot: true` reboot the node. The agent then runs as root in the host's PID
  # namespace, with no capabilities, so its namespace must allow privileged pods.
  reboot:
    enabled: false
    # The node has the condition RebootRequired while the host has this file. Empty: no condition,
    # and no mount of the file's folder.
    sentinel: /var/run/reboot-required
    # For the host's PID 1. On 39, systemd reboots.
    signal: 39
  # Applies only with `cloud`. Pods often cannot reach the metadata service.
  hostNetwork: true
  port: 9746
  # Any request for CPU would preempt a pod on a node whose CPU is all requested.
  resources:
    requests: {cpu: "0", memory: 10Mi}
    limits: {memory: 64Mi}
  tolerations:
    - operator: Exists
  nodeSelector:
    kubernetes.io/os: linux
  affinity: {}
  # Empty: the `priorityClassName` above, or else system-node-critical, under which the agent
  # outlives ordinary pods when its node shuts down.
  priorityClassName: ""
  podSecurityContext: {}
  serviceAccountAnnotations: {}
  podAnnotations: {}
  podLabels: {}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# What is done about a notice, by the agent and by the controller. Other variables of
# aws-node-termination-handler go in their `extraEnv`.
notices:
  # NoSchedule, PreferNoSchedule or NoExecute. Setting it adds the taint to every drain.
  taintEffect: ""
  # By kind, such as {Rebalance: [cordon], Preemption: [drain, taint-noexecute]}.
  actions: {}
  # How long before maintenance to act, such as 30m. Empty: 15m.
  maintenanceLead: ""
  # Ends a scale-in's drain after this long, past any budget. Empty: the cloud's own deadline.
  scaleInDeadline: ""
  # A pause between closing a node and evicting, for load balancers, such as 20s.
  delay: ""
  # A Secret with WEBHOOK_URL, and any other WEBHOOK_ variables: each notice is posted there.
  webhookSecret: ""

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
