# Every kind of volume, under UEFI, with hugepages and dedicated CPUs.
kind: PersistentVolumeClaim
metadata: {name: system, namespace: team}
spec:
  resources:
    requests: {storage: 20Gi}
---
kind: PersistentVolumeClaim
metadata: {name: raw, namespace: team}
spec: {volumeMode: Block}
---
kind: PersistentVolumeClaim
metadata: {name: models, namespace: team}
---
kind: VirtualMachine
metadata: {name: store, namespace: team, uid: 0b0e5c1e-6a52-4c57-9d0c-3f1f6f0a7a06}
spec:
  instance:
    firmware: UEFI
    cpu: {vcpus: 2, dedicatedCPUPlacement: true}
    memory:
      size: 2Gi
      hugepages: {}
    disks:
    - {name: root, bootOrder: 2}
    - {name: data, readOnly: true, serial: DATA-1}
    - {name: scratch, bus: sata}
    - {name: settings, type: cdrom, bootOrder: 1}
    - {name: tree}
    - {name: seed}
    fileSystems:
    - {name: models}
  volumes:
  - name: root
    persistentVolumeClaim:
      claimName: system
      populate: {image: "example.com/debian:12"}
  - {name: data, dataVolume: {volumeName: raw}}
  - {name: scratch, emptyDisk: {capacity: 1G}}
  - {name: settings, configMap: {name: settings, volumeLabel: SETTINGS}}
  - {name: tree, containerRootfs: {image: "example.com/tree:1", size: 1Gi}}
  - {name: seed, cloudInit: {userDataSecretName: login}}
  - {name: models, persistentVolumeClaim: {claimName: models}}
