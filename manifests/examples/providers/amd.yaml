# Chart values that offer the render nodes of AMD cards to containers.
# They have never run on the hardware. The paths follow Cloudpods.
node:
  providers:
  - type: path
    resources:
    - name: amd.com/render
      path: /dev/dri/renderD*
      only:
        file: /sys/class/drm/renderD{n}/device/vendor
        matches: "0x1002"
      # Android expects this name, so a container can have only one card.
      containerPath: /dev/dri/renderD128
      numaFile: /sys/class/drm/renderD{n}/device/numa_node
      virtualNumber: 8
