apiVersion: v2
name: davit
description: Runs virtual machines with GPUs on Kubernetes
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
