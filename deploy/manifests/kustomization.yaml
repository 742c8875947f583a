# Generated from deploy/chart by `make manifests`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [nodemark.yaml]
