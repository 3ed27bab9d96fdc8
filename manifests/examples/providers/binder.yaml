# Chart values that offer binder devices to Android containers.
# They have never run with Android. The paths in the container follow Cloudpods.
# Each container needs three devices of its own. Create them in binderfs first, with a number in
# each name: binder0, hwbinder0, vndbinder0, and so on.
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
