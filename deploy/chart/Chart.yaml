apiVersion: v2
name: nodemark
description: Keeps Kubernetes nodes labelled, annotated and tainted as rules say
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [node, label, taint, drain, spot]
