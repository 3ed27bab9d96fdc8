# Chart values. Never run on the hardware: the paths follow Cloudpods, and Ascend's
# instructions for its container images for the common nodes and the mounts.
node:
  providers:
  - type: path
    resources:
    - name: huawei.com/ascend
      path: /dev/davinci[0-9]*
      numberVariable: ASCEND_VISIBLE_DEVICES
      common:
      - path: /dev/davinci_manager
      - path: /dev/devmm_svm
      - path: /dev/hisi_hdc
      mounts:
      - {hostPath: /usr/local/Ascend/driver, readOnly: true}
      - {hostPath: /usr/local/dcmi, readOnly: true}
      - {hostPath: /usr/local/bin/npu-smi, readOnly: true}
