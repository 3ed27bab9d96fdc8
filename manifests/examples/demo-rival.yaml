# This VM asks for a GPU of the demo's class. It waits while the demo's claim holds the only one.
apiVersion: davit.dev/v1alpha1
kind: VirtualMachine
metadata:
  name: rival
spec:
  runPolicy: Always
  instance:
    memory:
      size: 256Mi
    kernel:
      image: localhost/davit-test-kernel:1
      cmdline: console=ttyS0 quiet
    gpus:
    - name: gpu
      className: emulated
