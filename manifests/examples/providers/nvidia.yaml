# Chart values. Never run on the hardware: the paths follow Cloudpods and NVIDIA's
# container toolkit, whose runtime must add the driver's libraries. "none" makes it do only that.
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
