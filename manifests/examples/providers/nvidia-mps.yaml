# Chart values that offer each NVIDIA card to four containers, through MPS.
# They have never run on the hardware. The paths follow Cloudpods and NVIDIA's container toolkit.
# The toolkit's runtime must add the driver's libraries. NVIDIA_VISIBLE_DEVICES=none keeps it from
# adding any card itself.
node:
  providers:
  - type: path
    resources:
    - name: nvidia.com/mps
      path: /dev/nvidia[0-9]*
      virtualNumber: 4
      common:
      - path: /dev/nvidiactl
      - path: /dev/nvidia-uvm
      env:
        NVIDIA_VISIBLE_DEVICES: none
        NVIDIA_DRIVER_CAPABILITIES: all
        CUDA_MPS_PIPE_DIRECTORY: /tmp/nvidia-mps
      # nvidia-cuda-mps-control must run on the node, with this pipe directory.
      mounts:
      - hostPath: /tmp/nvidia-mps
      - hostPath: /dev/shm
