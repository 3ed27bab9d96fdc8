# A manifest written for Virtink. Davit serves it with vmApiGroup=virt.virtink.smartx.com.
apiVersion: virt.virtink.smartx.com/v1alpha1
kind: VirtualMachine
metadata:
  name: ubuntu
spec:
  instance:
    memory:
      size: 1Gi
    disks:
    - name: ubuntu
    - name: cloud-init
    interfaces:
    - name: pod
    gpus:
    - name: gpu1
      resourceName: nvidia.com/XXXX
  volumes:
  - name: ubuntu
    containerDisk:
      image: registry.example.com/disks/ubuntu:22.04
  - name: cloud-init
    cloudInit:
      userData: |
        #cloud-config
        ssh_authorized_keys:
        - ssh-ed25519 AAAA... you@example.com
  networks:
  - name: pod
    pod: {}
