# `make demo` applies this file: a class of emulated GPUs, a claim on one, and a VM that uses it.
# The VM needs a controller that runs with --emulation, and the test guest's image.
apiVersion: davit.dev/v1alpha1
kind: GPUClass
metadata:
  name: emulated
spec:
  displayName: Emulated GPU
  resourceName: davit.dev/emulated-gpu
---
apiVersion: davit.dev/v1alpha1
kind: GPUClaim
metadata:
  name: my-gpu
spec:
  className: emulated
---
apiVersion: davit.dev/v1alpha1
kind: VirtualMachine
metadata:
  name: demo
spec:
  runPolicy: Always
  instance:
    memory:
      size: 256Mi
    gpus:
    - name: gpu
      claimName: my-gpu
    disks:
    - name: root
    interfaces:
    - name: pod
  volumes:
  - name: root
    containerDisk:
      image: localhost/davit-test-disk:1
  networks:
  - name: pod
    pod: {}
