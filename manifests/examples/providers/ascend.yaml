# Chart values that offer Ascend cards to containers.
# They have never run on the hardware. The paths follow Cloudpods. The common nodes and the mounts
# follow Ascend's instructions for its container images.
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
