# RBAC lets an agent patch every Node or none. This narrows it to the Node that its pod runs on,
# which the pod's token names. Change the user name to that of your agent's service account.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodemark-agent-own-node
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes, nodes/status]
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:nodemark:nodemark-agent'
  validations:
    - expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('') ==
        object.metadata.name
      message: a nodemark agent may change only the Node that it runs on
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodemark-agent-own-node
spec:
  policyName: nodemark-agent-own-node
  validationActions: [Deny]
