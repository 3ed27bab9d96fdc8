# Chart values. Never run on the hardware: the paths follow Cloudpods and NVIDIA's
# container toolkit, whose runtime must add the driver's libraries. "none" makes it do only that.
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
