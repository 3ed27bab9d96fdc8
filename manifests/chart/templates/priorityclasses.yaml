apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: davit-holder
  labels:
    {{- include "davit.labels" . | nindent 4 }}
description: For the pods that hold claimed GPUs. They are served first, but push nobody out.
value: 1000000
preemptionPolicy: Never
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: davit-controller
  labels:
    {{- include "davit.labels" . | nindent 4 }}
description: For Davit's controller. It outranks VMs, but never ends a guest or a hold to get room.
value: 1000000
preemptionPolicy: Never
