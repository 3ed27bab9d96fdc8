# Chart values that offer Vastai cards to containers.
# They have never run on the hardware. The paths follow Cloudpods.
node:
  providers:
  - type: path
    resources:
    - name: vastaitech.com/gpu
      path: /dev/vacc[0-9]*
      virtualNumber: 8
      related:
      - path: /dev/va{n}_ctl
      - path: /dev/va_video{n}
      # This numbering is right only if no other card has a render node.
      - path: /dev/dri/renderD{n+128}
      common:
      - path: /dev/vatools
      - path: /dev/va_sync
