# Generated from deploy/chart by `make manifests`.
apiVersion: v1
kind: Namespace
metadata:
  name: nodemark
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: nodemark
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
value: 1000000000
description: nodemark opens gates and drains doomed nodes, so it must find room on a full cluster.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "nodemark"
  name: nodemark
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: controller
      app.kubernetes.io/name: nodemark
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "nodemark"
  name: nodemark
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
---
# The controller keeps its certificate here, and writes the caBundle of both configurations.
apiVersion: v1
kind: Secret
metadata:
  namespace: "nodemark"
  name: nodemark-webhook
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
type: Opaque
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: nodebudgets.nodemark.io
spec:
  group: nodemark.io
  names:
    categories:
    - nodemark
    kind: NodeBudget
    listKind: NodeBudgetList
    plural: nodebudgets
    singular: nodebudget
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.selectedNodes
      name: Selected
      type: integer
    - jsonPath: .status.unavailableNodes
      name: Unavailable
      type: integer
    - jsonPath: .status.allowed
      name: Allowed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: A NodeBudget limits how many of the nodes that it selects may
          be unavailable before nodemark disrupts another. Every budget that selects
          a node binds it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which nodes, and how many of them.
            properties:
              maxUnavailable:
                description: A number, or a percentage of the selected nodes, rounded
                  up. It counts the nodes that are cordoned by anyone, not Ready,
                  or being disrupted. Absent means no limit.
                maximum: 2147483647
                minimum: 0
                nullable: true
                pattern: ^(100|[0-9]{1,2})%$
                x-kubernetes-int-or-string: true
              nodes:
                description: The nodes that the budget selects. All the parts given
                  must hold.
                properties:
                  all:
                    description: The only way to select every node.
                    type: boolean
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      nullable: true
                      pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels that a node must have, with these values.
                    maxProperties: 128
                    minProperties: 1
                    nullable: true
                    type: object
                    x-kubernetes-validations:
                    - message: a key is an optional lower-case DNS name and '/', then
                        at most 63 letters, digits, '-', '_' and '.', with a letter
                        or digit at each end
                      rule: self.all(k, k.contains('$(') || k.matches( r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'))
                    - message: a selector cannot hold $(...)
                      rule: self.all(k, !k.contains('$('))
                    - message: a label has no value; write "" for an empty one
                      rule: self.all(k, dyn(self[k]) != null)
                  namePatterns:
                    description: RE2 expressions, any one of which must match the
                      node's whole name.
                    items:
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: must be an RE2 expression
                        rule: size(''.find(self)) == 0
                    maxItems: 128
                    minItems: 1
                    nullable: true
                    type: array
                  nodeSelectorTerms:
                    description: 'As in node affinity: any one term must hold, and
                      everything within it. An empty term matches no node.'
                    items:
                      properties:
                        matchExpressions:
                          description: Tests on labels.
                          items:
                            properties:
                              key:
                                description: A label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: NotIn also holds where the key is absent.
                                  Gt and Lt compare integers, or quantities under
                                  status.capacity and status.allocatable. Matches
                                  takes RE2 expressions, any one of which must match
                                  the whole value. InCIDR takes IPv4 or IPv6 ranges,
                                  such as 10.1.0.0/16.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                - Gt
                                - Lt
                                - Matches
                                - InCIDR
                                maxLength: 16
                                type: string
                              values:
                                description: None for Exists and DoesNotExist, one
                                  for Gt and Lt, else one or more.
                                items:
                                  maxLength: 1024
                                  type: string
                                maxItems: 5000
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: Exists and DoesNotExist take no values, Gt
                                and Lt exactly one, and the other operators at least
                                one
                              rule: 'self.operator in [''Exists'', ''DoesNotExist'']
                                ? !has(self.values) || size(self.values) == 0 : has(self.values)
                                && (self.operator in [''Gt'', ''Lt''] ? size(self.values)
                                == 1 : size(self.values) > 0)'
                            - message: Gt and Lt compare a label with an integer
                              rule: '!(self.operator in [''Gt'', ''Lt'']) || !has(self.values)
                                || size(self.values) != 1 || self.values[0].matches(''^-?[0-9]+$'')'
                          maxItems: 64
                          nullable: true
                          type: array
                        matchFields:
                          description: Tests on any field path.
                          items:
                            properties:
                              key:
                                description: metadata.name, metadata.labels['KEY'],
                                  metadata.annotations['KEY'], spec.providerID, status.nodeInfo.FIELD,
                                  status.capacity['KEY'], status.allocatable['KEY']
                                  or status.addresses['TYPE'].
                                maxLength: 1024
                                pattern: ^(metadata\.name|spec\.providerID|status\.addresses\[['"](Hostname|(In|Ex)ternal(IP|DNS))['"]\]|status\.nodeInfo\.(machineID|systemUUID|bootID|osImage|operatingSystem|architecture|(kernel|containerRuntime|kubelet|kubeProxy)Version)|(metadata\.(labels|annotations)|status\.(capacity|allocatable))\[('[-\w./]+'|"[-\w./]+")\])$
                                type: string
                              operator:
                                description: NotIn also holds where the key is absent.
                                  Gt and Lt compare integers, or quantities under
                                  status.capacity and status.allocatable. Matches
                                  takes RE2 expressions, any one of which must match
                                  the whole value. InCIDR takes IPv4 or IPv6 ranges,
                                  such as 10.1.0.0/16.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                - Gt
                                - Lt
                                - Matches
                                - InCIDR
                                maxLength: 16
                                type: string
                              values:
                                description: None for Exists and DoesNotExist, one
                                  for Gt and Lt, else one or more.
                                items:
                                  maxLength: 1024
                                  type: string
                                maxItems: 5000
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: Exists and DoesNotExist take no values, Gt
                                and Lt exactly one, and the other operators at least
                                one
                              rule: 'self.operator in [''Exists'', ''DoesNotExist'']
                                ? !has(self.values) || size(self.values) == 0 : has(self.values)
                                && (self.operator in [''Gt'', ''Lt''] ? size(self.values)
                                == 1 : size(self.values) > 0)'
                          maxItems: 64
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: a list of tests is empty; give it an entry, or leave
                          it out
                        rule: '!has(self.matchExpressions) || !has(self.matchFields)
                          || (size(self.matchExpressions) > 0) == (size(self.matchFields)
                          > 0)'
                    maxItems: 64
                    minItems: 1
                    nullable: true
                    type: array
                type: object
                x-kubernetes-validations:
                - message: 'give matchLabels, nodeSelectorTerms or namePatterns, or
                    all: true for every node'
                  rule: self.?all.orValue(false) || has(self.nodeSelectorTerms) ||
                    has(self.namePatterns) || (has(self.matchLabels) && size(self.matchLabels)
                    > 0)
                - message: a field has no value; give it one, or leave it out
                  rule: dyn(self).all(k, k in dyn(self))
              paused:
                description: Stops new disruption and further evictions on all of
                  these nodes.
                nullable: true
                type: boolean
            required:
            - nodes
            type: object
            x-kubernetes-validations:
            - message: a field has no value; give it one, or leave it out
              rule: dyn(self).all(k, k in dyn(self))
          status:
            default:
              observedGeneration: -1
            description: What the controller last found.
            properties:
              allowed:
                description: How many more may be disrupted now.
                type: integer
              conditions:
                description: Ready is True with reason Enforced or Paused, and False
                  with Invalid.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The same for people.
                      type: string
                    observedGeneration:
                      description: The generation that it describes.
                      format: int64
                      type: integer
                    reason:
                      description: One word for scripts.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Ready or Stalled.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation that the rest of the status describes.
                format: int64
                type: integer
              selectedNodes:
                description: How many nodes the budget selects.
                type: integer
              unavailableNodes:
                description: How many of them are unavailable.
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: noderules.nodemark.io
spec:
  group: nodemark.io
  names:
    categories:
    - nodemark
    kind: NodeRule
    listKind: NodeRuleList
    plural: noderules
    singular: noderule
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.matchedNodes
      name: Matched
      type: integer
    - jsonPath: .status.syncedNodes
      name: Synced
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.rollout.progress
      name: Progress
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: A NodeRule keeps labels, annotations, taints or a cordon on the
          nodes that it selects, now and as they join. `nodemark plan -f FILE` shows
          what it would change.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which nodes, when, and what to do to them.
            properties:
              cordon:
                description: Marks the nodes unschedulable.
                type: boolean
              disruption:
                description: How cordons, drains and NoExecute taints are carried
                  out.
                nullable: true
                properties:
                  allowStranding:
                    description: Lets the rule take away the last node that a workload
                      could run on.
                    type: boolean
                  delay:
                    description: The pause between closing a node to new pods and
                      the first eviction.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 30s, 1h30m or 2d, of at
                        most a year
                      rule: 'self.matches(r''^(0|([0-9]*\.?[0-9]+(ms|s|m|h|d))+)$'')
                        && (self.contains(''d'') ? double(self.find(''[0-9.]+d'').replace(''d'',
                        '''')) <= 365.0 : duration(self) <= duration(''8760h''))'
                  deleteLocalData:
                    description: Lets a drain evict pods that have an emptyDir volume
                      or no owner.
                    type: boolean
                  forceAfter:
                    description: When to stop waiting for PodDisruptionBudgets. The
                      default is never.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 30s, 1h30m or 2d, of at
                        most a year
                      rule: 'self.matches(r''^(0|([0-9]*\.?[0-9]+(ms|s|m|h|d))+)$'')
                        && (self.contains(''d'') ? double(self.find(''[0-9.]+d'').replace(''d'',
                        '''')) <= 365.0 : duration(self) <= duration(''8760h''))'
                  ignoreBudgets:
                    description: Writes NoExecute at once, so that pods go without
                      their budgets being asked.
                    type: boolean
                  maxNodes:
                    description: A number or percentage of the selected nodes. If
                      more would be disrupted, none of those waiting is, and the rule
                      reports OverLimit. The default is 10%, and at least 3; the rules
                      that use it also share 10% of the cluster. In a rollout it is
                      how many take their turns at once, by default 1.
                    maximum: 2147483647
                    minimum: 0
                    nullable: true
                    pattern: ^(100|[0-9]{1,2})%$
                    x-kubernetes-int-or-string: true
                type: object
                x-kubernetes-validations:
                - message: a field has no value; give it one, or leave it out
                  rule: dyn(self).all(k, k in dyn(self))
              drain:
                description: Cordons the nodes and evicts their pods, as PodDisruptionBudgets
                  allow.
                type: boolean
              dryRun:
                description: Reports what would change, and writes nothing.
                nullable: true
                type: boolean
              expires:
                description: The rule is released from this time on, such as 2027-01-09T12:00:00Z.
                format: date-time
                nullable: true
                type: string
              gate:
                description: Keeps a NoSchedule taint on a node until DaemonSet pods
                  are Ready there and conditions hold.
                nullable: true
                properties:
                  conditions:
                    description: Conditions of the node, all of which must hold.
                    items:
                      properties:
                        for:
                          description: How long the status must have held, such as
                            5m.
                          maxLength: 32
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 30s, 1h30m or 2d,
                              of at most a year
                            rule: 'self.matches(r''^(0|([0-9]*\.?[0-9]+(ms|s|m|h|d))+)$'')
                              && (self.contains(''d'') ? double(self.find(''[0-9.]+d'').replace(''d'',
                              '''')) <= 365.0 : duration(self) <= duration(''8760h''))'
                        status:
                          description: In quotes. The default is "True".
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: Such as Ready or KernelDeadlock.
                          minLength: 1
                          type: string
                      required:
                      - type
                      type: object
                    maxItems: 128
                    nullable: true
                    type: array
                  daemonSets:
                    description: Each of these that would run on the node must have
                      a Ready pod there.
                    items:
                      properties:
                        name:
                          description: The DaemonSet's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        namespace:
                          description: The DaemonSet's namespace.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        required:
                          description: Wait for its pod even while it does not select
                            the node, as when a later label makes it.
                          type: boolean
                      required:
                      - namespace
                      - name
                      type: object
                    maxItems: 128
                    nullable: true
                    type: array
                  mode:
                    description: Startup, the default, gates nodes created after the
                      rule and any that carry the taint, and opens once. Always closes
                      again.
                    enum:
                    - Startup
                    - Always
                    type: string
                  onTimeout:
                    description: Wait, the default, reports the node and stays closed.
                      Open lifts the taint.
                    enum:
                    - Wait
                    - Open
                    maxLength: 8
                    type: string
                  taint:
                    description: The taint that stays while the gate is closed.
                    properties:
                      effect:
                        description: Always NoSchedule.
                        enum:
                        - NoSchedule
                        type: string
                      key:
                        description: The taint's key.
                        maxLength: 317
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                        type: string
                        x-kubernetes-validations:
                        - message: the taints that Kubernetes manages, and out-of-service,
                            are refused
                          rule: '!self.matches( r''^node\.(kubernetes\.io/(not-ready|unreachable|unschedulable|(memory|disk|pid)-pressure|network-unavailable|out-of-service)|cloudprovider\.kubernetes\.io/(uninitialized|shutdown))$'')'
                      value:
                        description: Empty if absent.
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                        type: string
                    required:
                    - key
                    type: object
                  timeout:
                    description: How long the gate may stay closed before `onTimeout`
                      applies.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 30s, 1h30m or 2d, of at
                        most a year
                      rule: 'self.matches(r''^(0|([0-9]*\.?[0-9]+(ms|s|m|h|d))+)$'')
                        && (self.contains(''d'') ? double(self.find(''[0-9.]+d'').replace(''d'',
                        '''')) <= 365.0 : duration(self) <= duration(''8760h''))'
                required:
                - taint
                type: object
                x-kubernetes-validations:
                - message: give daemonSets or conditions to wait for
                  rule: (has(self.daemonSets) && size(self.daemonSets) > 0) || (has(self.conditions)
                    && size(self.conditions) > 0)
                - message: 'onTimeout: Open needs a timeout'
                  rule: '!has(self.onTimeout) || self.onTimeout != ''Open'' || has(self.timeout)'
                - message: a field has no value; give it one, or leave it out
                  rule: dyn(self).all(k, k in dyn(self))
              nodes:
                description: The nodes that the rule selects. All the parts given
                  must hold.
                properties:
                  all:
                    description: The only way to select every node.
                    type: boolean
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      nullable: true
                      pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Labels that a node must have, with these values.
                    maxProperties: 128
                    minProperties: 1
                    nullable: true
                    type: object
                    x-kubernetes-validations:
                    - message: a key is an optional lower-case DNS name and '/', then
                        at most 63 letters, digits, '-', '_' and '.', with a letter
                        or digit at each end
                      rule: self.all(k, k.contains('$(') || k.matches( r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'))
                    - message: a selector cannot hold $(...)
                      rule: self.all(k, !k.contains('$('))
                    - message: a label has no value; write "" for an empty one
                      rule: self.all(k, dyn(self[k]) != null)
                  namePatterns:
                    description: RE2 expressions, any one of which must match the
                      node's whole name.
                    items:
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: must be an RE2 expression
                        rule: size(''.find(self)) == 0
                    maxItems: 128
                    minItems: 1
                    nullable: true
                    type: array
                  nodeSelectorTerms:
                    description: 'As in node affinity: any one term must hold, and
                      everything within it. An empty term matches no node.'
                    items:
                      properties:
                        matchExpressions:
                          description: Tests on labels.
                          items:
                            properties:
                              key:
                                description: A label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: NotIn also holds where the key is absent.
                                  Gt and Lt compare integers, or quantities under
                                  status.capacity and status.allocatable. Matches
                                  takes RE2 expressions, any one of which must match
                                  the whole value. InCIDR takes IPv4 or IPv6 ranges,
                                  such as 10.1.0.0/16.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                - Gt
                                - Lt
                                - Matches
                                - InCIDR
                                maxLength: 16
                                type: string
                              values:
                                description: None for Exists and DoesNotExist, one
                                  for Gt and Lt, else one or more.
                                items:
                                  maxLength: 1024
                                  type: string
                                maxItems: 5000
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: Exists and DoesNotExist take no values, Gt
                                and Lt exactly one, and the other operators at least
                                one
                              rule: 'self.operator in [''Exists'', ''DoesNotExist'']
                                ? !has(self.values) || size(self.values) == 0 : has(self.values)
                                && (self.operator in [''Gt'', ''Lt''] ? size(self.values)
                                == 1 : size(self.values) > 0)'
                            - message: Gt and Lt compare a label with an integer
                              rule: '!(self.operator in [''Gt'', ''Lt'']) || !has(self.values)
                                || size(self.values) != 1 || self.values[0].matches(''^-?[0-9]+$'')'
                          maxItems: 64
                          nullable: true
                          type: array
                        matchFields:
                          description: Tests on any field path.
                          items:
                            properties:
                              key:
                                description: metadata.name, metadata.labels['KEY'],
                                  metadata.annotations['KEY'], spec.providerID, status.nodeInfo.FIELD,
                                  status.capacity['KEY'], status.allocatable['KEY']
                                  or status.addresses['TYPE'].
                                maxLength: 1024
                                pattern: ^(metadata\.name|spec\.providerID|status\.addresses\[['"](Hostname|(In|Ex)ternal(IP|DNS))['"]\]|status\.nodeInfo\.(machineID|systemUUID|bootID|osImage|operatingSystem|architecture|(kernel|containerRuntime|kubelet|kubeProxy)Version)|(metadata\.(labels|annotations)|status\.(capacity|allocatable))\[('[-\w./]+'|"[-\w./]+")\])$
                                type: string
                              operator:
                                description: NotIn also holds where the key is absent.
                                  Gt and Lt compare integers, or quantities under
                                  status.capacity and status.allocatable. Matches
                                  takes RE2 expressions, any one of which must match
                                  the whole value. InCIDR takes IPv4 or IPv6 ranges,
                                  such as 10.1.0.0/16.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                - Gt
                                - Lt
                                - Matches
                                - InCIDR
                                maxLength: 16
                                type: string
                              values:
                                description: None for Exists and DoesNotExist, one
                                  for Gt and Lt, else one or more.
                                items:
                                  maxLength: 1024
                                  type: string
                                maxItems: 5000
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: Exists and DoesNotExist take no values, Gt
                                and Lt exactly one, and the other operators at least
                                one
                              rule: 'self.operator in [''Exists'', ''DoesNotExist'']
                                ? !has(self.values) || size(self.values) == 0 : has(self.values)
                                && (self.operator in [''Gt'', ''Lt''] ? size(self.values)
                                == 1 : size(self.values) > 0)'
                          maxItems: 64
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: a list of tests is empty; give it an entry, or leave
                          it out
                        rule: '!has(self.matchExpressions) || !has(self.matchFields)
                          || (size(self.matchExpressions) > 0) == (size(self.matchFields)
                          > 0)'
                    maxItems: 64
                    minItems: 1
                    nullable: true
                    type: array
                  pick:
                    description: Takes only some of the matching nodes, and keeps
                      to them. A place is refilled once its node is gone, or no longer
                      matches and is Ready.
                    nullable: true
                    properties:
                      count:
                        description: A number of nodes, or a percentage of the matches,
                          rounded up.
                        maximum: 2147483647
                        minimum: 0
                        pattern: ^(100|[0-9]{1,2})%$
                        x-kubernetes-int-or-string: true
                      spreadBy:
                        description: A label across whose values the chosen nodes
                          are spread evenly.
                        maxLength: 317
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                        type: string
                    required:
                    - count
                    type: object
                type: object
                x-kubernetes-validations:
                - message: 'give matchLabels, nodeSelectorTerms or namePatterns, or
                    all: true for every node'
                  rule: self.?all.orValue(false) || has(self.nodeSelectorTerms) ||
                    has(self.namePatterns) || (has(self.matchLabels) && size(self.matchLabels)
                    > 0)
                - message: a field has no value; give it one, or leave it out
                  rule: dyn(self).all(k, k in dyn(self))
              onRelease:
                description: What happens when the rule is deleted or edited, or a
                  node stops matching. Revert, the default, restores what was there
                  before. Keep leaves the marks. Remove takes them off, even those
                  that the node already had.
                enum:
                - Revert
                - Keep
                - Remove
                type: string
              paused:
                description: Stops new disruption and further evictions. Marks are
                  still repaired.
                nullable: true
                type: boolean
              priority:
                description: Where two rules want one key, the higher wins, and then
                  the name that sorts first. The default is 0.
                maximum: 2147483647
                minimum: -2147483647
                type: integer
              reboot:
                description: 'Has each node''s agent reboot it once it is drained.
                  It implies drain, and a rollout with until: Rebooted.'
                type: boolean
              remove:
                description: Marks to take off, and to keep off.
                properties:
                  annotations:
                    description: Keys of annotations.
                    items:
                      maxLength: 400
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-validations:
                    - message: a key is an optional lower-case DNS name and '/', then
                        at most 63 letters, digits, '-', '_' and '.', with a letter
                        or digit at each end
                      rule: self.all(k, k.contains('$(') || k.matches( r'(?i)^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-\w.]{0,61}[a-z0-9])?$'))
                    - message: annotations under nodemark.io/ are refused, except
                        nodemark.io/actions*
                      rule: self.all(k, !k.matches(r'(?i)^nodemark\.io/') || k.startsWith('nodemark.io/actions'))
                  labels:
                    description: Keys of labels.
                    items:
                      maxLength: 400
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-validations:
                    - message: a key is an optional lower-case DNS name and '/', then
                        at most 63 letters, digits, '-', '_' and '.', with a letter
                        or digit at each end
                      rule: self.all(k, k.contains('$(') || k.matches( r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'))
                    - message: the labels that the kubelet sets (hostname, os, arch,
                        instance-type, failure-domain, windows-build) are refused
                      rule: self.all(k, !k.matches( r'^(kubernetes\.io/(hostname|os|arch)|beta\.kubernetes\.io/(os|arch|instance-type)|node\.kubernetes\.io/(instance-type|windows-build)|failure-domain\.beta\.kubernetes\.io/(zone|region))$'))
                  taints:
                    description: Taints, whatever their values.
                    items:
                      properties:
                        effect:
                          description: Absent means every effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          maxLength: 20
                          nullable: true
                          type: string
                        key:
                          description: The taint's key.
                          maxLength: 400
                          type: string
                          x-kubernetes-validations:
                          - message: a key is an optional lower-case DNS name and
                              '/', then at most 63 letters, digits, '-', '_' and '.',
                              with a letter or digit at each end
                            rule: self.contains('$(') || self.matches( r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$')
                          - message: the taints that Kubernetes manages, and out-of-service,
                              are refused
                            rule: '!self.matches( r''^node\.(kubernetes\.io/(not-ready|unreachable|unschedulable|(memory|disk|pid)-pressure|network-unavailable|out-of-service)|cloudprovider\.kubernetes\.io/(uninitialized|shutdown))$'')'
                      required:
                      - key
                      type: object
                    maxItems: 128
                    type: array
                type: object
              rollout:
                description: Has the nodes take turns, disruption.maxNodes at a time,
                  by default 1. {} is enough.
                nullable: true
                properties:
                  groupBy:
                    description: A label's key. Only nodes with one value of it are
                      in a turn at a time.
                    maxLength: 317
                    nullable: true
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                    type: string
                  round:
                    description: With until, any text. Change it to go through the
                      nodes again.
                    maxLength: 63
                    nullable: true
                    x-kubernetes-int-or-string: true
                  settle:
                    description: A pause at the end of each turn.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 30s, 1h30m or 2d, of at
                        most a year
                      rule: 'self.matches(r''^(0|([0-9]*\.?[0-9]+(ms|s|m|h|d))+)$'')
                        && (self.contains(''d'') ? double(self.find(''[0-9.]+d'').replace(''d'',
                        '''')) <= 365.0 : duration(self) <= duration(''8760h''))'
                  timeout:
                    description: A turn that takes longer halts the rollout. The default
                      is 1h.
                    maxLength: 32
                    nullable: true
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 30s, 1h30m or 2d, of at
                        most a year
                      rule: 'self.matches(r''^(0|([0-9]*\.?[0-9]+(ms|s|m|h|d))+)$'')
                        && (self.contains(''d'') ? double(self.find(''[0-9.]+d'').replace(''d'',
                        '''')) <= 365.0 : duration(self) <= duration(''8760h''))'
                  until:
                    description: Gives each node back after its reboot, or after `nodemark
                      done`. Without it, the marks stay.
                    enum:
                    - Rebooted
                    - Done
                    nullable: true
                    type: string
                  waitForPods:
                    additionalProperties:
                      maxLength: 63
                      nullable: true
                      pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                      type: string
                    description: Pods with all these labels are left to finish, as
                      are those with the annotation karpenter.sh/do-not-disrupt.
                    maxProperties: 128
                    nullable: true
                    type: object
                    x-kubernetes-validations:
                    - message: a key is an optional lower-case DNS name and '/', then
                        at most 63 letters, digits, '-', '_' and '.', with a letter
                        or digit at each end
                      rule: self.all(k, k.contains('$(') || k.matches( r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'))
                    - message: a label has no value; write "" for an empty one
                      rule: self.all(k, dyn(self[k]) != null)
                  windows:
                    description: The times at which pods may be evicted and nodes
                      rebooted. The default is always.
                    items:
                      properties:
                        days:
                          description: The days on which it starts, such as Sat, saturday
                            or Mon-Fri. The default is all.
                          items:
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: is not a day; write Mon, Saturday or Mon-Fri
                              rule: self.lowerAscii().split('-', 2).all(day, size(day.trim())
                                >= 2 && ' monday tuesday wednesday thursday friday
                                saturday sunday'.contains(' ' + day.trim()))
                          maxItems: 14
                          minItems: 1
                          nullable: true
                          type: array
                        end:
                          description: When it closes. A time before start is on the
                            next day.
                          maxLength: 12
                          pattern: ^(([01]?[0-9]|2[0-3])(:[0-5][0-9]){0,2}|24(:00){0,2}|(0?[1-9]|1[0-2])(:[0-5][0-9]){0,2}
                            ?[apAP][mM])$
                          type: string
                        start:
                          description: When it opens, such as 9:30, 22:00 or 10pm.
                          maxLength: 12
                          pattern: ^(([01]?[0-9]|2[0-3])(:[0-5][0-9]){0,2}|24(:00){0,2}|(0?[1-9]|1[0-2])(:[0-5][0-9]){0,2}
                            ?[apAP][mM])$
                          type: string
                        timeZone:
                          description: An IANA name, such as Europe/Berlin or UTC.
                          maxLength: 100
                          type: string
                          x-kubernetes-validations:
                          - message: is not a time zone; write its IANA name, such
                              as Europe/Berlin or UTC
                            rule: self.matches('^[A-Z]') && self != 'Local' && timestamp('2020-01-01T00:00:00Z').getHours(self)
                              >= 0
                      required:
                      - start
                      - end
                      - timeZone
                      type: object
                      x-kubernetes-validations:
                      - message: a field has no value; give it one, or leave it out
                        rule: dyn(self).all(k, k in dyn(self))
                      - fieldPath: .end
                        message: the window has no length; a whole day is 0:00 to
                          24:00
                        rule: '[[self.start, self.end].map(t, (int(t.find(''[0-9]+''))
                          % (t.matches(''[mM]'') ? 12 : 100) + (t.matches(''[pP]'')
                          ? 12 : 0)) * 10000 + int((t.find('':[:0-9]+'').replace('':'',
                          '''') + ''0000'').substring(0, 4))) ].all(ends, ends[0]
                          != ends[1] && ends[0] != 240000)'
                    maxItems: 16
                    minItems: 1
                    nullable: true
                    type: array
                type: object
                x-kubernetes-validations:
                - message: a field has no value; give it one, or leave it out
                  rule: dyn(self).all(k, k in dyn(self))
              set:
                description: Marks to overwrite, and to put back after drift. In a
                  key or value, $(path) stands for a field of the node, as in $(metadata.labels['pool']),
                  and $$( is a literal $(. The filters match, replace, lower, slug
                  and default follow a |.
                properties:
                  annotations:
                    additionalProperties:
                      maxLength: 262143
                      type: string
                    description: Annotations, by key.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: a key is an optional lower-case DNS name and '/', then
                        at most 63 letters, digits, '-', '_' and '.', with a letter
                        or digit at each end
                      rule: self.all(k, k.contains('$(') || k.matches( r'(?i)^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-\w.]{0,61}[a-z0-9])?$'))
                    - message: annotations under nodemark.io/ are refused, except
                        nodemark.io/actions*
                      rule: self.all(k, !k.matches(r'(?i)^nodemark\.io/') || k.startsWith('nodemark.io/actions'))
                  labels:
                    additionalProperties:
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: a value is at most 63 letters, digits, '-', '_' and
                          '.', with a letter or digit at each end
                        rule: self.contains('$(') || self.matches(r'^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$')
                    description: Labels, by key.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: a key is an optional lower-case DNS name and '/', then
                        at most 63 letters, digits, '-', '_' and '.', with a letter
                        or digit at each end
                      rule: self.all(k, k.contains('$(') || k.matches( r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'))
                    - message: the labels that the kubelet sets (hostname, os, arch,
                        instance-type, failure-domain, windows-build) are refused
                      rule: self.all(k, !k.matches( r'^(kubernetes\.io/(hostname|os|arch)|beta\.kubernetes\.io/(os|arch|instance-type)|node\.kubernetes\.io/(instance-type|windows-build)|failure-domain\.beta\.kubernetes\.io/(zone|region))$'))
                    - message: the control-plane and master roles and node-restriction
                        labels grant trust, so their keys and values cannot hold $(...)
                      rule: self.all(k, !(k.contains('$(') || self[k].contains('$('))
                        || !k.matches( r'^(node-role\.kubernetes\.io/(control-plane|master)($|\$)|([^$/]*\.)?node-restriction\.kubernetes\.io/)'))
                  taints:
                    description: Taints, each key and effect once. NoExecute first
                      evicts pods as their PodDisruptionBudgets allow; see `disruption`.
                    items:
                      properties:
                        effect:
                          description: What happens to pods that do not tolerate the
                            taint.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          maxLength: 20
                          type: string
                        key:
                          description: The taint's key.
                          maxLength: 400
                          type: string
                          x-kubernetes-validations:
                          - message: a key is an optional lower-case DNS name and
                              '/', then at most 63 letters, digits, '-', '_' and '.',
                              with a letter or digit at each end
                            rule: self.contains('$(') || self.matches( r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$')
                          - message: the taints that Kubernetes manages, and out-of-service,
                              are refused
                            rule: '!self.matches( r''^node\.(kubernetes\.io/(not-ready|unreachable|unschedulable|(memory|disk|pid)-pressure|network-unavailable|out-of-service)|cloudprovider\.kubernetes\.io/(uninitialized|shutdown))$'')'
                        value:
                          description: Empty if absent.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: a value is at most 63 letters, digits, '-', '_'
                              and '.', with a letter or digit at each end
                            rule: self.contains('$(') || self.matches(r'^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$')
                      required:
                      - key
                      - effect
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    - effect
                    x-kubernetes-list-type: map
                type: object
              setIfAbsent:
                description: As `set`, but another writer's value stays.
                properties:
                  annotations:
                    additionalProperties:
                      maxLength: 262143
                      type: string
                    description: Annotations, by key.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: a key is an optional lower-case DNS name and '/', then
                        at most 63 letters, digits, '-', '_' and '.', with a letter
                        or digit at each end
                      rule: self.all(k, k.contains('$(') || k.matches( r'(?i)^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-\w.]{0,61}[a-z0-9])?$'))
                    - message: annotations under nodemark.io/ are refused, except
                        nodemark.io/actions*
                      rule: self.all(k, !k.matches(r'(?i)^nodemark\.io/') || k.startsWith('nodemark.io/actions'))
                  labels:
                    additionalProperties:
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: a value is at most 63 letters, digits, '-', '_' and
                          '.', with a letter or digit at each end
                        rule: self.contains('$(') || self.matches(r'^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$')
                    description: Labels, by key.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: a key is an optional lower-case DNS name and '/', then
                        at most 63 letters, digits, '-', '_' and '.', with a letter
                        or digit at each end
                      rule: self.all(k, k.contains('$(') || k.matches( r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'))
                    - message: the labels that the kubelet sets (hostname, os, arch,
                        instance-type, failure-domain, windows-build) are refused
                      rule: self.all(k, !k.matches( r'^(kubernetes\.io/(hostname|os|arch)|beta\.kubernetes\.io/(os|arch|instance-type)|node\.kubernetes\.io/(instance-type|windows-build)|failure-domain\.beta\.kubernetes\.io/(zone|region))$'))
                    - message: the control-plane and master roles and node-restriction
                        labels grant trust, so their keys and values cannot hold $(...)
                      rule: self.all(k, !(k.contains('$(') || self[k].contains('$('))
                        || !k.matches( r'^(node-role\.kubernetes\.io/(control-plane|master)($|\$)|([^$/]*\.)?node-restriction\.kubernetes\.io/)'))
                  taints:
                    description: Taints, each key and effect once. NoExecute first
                      evicts pods as their PodDisruptionBudgets allow; see `disruption`.
                    items:
                      properties:
                        effect:
                          description: What happens to pods that do not tolerate the
                            taint.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          maxLength: 20
                          type: string
                        key:
                          description: The taint's key.
                          maxLength: 400
                          type: string
                          x-kubernetes-validations:
                          - message: a key is an optional lower-case DNS name and
                              '/', then at most 63 letters, digits, '-', '_' and '.',
                              with a letter or digit at each end
                            rule: self.contains('$(') || self.matches( r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$')
                          - message: the taints that Kubernetes manages, and out-of-service,
                              are refused
                            rule: '!self.matches( r''^node\.(kubernetes\.io/(not-ready|unreachable|unschedulable|(memory|disk|pid)-pressure|network-unavailable|out-of-service)|cloudprovider\.kubernetes\.io/(uninitialized|shutdown))$'')'
                        value:
                          description: Empty if absent.
                          maxLength: 1024
                          type: string
                          x-kubernetes-validations:
                          - message: a value is at most 63 letters, digits, '-', '_'
                              and '.', with a letter or digit at each end
                            rule: self.contains('$(') || self.matches(r'^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$')
                      required:
                      - key
                      - effect
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    - effect
                    x-kubernetes-list-type: map
                type: object
              table:
                description: Values for each node, which templates read as $(row['COLUMN']).
                  A node with no row does not match. `nodemark import` writes one
                  from a spreadsheet.
                nullable: true
                properties:
                  key:
                    description: A template that gives a node's key, such as $(metadata.name).
                    maxLength: 1024
                    pattern: \$\(
                    type: string
                  rows:
                    additionalProperties:
                      additionalProperties:
                        type: string
                      maxProperties: 64
                      type: object
                    description: The cells of each row, by its key. Keys are compared
                      without regard to case.
                    maxProperties: 50000
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - key
                - rows
                type: object
              when:
                description: The rule is in force on a node only while any one of
                  these holds. Absent means always.
                nullable: true
                properties:
                  clearAfter:
                    description: How long the rule stays in force after its last cause
                      has gone.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration such as 30s, 1h30m or 2d, of at
                        most a year
                      rule: 'self.matches(r''^(0|([0-9]*\.?[0-9]+(ms|s|m|h|d))+)$'')
                        && (self.contains(''d'') ? double(self.find(''[0-9.]+d'').replace(''d'',
                        '''')) <= 365.0 : duration(self) <= duration(''8760h''))'
                  conditions:
                    description: Conditions of the node.
                    items:
                      properties:
                        for:
                          description: How long the status must have held, such as
                            5m.
                          maxLength: 32
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration such as 30s, 1h30m or 2d,
                              of at most a year
                            rule: 'self.matches(r''^(0|([0-9]*\.?[0-9]+(ms|s|m|h|d))+)$'')
                              && (self.contains(''d'') ? double(self.find(''[0-9.]+d'').replace(''d'',
                              '''')) <= 365.0 : duration(self) <= duration(''8760h''))'
                        status:
                          description: In quotes. The default is "True".
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: Such as Ready or KernelDeadlock.
                          minLength: 1
                          type: string
                      required:
                      - type
                      type: object
                    maxItems: 128
                    type: array
                  notices:
                    description: Kinds of termination notice that the node has received.
                    items:
                      enum:
                      - Preemption
                      - ScaleIn
                      - Shutdown
                      - Maintenance
                      - Rebalance
                      - Pause
                      type: string
                    maxItems: 128
                    type: array
                  taints:
                    description: Taints on the node.
                    items:
                      properties:
                        effect:
                          description: Absent means every effect.
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          maxLength: 20
                          nullable: true
                          type: string
                        key:
                          description: The taint's key.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                          type: string
                        value:
                          description: Absent means any value.
                          maxLength: 63
                          nullable: true
                          pattern: ^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$
                          type: string
                      required:
                      - key
                      type: object
                    maxItems: 128
                    type: array
                type: object
                x-kubernetes-validations:
                - message: give conditions, taints or notices, or leave `when` out
                    for always
                  rule: (has(self.conditions) && size(self.conditions) > 0) || (has(self.taints)
                    && size(self.taints) > 0) || (has(self.notices) && size(self.notices)
                    > 0)
            required:
            - nodes
            type: object
            x-kubernetes-validations:
            - message: a field has no value; give it one, or leave it out
              rule: dyn(self).all(k, k in dyn(self))
            - message: cordon cannot be false, since a drain cordons
              rule: '!self.?drain.orValue(false) || self.?cordon.orValue(true)'
            - message: the labels for zone and region are allowed only under setIfAbsent
              rule: '[''topology.kubernetes.io/zone'', ''topology.kubernetes.io/region''].all(k,
                !(has(self.set) && has(self.set.labels) && k in self.set.labels) &&
                !(has(self.remove) && has(self.remove.labels) && k in self.remove.labels))'
            - message: drain and cordon cannot be false, since a reboot drains
              rule: '!self.?reboot.orValue(false) || (self.?drain.orValue(true) &&
                self.?cordon.orValue(true))'
            - fieldPath: .rollout.until
              message: must be Rebooted, or left out, since the rule reboots
              rule: '!self.?reboot.orValue(false) || self.?rollout.?until.orValue('''')
                != ''Done'''
            - fieldPath: .rollout.until
              message: has nothing to wait for, since the rule disrupts nothing; add
                drain, cordon or a NoExecute taint
              rule: '!self.?rollout.?until.hasValue() || self.?reboot.orValue(false)
                || self.?drain.orValue(false) || self.?cordon.orValue(false) || (has(self.set)
                && has(self.set.taints) && self.set.taints.exists(t, t.effect == ''NoExecute''))
                || (has(self.setIfAbsent) && has(self.setIfAbsent.taints) && self.setIfAbsent.taints.exists(t,
                t.effect == ''NoExecute''))'
            - fieldPath: .rollout.round
              message: needs until, since otherwise the marks stay
              rule: '!self.?rollout.?round.hasValue() || has(self.rollout.until) ||
                self.?reboot.orValue(false)'
            - fieldPath: .gate
              message: would be there only during a turn; give it a rule of its own
              rule: '!has(self.gate) || !(self.?rollout.?until.hasValue() || self.?reboot.orValue(false))'
            - fieldPath: .rollout.timeout
              message: would halt every turn at once; give a longer one
              rule: '!has(self.rollout) || !has(self.rollout.timeout) || self.rollout.timeout.matches(''[1-9]'')'
            - message: a label is under both set and setIfAbsent
              rule: '!has(self.set) || !has(self.set.labels) || !has(self.setIfAbsent)
                || !has(self.setIfAbsent.labels) || self.setIfAbsent.labels.all(k,
                !(k in self.set.labels))'
            - message: a label is under both set and remove
              rule: '!has(self.set) || !has(self.set.labels) || !has(self.remove)
                || !has(self.remove.labels) || self.remove.labels.all(k, !(k in self.set.labels))'
            - message: a label is under both setIfAbsent and remove
              rule: '!has(self.setIfAbsent) || !has(self.setIfAbsent.labels) || !has(self.remove)
                || !has(self.remove.labels) || self.remove.labels.all(k, !(k in self.setIfAbsent.labels))'
            - message: an annotation is under both set and setIfAbsent
              rule: '!has(self.set) || !has(self.set.annotations) || !has(self.setIfAbsent)
                || !has(self.setIfAbsent.annotations) || self.setIfAbsent.annotations.all(k,
                !(k in self.set.annotations))'
            - message: an annotation is under both set and remove
              rule: '!has(self.set) || !has(self.set.annotations) || !has(self.remove)
                || !has(self.remove.annotations) || self.remove.annotations.all(k,
                !(k in self.set.annotations))'
            - message: an annotation is under both setIfAbsent and remove
              rule: '!has(self.setIfAbsent) || !has(self.setIfAbsent.annotations)
                || !has(self.remove) || !has(self.remove.annotations) || self.remove.annotations.all(k,
                !(k in self.setIfAbsent.annotations))'
            - message: a taint is under both set and setIfAbsent
              rule: '!has(self.set) || !has(self.set.taints) || !has(self.setIfAbsent)
                || !has(self.setIfAbsent.taints) || self.set.taints.all(a, self.setIfAbsent.taints.all(b,
                a.key != b.key || a.effect != b.effect))'
            - message: a taint is under both set and remove
              rule: '!has(self.set) || !has(self.set.taints) || !has(self.remove)
                || !has(self.remove.taints) || self.set.taints.all(a, self.remove.taints.all(b,
                a.key != b.key || (has(b.effect) && a.effect != b.effect)))'
            - message: a taint is under both setIfAbsent and remove
              rule: '!has(self.setIfAbsent) || !has(self.setIfAbsent.taints) || !has(self.remove)
                || !has(self.remove.taints) || self.setIfAbsent.taints.all(a, self.remove.taints.all(b,
                a.key != b.key || (has(b.effect) && a.effect != b.effect)))'
            - message: the gate's taint is also under set
              rule: '!has(self.gate) || !has(self.set) || !has(self.set.taints) ||
                self.set.taints.all(t, t.key != self.gate.taint.key || t.effect !=
                ''NoSchedule'')'
            - message: the gate's taint is also under setIfAbsent
              rule: '!has(self.gate) || !has(self.setIfAbsent) || !has(self.setIfAbsent.taints)
                || self.setIfAbsent.taints.all(t, t.key != self.gate.taint.key ||
                t.effect != ''NoSchedule'')'
            - message: the gate's taint is also under remove
              rule: '!has(self.gate) || !has(self.remove) || !has(self.remove.taints)
                || self.remove.taints.all(t, t.key != self.gate.taint.key || (has(t.effect)
                && t.effect != ''NoSchedule''))'
          status:
            default:
              observedGeneration: -1
            description: What the controller last found.
            properties:
              blockedNodes:
                description: Up to 50 nodes whose disruption has something in its
                  way.
                items:
                  properties:
                    by:
                      description: What is in the way.
                      type: string
                    name:
                      description: The node.
                      type: string
                  type: object
                type: array
              conditions:
                description: Ready is True with reason Synced, DryRun or Expired,
                  and False with Progressing, Waiting, Paused, OverLimit, Halted,
                  Blocked, Conflict or Invalid. Its message says what to do. Stalled
                  is True while nothing will change until a person acts.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The same for people.
                      type: string
                    observedGeneration:
                      description: The generation that it describes.
                      format: int64
                      type: integer
                    reason:
                      description: One word for scripts.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: Ready or Stalled.
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deletedNodes:
                description: Nodes that were deleted before their evicted pods ran
                  elsewhere, and so still count.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              hold:
                description: The brake's hold on the rule, kept here so that it outlasts
                  a restart.
                properties:
                  keptTaints:
                    description: The keys that joining nodes still get.
                    items:
                      type: string
                    type: array
                  neededLabels:
                    description: The keys that it may not change meanwhile.
                    items:
                      type: string
                    type: array
                  overLimit:
                    description: It would disrupt more nodes than its limit.
                    type: boolean
                  stranding:
                    description: It would leave a workload with no node.
                    type: boolean
                type: object
              matchedNodes:
                description: How many nodes the rule selects.
                type: integer
              observedGeneration:
                description: The generation that the rest of the status describes.
                format: int64
                type: integer
              rollout:
                description: How far the rollout has got.
                properties:
                  done:
                    description: The nodes that have had their turn, or need none.
                    type: integer
                  inTurn:
                    description: Those that are in a turn.
                    type: integer
                  nextWindow:
                    description: While no window is open, when the next one opens.
                    format: date-time
                    type: string
                  progress:
                    description: The nodes that are done, of all that it selects.
                    type: string
                  waiting:
                    description: Those that wait for one.
                    type: integer
                type: object
              syncedNodes:
                description: How many of them are as the rule says.
                type: integer
              wasSynced:
                description: Whether the rule has been Synced since its last edit.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodemark
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # For ignoreBudgets, forceAfter, and a pod still held when its machine is about to go.
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [nodemark.io], resources: [nodebudgets], verbs: [list, watch]}
  - {apiGroups: [nodemark.io], resources: [nodebudgets/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [labeler.barpilot.io], resources: [labelers], verbs: [get, list, watch]}
  - {apiGroups: [labeler.barpilot.io], resources: [labelers/status], verbs: [patch]}
  - {apiGroups: [kubebuilder.kube.node.labeler.io], resources: [nodelabelers], verbs: [get, list, watch]}
  - {apiGroups: [kubebuilder.kube.node.labeler.io], resources: [nodelabelers/status], verbs: [patch]}
  - {apiGroups: [nodemark.io], resources: [noderules], verbs: [get, list, watch]}
  - {apiGroups: [nodemark.io], resources: [noderules/status], verbs: [patch]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
    resourceNames:
      - labelers.labeler.barpilot.io
      - nodelabelers.kubebuilder.kube.node.labeler.io
      - noderules.nodemark.io
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [nodemark-webhook]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodemark
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodemark}
subjects:
  - {kind: ServiceAccount, name: nodemark, namespace: "nodemark"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "nodemark"
  name: nodemark
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nodemark], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [nodemark-webhook], verbs: [get, list, watch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "nodemark"
  name: nodemark
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodemark}
subjects:
  - {kind: ServiceAccount, name: nodemark, namespace: "nodemark"}
---
apiVersion: v1
kind: Service
metadata:
  namespace: "nodemark"
  name: nodemark-webhook
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/component: controller
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "nodemark"
  name: nodemark
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/component: controller
      app.kubernetes.io/name: nodemark
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/name: nodemark
    spec:
      serviceAccountName: nodemark
      priorityClassName: nodemark
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - {"effect":"NoSchedule","operator":"Exists"}
        # These match no taint. They stop Kubernetes from adding its own pair, under which a
        # replica could be scheduled to a dead node and would wait there for five minutes.
        - {key: node.kubernetes.io/not-ready, value: never, effect: NoExecute, tolerationSeconds: 0}
        - {key: node.kubernetes.io/unreachable, value: never, effect: NoExecute, tolerationSeconds: 0}
      # Replicas keep apart, but would rather share a node than preempt a pod on another.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: controller
              app.kubernetes.io/name: nodemark
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: karpenter.sh/nodepool
                operator: DoesNotExist
            weight: 100
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: kubernetes.io/arch
                operator: In
                values:
                - amd64
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/component: controller
                  app.kubernetes.io/name: nodemark
              topologyKey: kubernetes.io/hostname
            weight: 100
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/component: controller
                  app.kubernetes.io/name: nodemark
              topologyKey: topology.kubernetes.io/zone
            weight: 10
      containers:
        - name: controller
          args:
            - controller
            - --leader-elect
            - --listen=:8080
            - --webhook-listen=:9443
            - --webhook-service=nodemark-webhook
          ports:
            - {name: http, containerPort: 8080}
            - {name: webhook, containerPort: 9443}
          # It serves until the API server has heard that it is going, so no node is born unmarked.
          lifecycle: {preStop: {sleep: {seconds: 3}}}
          image: "localhost/nodemark:dev"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 20Mi
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: nodemark-webhook
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
webhooks:
  - name: nodes.nodemark.io
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: nodemark-webhook, namespace: "nodemark", path: /mutate-nodes}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [CREATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: nodemark-webhook
  labels:
    app.kubernetes.io/name: nodemark
    app.kubernetes.io/instance: "nodemark"
    app.kubernetes.io/version: "0.2.0"
webhooks:
  - name: rules.nodemark.io
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: nodemark-webhook, namespace: "nodemark", path: /validate-rules}
    rules:
      - apiGroups: [nodemark.io, kubebuilder.kube.node.labeler.io, labeler.barpilot.io]
        apiVersions: ["*"]
        resources: [noderules, nodebudgets, nodelabelers, labelers]
        operations: [CREATE, UPDATE]
---
# A kubelet may write any annotation on its own Node. With a forged ledger or notice it could have
# nodemark take off a taint or put on a restricted label, which it may not do itself.
# CREATE is left out on purpose: there a policy would see the webhook's ledger as the kubelet's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodemark-protect-annotations
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes, nodes/status]
  matchConditions:
    - name: kubelets
      expression: "'system:nodes' in request.userInfo.?groups.orValue([])"
  variables:
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - expression: >-
        variables.before.all(key, !key.startsWith('nodemark.io/') ||
          (key in variables.after && variables.after[key] == variables.before[key])) &&
        variables.after.all(key, !key.startsWith('nodemark.io/') || key in variables.before)
      message: a kubelet may not add, change or remove a nodemark.io/ annotation
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodemark-protect-annotations
spec:
  policyName: nodemark-protect-annotations
  validationActions: [Deny]
