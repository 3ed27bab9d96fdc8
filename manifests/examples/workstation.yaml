# A VM that boots a cloud image from a persistent disk. Fill in your image's URL and your SSH key,
# apply the file, and then run:
#   kubectl davit start workstation
#   kubectl davit ssh debian@workstation
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: workstation
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: davit.dev/v1alpha1
kind: VirtualMachine
metadata:
  name: workstation
spec:
  runPolicy: Manual
  terminationGracePeriodSeconds: 120
  readinessProbe:
    tcpSocket:
      port: 22
    periodSeconds: 2
  instance:
    firmware: UEFI
    memory:
      size: 1Gi
    disks:
    - name: root
    - name: seed
    interfaces:
    - name: pod
  volumes:
  - name: root
    persistentVolumeClaim:
      claimName: workstation
      populate:
        url: https://images.example.com/debian-12.qcow2
  - name: seed
    cloudInit:
      userData: |
        #cloud-config
        ssh_genkeytypes: [ed25519]
        ssh_authorized_keys:
        - ssh-ed25519 AAAA... you@example.com
  networks:
  - name: pod
    pod: {}
