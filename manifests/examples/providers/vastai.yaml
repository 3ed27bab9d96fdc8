# Chart values. Never run on the hardware: the paths follow Cloudpods.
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
      # This holds if no other card has a render node.
      - path: /dev/dri/renderD{n+128}
      common:
      - path: /dev/vatools
      - path: /dev/va_sync
