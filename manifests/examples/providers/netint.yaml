# Chart values that offer NETINT video cards to containers.
# They have never run on the hardware. The paths follow Cloudpods.
# The cards look like NVMe disks. `only` keeps the node's real disks from being offered.
node:
  providers:
  - type: path
    resources:
    - name: netint.ca/asic
      path: /dev/nvme[0-9]*n1
      only:
        file: /sys/class/nvme/nvme{n}/model
        matches: T4[0-9][0-9]-*
      related:
      - path: /dev/nvme{n}
      virtualNumber: 8
    - name: netint.ca/quadra
      path: /dev/nvme[0-9]*n1
      only:
        file: /sys/class/nvme/nvme{n}/model
        matches: Quadra*
      related:
      - path: /dev/nvme{n}
      virtualNumber: 8
