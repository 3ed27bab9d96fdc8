# Chart values that offer whole NVIDIA cards to containers.
# They have never run on the hardware. The paths follow Cloudpods and NVIDIA's container toolkit.
# The toolkit's runtime must add the driver's libraries. NVIDIA_VISIBLE_DEVICES=none keeps it from
# adding any card itself.
node:
  providers:
  - type: path
    resources:
    - name: nvidia.com/whole
      path: /dev/nvidia[0-9]*
      common:
      - path: /dev/nvidiactl
      - path: /dev/nvidia-uvm
      env:
        NVIDIA_VISIBLE_DEVICES: none
        NVIDIA_DRIVER_CAPABILITIES: all
