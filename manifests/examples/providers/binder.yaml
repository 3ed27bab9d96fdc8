# Chart values. Never run with Android: the paths in the container follow Cloudpods.
# Each Android needs three devices of its own. Create them in binderfs beforehand, numbered.
node:
  providers:
  - type: path
    resources:
    - name: android.com/binder
      path: /dev/binderfs/binder[0-9]*
      containerPath: /dev/binderfs/binder
      related:
      - {path: "/dev/binderfs/hwbinder{n}", containerPath: /dev/binderfs/hwbinder}
      - {path: "/dev/binderfs/vndbinder{n}", containerPath: /dev/binderfs/vndbinder}
