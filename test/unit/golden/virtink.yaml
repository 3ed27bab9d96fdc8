# Only fields that Virtink has, or that were proposed for it.
kind: Node
environment: ["PCI_RESOURCE_NVIDIA_COM_Tesla_01=0000:41:00.0,0000:81:00.0"]
---
kind: VirtualMachine
metadata:
  name: ubuntu
  namespace: team
  uid: 0b0e5c1e-6a52-4c57-9d0c-3f1f6f0a7a01
  labels: {app: web}
  annotations:
    note: kept
    kubectl.kubernetes.io/last-applied-configuration: "{}"
spec:
  readinessProbe:
    httpGet: {port: 80}
  instance:
    cpu: {sockets: 2, coresPerSocket: 2}
    memory: {size: 1Gi}
    kernel:
      image: example.com/kernel:5
      cmdline: console=ttyS0,115200 root=/dev/vda $(HOME)
    disks: [{name: root}, {name: cloud-init}, {name: tools, readOnly: true}]
    interfaces: [{name: pod}]
    gpus:
    - {name: gpu1, resourceName: nvidia.com/Tesla_01}
    - {name: gpu2, resourceName: nvidia.com/Tesla_01}
  volumes:
  - {name: tools, containerDisk: {image: "example.com/tools:1", imagePullPolicy: Always}}
  - {name: root, containerDisk: {image: "example.com/ubuntu:22.04"}}
  - name: cloud-init
    cloudInit:
      userData: |
        #cloud-config
        password: "a, b"
  networks: [{name: pod, pod: {}}]
