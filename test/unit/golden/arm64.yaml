kind: VirtualMachine
metadata:
  name: arm
  namespace: team
  uid: 0b0e5c1e-6a52-4c57-9d0c-3f1f6f0a7a01
spec:
  architecture: arm64
  instance:
    disks: [{name: root}]
  volumes: [{name: root, containerDisk: {image: "example.com/debian:12"}}]
