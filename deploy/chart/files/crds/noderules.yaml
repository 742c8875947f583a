apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: noderules.nodemark.io
spec:
  group: nodemark.io
  scope: Cluster
  names:
    kind: NodeRule
    listKind: NodeRuleList
    plural: noderules
    singular: noderule
    categories: [nodemark]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Matched, type: integer, jsonPath: .status.matchedNodes}
        - {name: Synced, type: integer, jsonPath: .status.syncedNodes}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Progress, type: string, jsonPath: .status.rollout.progress}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
      schema:
        openAPIV3Schema:
          description: >-
            A NodeRule keeps labels, annotations, taints or a cordon on the nodes that it selects,
            now and as they join. `nodemark plan -f FILE` shows what it would change.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Which nodes, when, and what to do to them.
              type: object
              required: [nodes]
              # The server drops a null unless its field is nullable. A field whose loss would widen the
              # rule is nullable so that the null is kept, and then refused here or by the controller.
              properties:
                nodes:
                  description: The nodes that the rule selects. All the parts given must hold.
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        self.?all.orValue(false) || has(self.nodeSelectorTerms) ||
                        has(self.namePatterns) || (has(self.matchLabels) && size(self.matchLabels) > 0)
                      message: >-
                        give matchLabels, nodeSelectorTerms or namePatterns, or all: true for every node
                    - &no-blanks
                      rule: dyn(self).all(k, k in dyn(self))
                      message: a field has no value; give it one, or leave it out
                  properties:
                    all:
                      description: The only way to select every node.
                      type: boolean
                    matchLabels:
                      nullable: true
                      description: Labels that a node must have, with these values.
                      type: object
                      minProperties: 1
                      maxProperties: 128
                      additionalProperties:
                        nullable: true
                        <<: &value
                          type: string
                          maxLength: 63
                          pattern: '^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$'
                      x-kubernetes-validations:
                        - &label-keys
                          rule: >-
                            self.all(k, k.contains('$(') || k.matches(
                            r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'))
                          message: &key-message >-
                            a key is an optional lower-case DNS name and '/', then at most 63 letters,
                            digits, '-', '_' and '.', with a letter or digit at each end
                        - rule: self.all(k, !k.contains('$('))
                          message: a selector cannot hold $(...)
                        - &labels-have-values
                          rule: self.all(k, dyn(self[k]) != null)
                          message: a label has no value; write "" for an empty one
                    nodeSelectorTerms:
                      nullable: true
                      description: >-
                        As in node affinity: any one term must hold, and everything within it.
                        An empty term matches no node.
                      type: array
                      minItems: 1
                      maxItems: 64
                      items:
                        type: object
                        x-kubernetes-validations:
                          - rule: >-
                              !has(self.matchExpressions) || !has(self.matchFields) ||
                              (size(self.matchExpressions) > 0) == (size(self.matchFields) > 0)
                            message: a list of tests is empty; give it an entry, or leave it out
                        properties:
                          matchExpressions:
                            nullable: true
                            description: Tests on labels.
                            type: array
                            maxItems: 64
                            items:
                              type: object
                              required: [key, operator]
                              properties:
                                key:
                                  description: A label's key.
                                  <<: &key
                                    type: string
                                    maxLength: 317
                                    pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'
                                operator: &operator
                                  description: >-
                                    NotIn also holds where the key is absent. Gt and Lt compare integers,
                                    or quantities under status.capacity and status.allocatable. Matches
                                    takes RE2 expressions, any one of which must match the whole value.
                                    InCIDR takes IPv4 or IPv6 ranges, such as 10.1.0.0/16.
                                  type: string
                                  maxLength: 16
                                  enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt, Matches, InCIDR]
                                values: &values
                                  description: None for Exists and DoesNotExist, one for Gt and Lt, else one or more.
                                  type: array
                                  maxItems: 5000
                                  items: {type: string, maxLength: 1024}
                              x-kubernetes-validations:
                                - &value-count
                                  rule: >-
                                    self.operator in ['Exists', 'DoesNotExist']
                                    ? !has(self.values) || size(self.values) == 0
                                    : has(self.values) && (self.operator in ['Gt', 'Lt']
                                    ? size(self.values) == 1 : size(self.values) > 0)
                                  message: >-
                                    Exists and DoesNotExist take no values, Gt and Lt exactly one, and the
                                    other operators at least one
                                - rule: >-
                                    !(self.operator in ['Gt', 'Lt']) || !has(self.values) ||
                                    size(self.values) != 1 || self.values[0].matches('^-?[0-9]+$')
                                  message: Gt and Lt compare a label with an integer
                          matchFields:
                            nullable: true
                            description: Tests on any field path.
                            type: array
                            maxItems: 64
                            items:
                              type: object
                              required: [key, operator]
                              properties:
                                key:
                                  description: >-
                                    metadata.name, metadata.labels['KEY'], metadata.annotations['KEY'],
                                    spec.providerID, status.nodeInfo.FIELD, status.capacity['KEY'],
                                    status.allocatable['KEY'] or status.addresses['TYPE'].
                                  type: string
                                  maxLength: 1024
                                  pattern: >-
                                    ^(metadata\.name|spec\.providerID|status\.addresses\[['"](Hostname|(In|Ex)ternal(IP|DNS))['"]\]|status\.nodeInfo\.(machineID|systemUUID|bootID|osImage|operatingSystem|architecture|(kernel|containerRuntime|kubelet|kubeProxy)Version)|(metadata\.(labels|annotations)|status\.(capacity|allocatable))\[('[-\w./]+'|"[-\w./]+")\])$
                                operator: *operator
                                values: *values
                              x-kubernetes-validations:
                                - *value-count
                    namePatterns:
                      nullable: true
                      description: RE2 expressions, any one of which must match the node's whole name.
                      type: array
                      minItems: 1
                      maxItems: 128
                      items:
                        type: string
                        maxLength: 1024
                        x-kubernetes-validations:
                          - rule: size(''.find(self)) == 0
                            message: must be an RE2 expression
                    pick:
                      nullable: true
                      description: >-
                        Takes only some of the matching nodes, and keeps to them. A place is refilled
                        once its node is gone, or no longer matches and is Ready.
                      type: object
                      required: [count]
                      properties:
                        count:
                          description: A number of nodes, or a percentage of the matches, rounded up.
                          <<: &amount
                            x-kubernetes-int-or-string: true
                            pattern: '^(100|[0-9]{1,2})%$'
                            minimum: 0
                            maximum: 2147483647
                        spreadBy:
                          description: A label across whose values the chosen nodes are spread evenly.
                          <<: *key
                when:
                  nullable: true
                  description: The rule is in force on a node only while any one of these holds. Absent means always.
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        (has(self.conditions) && size(self.conditions) > 0) ||
                        (has(self.taints) && size(self.taints) > 0) ||
                        (has(self.notices) && size(self.notices) > 0)
                      message: give conditions, taints or notices, or leave `when` out for always
                  properties:
                    conditions:
                      description: Conditions of the node.
                      <<: &conditions
                        type: array
                        maxItems: 128
                        items:
                          type: object
                          required: [type]
                          properties:
                            type:
                              description: Such as Ready or KernelDeadlock.
                              type: string
                              minLength: 1
                            status:
                              description: In quotes. The default is "True".
                              type: string
                              enum: ["True", "False", Unknown]
                            for:
                              nullable: true
                              description: How long the status must have held, such as 5m.
                              <<: &duration
                                type: string
                                maxLength: 32
                                x-kubernetes-validations:
                                  - rule: >-
                                      self.matches(r'^(0|([0-9]*\.?[0-9]+(ms|s|m|h|d))+)$') &&
                                      (self.contains('d') ? double(self.find('[0-9.]+d').replace('d', '')) <= 365.0
                                      : duration(self) <= duration('8760h'))
                                    message: must be a duration such as 30s, 1h30m or 2d, of at most a year
                    taints:
                      description: Taints on the node.
                      type: array
                      maxItems: 128
                      items:
                        type: object
                        required: [key]
                        properties:
                          key:
                            description: The taint's key.
                            <<: *key
                          value:
                            nullable: true
                            description: Absent means any value.
                            <<: *value
                          effect: &any-effect
                            nullable: true
                            description: Absent means every effect.
                            <<: &effect
                              type: string
                              maxLength: 20
                              enum: [NoSchedule, PreferNoSchedule, NoExecute]
                    notices:
                      description: Kinds of termination notice that the node has received.
                      type: array
                      maxItems: 128
                      items:
                        type: string
                        enum: [Preemption, ScaleIn, Shutdown, Maintenance, Rebalance, Pause]
                    clearAfter:
                      description: How long the rule stays in force after its last cause has gone.
                      <<: *duration
                table:
                  nullable: true
                  description: >-
                    Values for each node, which templates read as $(row['COLUMN']). A node with no row
                    does not match. `nodemark import` writes one from a spreadsheet.
                  type: object
                  required: [key, rows]
                  properties:
                    key:
                      description: A template that gives a node's key, such as $(metadata.name).
                      type: string
                      maxLength: 1024
                      pattern: '\$\('
                    rows:
                      description: The cells of each row, by its key. Keys are compared without regard to case.
                      type: object
                      maxProperties: 50000
                      x-kubernetes-map-type: atomic  # Or managedFields would repeat every cell.
                      additionalProperties:
                        type: object
                        maxProperties: 64
                        additionalProperties: {type: string}
                set:
                  description: >-
                    Marks to overwrite, and to put back after drift. In a key or value, $(path) stands
                    for a field of the node, as in $(metadata.labels['pool']), and $$( is a literal $(.
                    The filters match, replace, lower, slug and default follow a |.
                  <<: &marks
                    type: object
                    properties:
                      labels:
                        description: Labels, by key.
                        type: object
                        maxProperties: 128
                        additionalProperties: &value-template
                          type: string
                          maxLength: 1024
                          x-kubernetes-validations:
                            - rule: >-
                                self.contains('$(') ||
                                self.matches(r'^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$')
                              message: >-
                                a value is at most 63 letters, digits, '-', '_' and '.', with a letter or
                                digit at each end
                        x-kubernetes-validations:
                          - *label-keys
                          - &not-kubelet-labels
                            rule: >-
                              self.all(k, !k.matches(
                              r'^(kubernetes\.io/(hostname|os|arch)|beta\.kubernetes\.io/(os|arch|instance-type)|node\.kubernetes\.io/(instance-type|windows-build)|failure-domain\.beta\.kubernetes\.io/(zone|region))$'))
                            message: >-
                              the labels that the kubelet sets (hostname, os, arch, instance-type,
                              failure-domain, windows-build) are refused
                          - rule: >-
                              self.all(k, !(k.contains('$(') || self[k].contains('$(')) || !k.matches(
                              r'^(node-role\.kubernetes\.io/(control-plane|master)($|\$)|([^$/]*\.)?node-restriction\.kubernetes\.io/)'))
                            message: >-
                              the control-plane and master roles and node-restriction labels grant trust,
                              so their keys and values cannot hold $(...)
                      annotations:
                        description: Annotations, by key.
                        type: object
                        maxProperties: 128
                        additionalProperties: {type: string, maxLength: 262143}
                        x-kubernetes-validations:
                          - &annotation-keys
                            rule: >-
                              self.all(k, k.contains('$(') || k.matches(
                              r'(?i)^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[a-z0-9]([-\w.]{0,61}[a-z0-9])?$'))
                            message: *key-message
                          - &not-own-annotations
                            rule: >-
                              self.all(k, !k.matches(r'(?i)^nodemark\.io/') ||
                              k.startsWith('nodemark.io/actions'))
                            message: annotations under nodemark.io/ are refused, except nodemark.io/actions*
                      taints:
                        description: >-
                          Taints, each key and effect once. NoExecute first evicts pods as their
                          PodDisruptionBudgets allow; see `disruption`.
                        type: array
                        maxItems: 128
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [key, effect]
                        items:
                          type: object
                          required: [key, effect]
                          properties:
                            key: &taint-key-template
                              description: The taint's key.
                              type: string
                              maxLength: 400
                              x-kubernetes-validations:
                                - rule: >-
                                    self.contains('$(') || self.matches(
                                    r'^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$')
                                  message: *key-message
                                - &not-managed-taint
                                  rule: >-
                                    !self.matches(
                                    r'^node\.(kubernetes\.io/(not-ready|unreachable|unschedulable|(memory|disk|pid)-pressure|network-unavailable|out-of-service)|cloudprovider\.kubernetes\.io/(uninitialized|shutdown))$')
                                  message: the taints that Kubernetes manages, and out-of-service, are refused
                            value:
                              description: Empty if absent.
                              <<: *value-template
                            effect:
                              description: What happens to pods that do not tolerate the taint.
                              <<: *effect
                setIfAbsent:
                  description: As `set`, but another writer's value stays.
                  <<: *marks
                remove:
                  description: Marks to take off, and to keep off.
                  type: object
                  properties:
                    labels:
                      description: Keys of labels.
                      type: array
                      maxItems: 128
                      items: {type: string, maxLength: 400}
                      x-kubernetes-validations: [*label-keys, *not-kubelet-labels]
                    annotations:
                      description: Keys of annotations.
                      type: array
                      maxItems: 128
                      items: {type: string, maxLength: 400}
                      x-kubernetes-validations: [*annotation-keys, *not-own-annotations]
                    taints:
                      description: Taints, whatever their values.
                      type: array
                      maxItems: 128
                      items:
                        type: object
                        required: [key]
                        properties:
                          key: *taint-key-template
                          effect: *any-effect
                cordon:
                  description: Marks the nodes unschedulable.
                  type: boolean
                drain:
                  description: Cordons the nodes and evicts their pods, as PodDisruptionBudgets allow.
                  type: boolean
                reboot:
                  description: >-
                    Has each node's agent reboot it once it is drained. It implies drain, and a rollout
                    with until: Rebooted.
                  type: boolean
                rollout:
                  nullable: true
                  description: Has the nodes take turns, disruption.maxNodes at a time, by default 1. {} is enough.
                  type: object
                  x-kubernetes-validations: [*no-blanks]
                  properties:
                    until:
                      nullable: true
                      description: >-
                        Gives each node back after its reboot, or after `nodemark done`. Without it, the
                        marks stay.
                      type: string
                      enum: [Rebooted, Done]
                    round:
                      nullable: true
                      description: With until, any text. Change it to go through the nodes again.
                      x-kubernetes-int-or-string: true
                      maxLength: 63
                    groupBy:
                      nullable: true
                      description: A label's key. Only nodes with one value of it are in a turn at a time.
                      <<: *key
                    windows:
                      nullable: true
                      description: The times at which pods may be evicted and nodes rebooted. The default is always.
                      type: array
                      minItems: 1
                      maxItems: 16
                      items:
                        type: object
                        required: [start, end, timeZone]
                        x-kubernetes-validations:
                          - *no-blanks
                          - rule: >-
                              [[self.start, self.end].map(t,
                              (int(t.find('[0-9]+')) % (t.matches('[mM]') ? 12 : 100) + (t.matches('[pP]') ? 12 : 0)) * 10000 +
                              int((t.find(':[:0-9]+').replace(':', '') + '0000').substring(0, 4)))
                              ].all(ends, ends[0] != ends[1] && ends[0] != 240000)
                            fieldPath: .end
                            message: the window has no length; a whole day is 0:00 to 24:00
                        properties:
                          days:
                            nullable: true
                            description: The days on which it starts, such as Sat, saturday or Mon-Fri. The default is all.
                            type: array
                            minItems: 1
                            maxItems: 14
                            items:
                              type: string
                              maxLength: 32
                              x-kubernetes-validations:
                                - rule: >-
                                    self.lowerAscii().split('-', 2).all(day, size(day.trim()) >= 2 &&
                                    ' monday tuesday wednesday thursday friday saturday sunday'.contains(' ' + day.trim()))
                                  message: is not a day; write Mon, Saturday or Mon-Fri
                          start:
                            description: When it opens, such as 9:30, 22:00 or 10pm.
                            <<: &time-of-day
                              type: string
                              maxLength: 12
                              pattern: '^(([01]?[0-9]|2[0-3])(:[0-5][0-9]){0,2}|24(:00){0,2}|(0?[1-9]|1[0-2])(:[0-5][0-9]){0,2} ?[apAP][mM])$'
                          end:
                            description: When it closes. A time before start is on the next day.
                            <<: *time-of-day
                          timeZone:
                            description: An IANA name, such as Europe/Berlin or UTC.
                            type: string
                            maxLength: 100
                            x-kubernetes-validations:
                              - rule: >-
                                  self.matches('^[A-Z]') && self != 'Local' &&
                                  timestamp('2020-01-01T00:00:00Z').getHours(self) >= 0
                                message: is not a time zone; write its IANA name, such as Europe/Berlin or UTC
                    waitForPods:
                      nullable: true
                      description: >-
                        Pods with all these labels are left to finish, as are those with the annotation
                        karpenter.sh/do-not-disrupt.
                      type: object
                      maxProperties: 128
                      additionalProperties:
                        nullable: true
                        <<: *value
                      x-kubernetes-validations: [*label-keys, *labels-have-values]
                    settle:
                      nullable: true
                      description: A pause at the end of each turn.
                      <<: *duration
                    timeout:
                      nullable: true
                      description: A turn that takes longer halts the rollout. The default is 1h.
                      <<: *duration
                paused:
                  nullable: true
                  description: Stops new disruption and further evictions. Marks are still repaired.
                  type: boolean
                expires:
                  nullable: true
                  description: The rule is released from this time on, such as 2027-01-09T12:00:00Z.
                  type: string
                  format: date-time
                gate:
                  nullable: true
                  description: Keeps a NoSchedule taint on a node until DaemonSet pods are Ready there and conditions hold.
                  type: object
                  required: [taint]
                  x-kubernetes-validations:
                    - rule: >-
                        (has(self.daemonSets) && size(self.daemonSets) > 0) ||
                        (has(self.conditions) && size(self.conditions) > 0)
                      message: give daemonSets or conditions to wait for
                    - rule: "!has(self.onTimeout) || self.onTimeout != 'Open' || has(self.timeout)"
                      message: "onTimeout: Open needs a timeout"
                    - *no-blanks
                  properties:
                    taint:
                      description: The taint that stays while the gate is closed.
                      type: object
                      required: [key]
                      properties:
                        key:
                          description: The taint's key.
                          <<: *key
                          x-kubernetes-validations: [*not-managed-taint]
                        value:
                          description: Empty if absent.
                          <<: *value
                        effect:
                          description: Always NoSchedule.
                          type: string
                          enum: [NoSchedule]
                    daemonSets:
                      nullable: true
                      description: Each of these that would run on the node must have a Ready pod there.
                      type: array
                      maxItems: 128
                      items:
                        type: object
                        required: [namespace, name]
                        properties:
                          namespace:
                            description: The DaemonSet's namespace.
                            <<: &name
                              type: string
                              maxLength: 253
                              pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                          name:
                            description: The DaemonSet's name.
                            <<: *name
                          required:
                            description: Wait for its pod even while it does not select the node, as when a later label makes it.
                            type: boolean
                    conditions:
                      nullable: true
                      description: Conditions of the node, all of which must hold.
                      <<: *conditions
                    mode:
                      description: >-
                        Startup, the default, gates nodes created after the rule and any that carry the
                        taint, and opens once. Always closes again.
                      type: string
                      enum: [Startup, Always]
                    timeout:
                      description: How long the gate may stay closed before `onTimeout` applies.
                      <<: *duration
                    onTimeout:
                      description: Wait, the default, reports the node and stays closed. Open lifts the taint.
                      type: string
                      maxLength: 8
                      enum: [Wait, Open]
                disruption:
                  nullable: true
                  description: How cordons, drains and NoExecute taints are carried out.
                  type: object
                  x-kubernetes-validations: [*no-blanks]
                  properties:
                    maxNodes:
                      nullable: true
                      description: >-
                        A number or percentage of the selected nodes. If more would be disrupted, none
                        of those waiting is, and the rule reports OverLimit. The default is 10%, and at least 3;
                        the rules that use it also share 10% of the cluster. In a rollout it is how many take
                        their turns at once, by default 1.
                      <<: *amount
                    delay:
                      nullable: true
                      description: The pause between closing a node to new pods and the first eviction.
                      <<: *duration
                    forceAfter:
                      description: When to stop waiting for PodDisruptionBudgets. The default is never.
                      <<: *duration
                    ignoreBudgets:
                      description: Writes NoExecute at once, so that pods go without their budgets being asked.
                      type: boolean
                    deleteLocalData:
                      description: Lets a drain evict pods that have an emptyDir volume or no owner.
                      type: boolean
                    allowStranding:
                      description: Lets the rule take away the last node that a workload could run on.
                      type: boolean
                priority:
                  description: Where two rules want one key, the higher wins, and then the name that sorts first. The default is 0.
                  type: integer
                  minimum: -2147483647
                  maximum: 2147483647
                onRelease:
                  description: >-
                    What happens when the rule is deleted or edited, or a node stops matching. Revert,
                    the default, restores what was there before. Keep leaves the marks. Remove
                    takes them off, even those that the node already had.
                  type: string
                  enum: [Revert, Keep, Remove]
                dryRun:
                  nullable: true
                  description: Reports what would change, and writes nothing.
                  type: boolean
              x-kubernetes-validations:
                - *no-blanks
                - rule: "!self.?drain.orValue(false) || self.?cordon.orValue(true)"
                  message: cordon cannot be false, since a drain cordons
                - rule: >-
                    ['topology.kubernetes.io/zone', 'topology.kubernetes.io/region'].all(k,
                    !(has(self.set) && has(self.set.labels) && k in self.set.labels) &&
                    !(has(self.remove) && has(self.remove.labels) && k in self.remove.labels))
                  message: the labels for zone and region are allowed only under setIfAbsent
                - rule: "!self.?reboot.orValue(false) || (self.?drain.orValue(true) && self.?cordon.orValue(true))"
                  message: drain and cordon cannot be false, since a reboot drains
                - rule: "!self.?reboot.orValue(false) || self.?rollout.?until.orValue('') != 'Done'"
                  fieldPath: .rollout.until
                  message: must be Rebooted, or left out, since the rule reboots
                - rule: >-
                    !self.?rollout.?until.hasValue() || self.?reboot.orValue(false) ||
                    self.?drain.orValue(false) || self.?cordon.orValue(false) ||
                    (has(self.set) && has(self.set.taints) && self.set.taints.exists(t, t.effect == 'NoExecute')) ||
                    (has(self.setIfAbsent) && has(self.setIfAbsent.taints) &&
                    self.setIfAbsent.taints.exists(t, t.effect == 'NoExecute'))
                  fieldPath: .rollout.until
                  message: >-
                    has nothing to wait for, since the rule disrupts nothing; add drain, cordon or a
                    NoExecute taint
                - rule: "!self.?rollout.?round.hasValue() || has(self.rollout.until) || self.?reboot.orValue(false)"
                  fieldPath: .rollout.round
                  message: needs until, since otherwise the marks stay
                - rule: "!has(self.gate) || !(self.?rollout.?until.hasValue() || self.?reboot.orValue(false))"
                  fieldPath: .gate
                  message: would be there only during a turn; give it a rule of its own
                - rule: "!has(self.rollout) || !has(self.rollout.timeout) || self.rollout.timeout.matches('[1-9]')"
                  fieldPath: .rollout.timeout
                  message: would halt every turn at once; give a longer one
                - rule: >-
                    !has(self.set) || !has(self.set.labels) ||
                    !has(self.setIfAbsent) || !has(self.setIfAbsent.labels) ||
                    self.setIfAbsent.labels.all(k, !(k in self.set.labels))
                  message: a label is under both set and setIfAbsent
                - rule: >-
                    !has(self.set) || !has(self.set.labels) ||
                    !has(self.remove) || !has(self.remove.labels) ||
                    self.remove.labels.all(k, !(k in self.set.labels))
                  message: a label is under both set and remove
                - rule: >-
                    !has(self.setIfAbsent) || !has(self.setIfAbsent.labels) ||
                    !has(self.remove) || !has(self.remove.labels) ||
                    self.remove.labels.all(k, !(k in self.setIfAbsent.labels))
                  message: a label is under both setIfAbsent and remove
                - rule: >-
                    !has(self.set) || !has(self.set.annotations) ||
                    !has(self.setIfAbsent) || !has(self.setIfAbsent.annotations) ||
                    self.setIfAbsent.annotations.all(k, !(k in self.set.annotations))
                  message: an annotation is under both set and setIfAbsent
                - rule: >-
                    !has(self.set) || !has(self.set.annotations) ||
                    !has(self.remove) || !has(self.remove.annotations) ||
                    self.remove.annotations.all(k, !(k in self.set.annotations))
                  message: an annotation is under both set and remove
                - rule: >-
                    !has(self.setIfAbsent) || !has(self.setIfAbsent.annotations) ||
                    !has(self.remove) || !has(self.remove.annotations) ||
                    self.remove.annotations.all(k, !(k in self.setIfAbsent.annotations))
                  message: an annotation is under both setIfAbsent and remove
                - rule: >-
                    !has(self.set) || !has(self.set.taints) ||
                    !has(self.setIfAbsent) || !has(self.setIfAbsent.taints) ||
                    self.set.taints.all(a, self.setIfAbsent.taints.all(b,
                    a.key != b.key || a.effect != b.effect))
                  message: a taint is under both set and setIfAbsent
                - rule: >-
                    !has(self.set) || !has(self.set.taints) ||
                    !has(self.remove) || !has(self.remove.taints) ||
                    self.set.taints.all(a, self.remove.taints.all(b,
                    a.key != b.key || (has(b.effect) && a.effect != b.effect)))
                  message: a taint is under both set and remove
                - rule: >-
                    !has(self.setIfAbsent) || !has(self.setIfAbsent.taints) ||
                    !has(self.remove) || !has(self.remove.taints) ||
                    self.setIfAbsent.taints.all(a, self.remove.taints.all(b,
                    a.key != b.key || (has(b.effect) && a.effect != b.effect)))
                  message: a taint is under both setIfAbsent and remove
                - rule: >-
                    !has(self.gate) || !has(self.set) || !has(self.set.taints) ||
                    self.set.taints.all(t, t.key != self.gate.taint.key ||
                    t.effect != 'NoSchedule')
                  message: the gate's taint is also under set
                - rule: >-
                    !has(self.gate) || !has(self.setIfAbsent) || !has(self.setIfAbsent.taints) ||
                    self.setIfAbsent.taints.all(t, t.key != self.gate.taint.key ||
                    t.effect != 'NoSchedule')
                  message: the gate's taint is also under setIfAbsent
                - rule: >-
                    !has(self.gate) || !has(self.remove) || !has(self.remove.taints) ||
                    self.remove.taints.all(t, t.key != self.gate.taint.key ||
                    (has(t.effect) && t.effect != 'NoSchedule'))
                  message: the gate's taint is also under remove
            status:
              description: What the controller last found.
              default: {observedGeneration: -1}  # To Flux, an object with no status is healthy.
              type: object
              properties:
                observedGeneration:
                  description: The generation that the rest of the status describes.
                  type: integer
                  format: int64
                matchedNodes:
                  description: How many nodes the rule selects.
                  type: integer
                syncedNodes:
                  description: How many of them are as the rule says.
                  type: integer
                wasSynced:
                  description: Whether the rule has been Synced since its last edit.
                  type: boolean
                rollout:
                  description: How far the rollout has got.
                  type: object
                  properties:
                    progress: {type: string, description: "The nodes that are done, of all that it selects."}
                    done: {type: integer, description: "The nodes that have had their turn, or need none."}
                    inTurn: {type: integer, description: Those that are in a turn.}
                    waiting: {type: integer, description: Those that wait for one.}
                    nextWindow: {type: string, format: date-time, description: "While no window is open, when the next one opens."}
                blockedNodes:
                  description: Up to 50 nodes whose disruption has something in its way.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string, description: The node.}
                      by: {type: string, description: What is in the way.}
                deletedNodes:
                  description: Nodes that were deleted before their evicted pods ran elsewhere, and so still count.
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                hold:
                  description: The brake's hold on the rule, kept here so that it outlasts a restart.
                  type: object
                  properties:
                    overLimit: {type: boolean, description: It would disrupt more nodes than its limit.}
                    stranding: {type: boolean, description: It would leave a workload with no node.}
                    neededLabels: {type: array, items: {type: string}, description: The keys that it may not change meanwhile.}
                    keptTaints: {type: array, items: {type: string}, description: The keys that joining nodes still get.}
                conditions:
                  description: >-
                    Ready is True with reason Synced, DryRun or Expired, and False with Progressing, Waiting,
                    Paused, OverLimit, Halted, Blocked, Conflict or Invalid. Its message says what to do.
                    Stalled is True while nothing will change until a person acts.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string, description: Ready or Stalled.}
                      status: {type: string, description: True or False.}
                      reason: {type: string, description: One word for scripts.}
                      message: {type: string, description: The same for people.}
                      observedGeneration: {type: integer, format: int64, description: The generation that it describes.}
                      lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
