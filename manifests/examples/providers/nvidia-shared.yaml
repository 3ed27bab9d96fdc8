# Chart values that offer each NVIDIA card to four containers.
# They have never run on the hardware. The paths follow Cloudpods and NVIDIA's container toolkit.
# The toolkit's runtime must add the driver's libraries. NVIDIA_VISIBLE_DEVICES=none keeps it from
# adding any card itself.
node:
  providers:
  - type: path
    resources:
    - name: nvidia.com/shared
      path: /dev/nvidia[0-9]*
      # Pods take turns on a card, with no limit on memory or time.
      virtualNumber: 4
      common:
      - path: /dev/nvidiactl
      - path: /dev/nvidia-uvm
      env:
        NVIDIA_VISIBLE_DEVICES: none
        NVIDIA_DRIVER_CAPABILITIES: all
