# Chart values. Never run on the hardware: the paths follow Cloudpods and NVIDIA's
# container toolkit, whose runtime must add the driver's libraries. "none" makes it do only that.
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
