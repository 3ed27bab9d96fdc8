kind: Node
emulation: true
environment:
- MDEV_PCI_RESOURCE_NVIDIA_COM_GRID_P40-1Q=aa618089-8b16-4d01-a136-25a0f3c73123
- USB_RESOURCE_DAVIT_DEV_USB-KEY=1:4,2:10
- PCI_RESOURCE_INTEL_COM_QAT=0000:3d:01.0
---
kind: VirtualMachine
metadata:
  name: a-name-that-is-far-too-long.for-a-label-value-or-for-a-hostname.example.com
  namespace: team
  uid: 0b0e5c1e-6a52-4c57-9d0c-3f1f6f0a7a01
spec:
  antiAffinity: {mode: None}
  resources:
    limits: {intel.com/qat: 1, ephemeral-storage: 10Gi}
  instance:
    gpus:
    - {name: slice, resourceName: nvidia.com/GRID_P40-1Q}
    - {name: fake, resourceName: davit.dev/emulated-gpu}
    hostDevices:
    - {name: key-1, resourceName: davit.dev/usb-key}
    - {name: key-2, resourceName: davit.dev/usb-key}
    - {name: crypto, resourceName: intel.com/qat}
