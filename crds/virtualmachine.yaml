# A field added under spec must have no `default`: the API server would add it to stored objects,
# and every running VM would report RestartRequired.
#
# A field's form is a rule and not a `pattern`, because the API server answers a pattern with the
# regular expression itself. Each rule has a `reason`, or the answer would name the field's type as
# its value. A field's own list of rules replaces one that it merges, so it repeats those by alias.
#
# Each time that a rule reads a field, the API server copies the schemas of all its siblings, and it
# runs every rule on every write, of the status too. So a rule of `spec` first tests the nearest
# field that most VMs lack, and keeps what it can out of its loops.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: virtualmachines.davit.dev
spec:
  group: davit.dev
  scope: Namespaced
  names:
    kind: VirtualMachine
    plural: virtualmachines
    singular: virtualmachine
    shortNames: [vm]
    categories: [davit]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Status, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: Phase, type: string, jsonPath: .status.phase}
    - {name: Policy, type: string, jsonPath: .spec.runPolicy}
    - {name: Node, type: string, jsonPath: .status.nodeName}
    - {name: IP, type: string, jsonPath: .status.ip}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Restarts, type: integer, priority: 1, jsonPath: .status.restartCount}
    - name: Message
      type: string
      priority: 1
      jsonPath: '.status.conditions[?(@.type=="Ready")].message'
    schema:
      openAPIV3Schema:
        description: A virtual machine. While it runs, it is a pod with QEMU in it.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: >-
              The machine and where it may run. An edit never restarts a guest. Most edits apply at
              the next start, and the condition RestartRequired says so.
            type: object
            required: [instance]
            x-kubernetes-validations:
            - fieldPath: .instance.cpu.vcpus
              message: cannot be set together with spec.resources.requests.cpu
              reason: FieldValueForbidden
              rule: >-
                !self.?resources.?requests.?cpu.hasValue() || !self.instance.?cpu.?vcpus.hasValue()
            - fieldPath: .instance.cpu.allocationRatio
              message: cannot be set together with spec.resources.requests.cpu
              reason: FieldValueForbidden
              rule: >-
                !self.?resources.?requests.?cpu.hasValue()
                || !self.instance.?cpu.?allocationRatio.hasValue()
            - fieldPath: .instance.disks
              message: each disk needs an entry of the same name in spec.volumes
              reason: FieldValueForbidden
              rule: >-
                (has(self.volumes)
                && sets.contains(self.volumes.map(v, v.name), self.instance.disks.map(d, d.name)))
                || !has(self.instance.disks) || self.instance.disks.size() == 0
            - fieldPath: .volumes
              message: each volume needs an entry of the same name in spec.instance.disks or fileSystems
              reason: FieldValueForbidden
              rule: >-
                (!has(self.instance.fileSystems)
                && sets.contains(self.instance.disks.map(d, d.name), self.volumes.map(v, v.name))
                && has(self.instance.disks))
                || !has(self.volumes) || self.volumes.all(v,
                (has(self.instance.disks) && self.instance.disks.exists(d, d.name == v.name))
                != (has(self.instance.fileSystems)
                && self.instance.fileSystems.exists(f, f.name == v.name)))
            - fieldPath: .instance.fileSystems
              message: each file system needs an entry of the same name in spec.volumes
              reason: FieldValueForbidden
              rule: >-
                !has(self.instance.fileSystems) || self.instance.fileSystems.all(f,
                has(self.volumes) && self.volumes.exists(v, v.name == f.name))
            - fieldPath: .idle.action
              message: Suspend needs spec.stateVolume, which keeps the guest's memory
              reason: FieldValueForbidden
              rule: self.?idle.?action.orValue('') != 'Suspend' || has(self.stateVolume)
            - fieldPath: .instance.firmware
              message: an arm64 guest has only UEFI
              reason: FieldValueForbidden
              rule: self.architecture != 'arm64' || self.instance.?firmware.orValue('') != 'BIOS'
            - fieldPath: .instance.secureBoot
              message: is only for an amd64 guest that boots from a disk with UEFI
              reason: FieldValueForbidden
              rule: >-
                !self.instance.?secureBoot.orValue(false) || (self.architecture != 'arm64'
                && self.instance.?firmware.orValue('') != 'BIOS' && !has(self.instance.kernel))
            - fieldPath: .instance.interfaces
              message: each interface needs an entry of the same name in spec.networks
              reason: FieldValueForbidden
              rule: >-
                (has(self.networks) && sets.contains(self.networks.map(n, n.name),
                self.instance.interfaces.map(i, i.name)))
                || !has(self.instance.interfaces) || self.instance.interfaces.size() == 0
            - fieldPath: .networks
              message: each network needs an entry of the same name in spec.instance.interfaces
              reason: FieldValueForbidden
              rule: >-
                (sets.contains(self.instance.interfaces.map(i, i.name), self.networks.map(n, n.name))
                && has(self.instance.interfaces))
                || !has(self.networks) || self.networks.size() == 0
            properties:
              runPolicy:
                description: >-
                  When the VM runs. Always: it is started again whenever it ends. RerunOnFailure:
                  until the guest powers itself off. Once: one boot. Manual: only when
                  status.powerAction is set to PowerOn. Halted: never, and a running guest is shut
                  down.
                type: string
                enum: [Always, RerunOnFailure, Once, Manual, Halted]
                default: Once
              evictionStrategy:
                description: >-
                  What a drain does to the guest. None, or left out: it is shut down, and the run
                  policy applies. Restart: it is shut down and started elsewhere. LiveMigrate: the
                  drain waits until it has migrated. LiveMigrateIfPossible: the same, or else as
                  Restart. External: the drain waits until someone else has moved or stopped it. An
                  edit applies at once.
                type: string
                enum: [None, Restart, LiveMigrate, LiveMigrateIfPossible, External]
              idle:
                description: >-
                  Stops a guest that has not been used for some time. It then stays off until it is
                  started, whatever its run policy. An edit applies at once.
                type: object
                required: [after]
                properties:
                  after:
                    description: How long the guest must have been idle, such as 2h.
                    type: string
                    maxLength: 21
                    x-kubernetes-validations:
                    - message: >-
                        must be whole hours, minutes or seconds, such as 90m or 1h30m; write two
                        days as 48h
                      reason: FieldValueForbidden
                      rule: self.matches(r'^([0-9]{1,6}[hms]){1,3}$')
                    - message: must be from 10s to 8760h
                      reason: FieldValueForbidden
                      rule: >-
                        !self.matches(r'^([0-9]{1,6}[hms]){1,3}$')
                        || (duration(self) >= duration('10s') && duration(self) <= duration('8760h'))
                  action:
                    description: What then happens to the guest; Shutdown if left out.
                    type: string
                    enum: [Shutdown, Suspend]
              # These are listed only so that the error names `import`; see lib/api/vm_kubevirt.h.
              template: &kubevirt
                description: A field of KubeVirt's, which is refused. Use `kubectl davit import`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: >-
                    is a field of KubeVirt's; convert the manifest with `kubectl davit import -f
                    FILE`
                  reason: FieldValueForbidden
                  rule: 'false'
              domain: *kubevirt
              instancetype: *kubevirt
              preference: *kubevirt
              running: {<<: *kubevirt, type: boolean}
              runStrategy: {<<: *kubevirt, type: string}
              dataVolumeTemplates:
                <<: *kubevirt
                type: array
                items: {type: object, x-kubernetes-preserve-unknown-fields: true}
              architecture:
                description: The CPU architecture of the guest, and so of its node.
                type: string
                enum: [amd64, arm64]
                default: amd64
              terminationGracePeriodSeconds:
                description: How long the guest has to shut down before its power is cut.
                type: integer
                minimum: 0
                maximum: 86400
                default: 30
              instance:
                description: The virtual hardware.
                type: object
                x-kubernetes-validations:
                - fieldPath: .machineType
                  message: cannot be removed, since that would change the guest's hardware; set it
                  reason: FieldValueForbidden
                  rule: '!has(oldSelf.machineType) || has(self.machineType)'
                properties:
                  # No enum: a CRD that is older than the controller must take its newer types.
                  machineType:
                    description: >-
                      The version of QEMU's hardware, such as pc-q35-10.0 or, on arm64, virt-10.0.
                      The newest is set when the VM is created. A VM that has none is pc-q35-7.2 or
                      virt-7.2.
                    type: string
                    minLength: 1
                    maxLength: 64
                  serialNumber:
                    description: The machine's serial number in SMBIOS; none if left out.
                    type: string
                    minLength: 1
                    maxLength: 1024
                  uuid:
                    description: >-
                      The guest's SMBIOS UUID and cloud-init's instance id. If left out, the UID
                      that the VM had when it was first made under this name.
                    type: string
                    maxLength: 253
                    x-kubernetes-validations:
                    - message: must be a UUID such as 123e4567-e89b-12d3-a456-426614174000
                      reason: FieldValueForbidden
                      rule: self.matches(r'^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$')
                  cpu:
                    description: >-
                      The guest's processors. Without a count here, the CPU limit or request in
                      spec.resources is rounded up; without those there is one vCPU.
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .vcpus
                      message: cannot be set together with sockets or coresPerSocket
                      reason: FieldValueForbidden
                      rule: '!has(self.vcpus) || (!has(self.sockets) && !has(self.coresPerSocket))'
                    - fieldPath: .allocationRatio
                      message: cannot be set together with dedicatedCPUPlacement
                      reason: FieldValueForbidden
                      rule: '!has(self.allocationRatio) || !self.?dedicatedCPUPlacement.orValue(false)'
                    - message: sockets times coresPerSocket must be at most 255
                      reason: FieldValueForbidden
                      rule: self.?sockets.orValue(1) * self.?coresPerSocket.orValue(1) <= 255
                    - fieldPath: .vcpus
                      message: must be a multiple of threadsPerCore
                      reason: FieldValueForbidden
                      rule: >-
                        !has(self.vcpus) || self.?threadsPerCore.orValue(1) < 1
                        || self.vcpus % self.?threadsPerCore.orValue(1) == 0
                    - fieldPath: .maxVCPUs
                      message: must not be below vcpus
                      reason: FieldValueForbidden
                      rule: '!has(self.maxVCPUs) || self.?vcpus.orValue(1) <= self.maxVCPUs'
                    - fieldPath: .maxVCPUs
                      message: cannot be set together with dedicatedCPUPlacement
                      reason: FieldValueForbidden
                      rule: '!has(self.maxVCPUs) || !self.?dedicatedCPUPlacement.orValue(false)'
                    properties:
                      vcpus: &cpuCount
                        description: The number of vCPUs, on one socket. It counts each thread.
                        type: integer
                        minimum: 1
                        maximum: 255
                      maxVCPUs:
                        <<: *cpuCount
                        description: >-
                          With this, vcpus or sockets can be raised while the guest runs, up to
                          this many vCPUs. Not for arm64 or with dedicatedCPUPlacement.
                      sockets:
                        <<: *cpuCount
                        description: The number of sockets; 1 if left out.
                      coresPerSocket:
                        <<: *cpuCount
                        description: The cores on each socket; 1 if left out.
                      threadsPerCore:
                        description: >-
                          The threads of each core: 1, 2 or 4. Each thread is a vCPU. If left out,
                          1; but a VM with dedicatedCPUPlacement and no sockets or coresPerSocket
                          sees the node's own threads.
                        type: integer
                        minimum: 1
                        maximum: 4
                      model:
                        description: >-
                          The processor that the guest sees: host, which is the default and passes
                          the node's processor through, or one of QEMU's models, such as EPYC-Milan
                          or Icelake-Server. The node must have all features of that model.
                        type: string
                        minLength: 1
                        maxLength: 63
                      allocationRatio:
                        description: >-
                          vCPUs for each CPU that the pod requests. If left out, the GPUClass's,
                          else the controller's --cpu-allocation-ratio.
                        type: number
                        minimum: 1
                      dedicatedCPUPlacement:
                        description: >-
                          Gives each vCPU a CPU of its own, and the guest its GPUs' NUMA layout. The
                          kubelet needs cpuManagerPolicy static.
                        type: boolean
                  firmware:
                    description: BIOS if left out, or UEFI with secureBoot. An arm64 guest has only UEFI.
                    type: string
                    enum: [BIOS, UEFI]
                  secureBoot:
                    description: The firmware starts only signed programs, and trusts Microsoft's keys.
                    type: boolean
                  tpm:
                    description: >-
                      Gives the guest a TPM 2.0; write {}. Without spec.stateVolume it is a new,
                      empty TPM at each start.
                    type: object
                  os:
                    description: Windows adds Hyper-V hints, a local clock and a tablet.
                    type: string
                    enum: [Linux, Windows]
                  memory:
                    description: The guest's memory.
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .maxSize
                      message: cannot be set together with hugepages
                      reason: FieldValueForbidden
                      rule: '!has(self.maxSize) || !has(self.hugepages)'
                    properties:
                      size:
                        description: >-
                          Guest RAM, from 16Mi to 16Ti. If left out, the memory request or limit
                          in spec.resources, else 1Gi. The pod requests this plus an overhead.
                        <<: &quantity
                          anyOf: [{type: integer}, {type: string}]
                          maxLength: 64
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - &quantityRule
                            message: >-
                              must be a number with an optional unit, such as 2, 512Mi or 4Gi; MB
                              and GB are not units
                            # In a list, Kubernetes 1.30 puts a regular expression, `==` or string()
                            # over its budget, since it ignores this field's maxLength.
                            reason: FieldValueForbidden
                            rule: type(self) in [int] || isQuantity(self)
                        x-kubernetes-validations:
                        - *quantityRule
                        - message: >-
                            must be from 16Mi to 16Ti, such as 512Mi or 4Gi; a plain number counts
                            bytes, and m means thousandths
                          reason: FieldValueForbidden
                          rule: >-
                            !isQuantity(string(self))
                            || (!quantity(string(self)).isLessThan(quantity('16Mi'))
                            && !quantity(string(self)).isGreaterThan(quantity('16Ti')))
                      maxSize:
                        <<: *quantity
                        description: >-
                          With this, size can change while the guest runs: up to this much, and
                          back down to the size at its start. Both must be multiples of 128Mi. Not
                          with hugepages or dedicatedCPUPlacement.
                      hugepages:
                        description: Takes the guest's RAM from the node's hugepages.
                        type: object
                        properties:
                          pageSize:
                            description: The page size must divide memory.size; 1Gi if left out.
                            type: string
                            enum: [2Mi, 1Gi]
                  kernel:
                    description: Boots this kernel directly, in place of a disk's boot loader.
                    type: object
                    required: [image, cmdline]
                    properties:
                      image: &image
                        description: An image with the file /vmlinux, and optionally /initrd.
                        type: string
                        maxLength: 1024
                        x-kubernetes-validations:
                        - message: must be an image's name, with no spaces
                          reason: FieldValueForbidden
                          rule: self.matches(r'^\S+$')
                      imagePullPolicy: &pullPolicy
                        description: When the image is pulled, as for a container.
                        type: string
                        enum: [Always, IfNotPresent, Never]
                      kernelPath: &pathInImage
                        description: The kernel's file in the image, in place of /vmlinux and /initrd.
                        type: string
                        maxLength: 255
                      initrdPath:
                        <<: *pathInImage
                        description: The initrd's file in the image.
                      cmdline:
                        description: >-
                          The kernel's command line. With console=ttyS0 its output reaches the
                          pod's log.
                        type: string
                        maxLength: 2047
                  disks:
                    description: Disks. Each shows the entry of spec.volumes with its name.
                    maxItems: 16
                    <<: &namedList
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                    items:
                      type: object
                      required: [name]
                      x-kubernetes-validations:
                      - fieldPath: .bus
                        message: a cdrom must be on sata or scsi
                        reason: FieldValueForbidden
                        rule: self.?type.orValue('') != 'cdrom' || self.?bus.orValue('') != 'virtio'
                      - fieldPath: .readOnly
                        message: on sata, only a cdrom can be read-only
                        reason: FieldValueForbidden
                        rule: >-
                          self.?type.orValue('') == 'cdrom' || self.?bus.orValue('') != 'sata'
                          || !self.?readOnly.orValue(false)
                      properties:
                        name: &name
                          description: Unique in this list.
                          type: string
                          maxLength: 63
                          x-kubernetes-validations:
                          - message: must be a name of lower-case letters, digits and inner hyphens
                            reason: FieldValueForbidden
                            rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        readOnly:
                          description: Whether the guest is kept from writing to it.
                          type: boolean
                        type:
                          description: disk if left out. A cdrom is read-only, and on sata or scsi.
                          type: string
                          enum: [disk, cdrom]
                        bus:
                          description: virtio if left out. sata takes at most six.
                          type: string
                          enum: [virtio, sata, scsi]
                        physicalBlockSize:
                          description: >-
                            The physical sector that the guest sees. If left out it is 4096, or 512
                            with the first machine type.
                          type: integer
                          enum: [512, 4096]
                        bootOrder:
                          description: >-
                            The lowest is tried first. If no disk has one, they are tried as listed.
                          type: integer
                          minimum: 1
                          maximum: 1000
                        serial:
                          description: >-
                            Names it under /dev/disk/by-id in the guest. If left out, the first 20
                            characters of its name.
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                          - message: >-
                              must be 1 to 20 letters, digits, hyphens, underscores, dots or plus
                              signs
                            reason: FieldValueForbidden
                            rule: self.matches(r'^[-A-Za-z0-9_.+]{1,20}$')
                  fileSystems:
                    description: Volumes that the guest mounts over virtiofs.
                    maxItems: 8
                    <<: *namedList
                    items:
                      type: object
                      required: [name]
                      properties:
                        name:
                          <<: *name
                          description: The volume's name, and the tag by which it is mounted.
                          maxLength: 36
                  interfaces:
                    description: Network cards. Each joins the entry of spec.networks with its name.
                    maxItems: 8
                    <<: *namedList
                    items:
                      type: object
                      required: [name]
                      x-kubernetes-validations:
                      - message: >-
                          may have only one of bridge, masquerade, user, sriov, vdpa and vhostUser
                        reason: FieldValueForbidden
                        rule: >-
                          [has(self.bridge), has(self.masquerade), has(self.user), has(self.sriov),
                          has(self.vdpa), has(self.vhostUser)].filter(given, given).size() <= 1
                      properties:
                        name: *name
                        mac:
                          description: A unicast MAC address. If left out, one is chosen and kept.
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                          - message: >-
                              must be a unicast MAC address, whose first byte is even, such as
                              52:54:00:12:34:56
                            reason: FieldValueForbidden
                            rule: >-
                              self.matches(r'^[0-9a-fA-F][02468aceACE]((:[0-9a-fA-F]{2}){5}|(-[0-9a-fA-F]{2}){5})$')
                        model:
                          description: virtio if left out. Windows has a driver for e1000e built in.
                          type: string
                          enum: [virtio, e1000e, e1000]
                        bridge:
                          description: The default. The guest gets the pod's IP addresses by DHCP.
                          type: object
                        masquerade:
                          description: >-
                            The guest gets a private IPv4 address by DHCP, and every port of the
                            pod's is forwarded to it. It gets the pod's IPv6 address as it is.
                          type: object
                          properties:
                            cidr:
                              description: The private network, /8 to /30; 10.0.2.0/30 if left out.
                              type: string
                              maxLength: 253
                              x-kubernetes-validations:
                              - message: must be an IPv4 network from /8 to /30, such as 10.0.2.0/30
                                reason: FieldValueForbidden
                                rule: >-
                                  self.matches(r'^([0-9]{1,3}\.){3}[0-9]{1,3}/([89]|[12][0-9]|30)$')
                        user:
                          description: >-
                            QEMU translates the guest's traffic. It is slower, and needs no
                            capability.
                          type: object
                          properties:
                            ports:
                              description: >-
                                The pod's ports that lead to the guest; 22 if there are none. Those
                                of probes are added.
                              type: array
                              maxItems: 64
                              items:
                                type: object
                                required: [port]
                                properties:
                                  port: &port
                                    description: The guest's port.
                                    type: integer
                                    minimum: 1
                                    maximum: 65535
                                  protocol:
                                    description: TCP if left out.
                                    type: string
                                    enum: [TCP, UDP]
                        sriov:
                          description: Passes through the virtual function of a multus network.
                          type: object
                        vdpa:
                          description: A virtio card whose queues a real card serves, on a multus network.
                          type: object
                          properties:
                            numQueues:
                              description: The device's virtqueues, of which two make a pair. One pair if left out.
                              type: integer
                              minimum: 0
                              maximum: 1023
                            iommu:
                              description: Has the guest's driver translate its addresses, as some cards need.
                              type: boolean
                        vhostUser:
                          description: A virtio card that a switch in user space serves, on a multus network.
                          type: object
                  gpus:
                    description: GPUs to pass through, at most 32 in all.
                    maxItems: 32
                    <<: *namedList
                    items:
                      type: object
                      required: [name]
                      x-kubernetes-validations:
                      - message: must have exactly one of claimName, className and resourceName
                        reason: FieldValueForbidden
                        rule: >-
                          [has(self.claimName), has(self.className), has(self.resourceName)]
                          .exists_one(given, given)
                      - fieldPath: .count
                        message: goes only with className
                        reason: FieldValueForbidden
                        rule: '!has(self.count) || has(self.className)'
                      - fieldPath: .resourcePCIAddressEnvVarName
                        message: goes only with resourceName
                        reason: FieldValueForbidden
                        rule: '!has(self.resourcePCIAddressEnvVarName) || has(self.resourceName)'
                      properties:
                        name: *name
                        claimName: &objectName
                          description: All the GPUs of this GPUClaim, in the VM's namespace.
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                          - &objectNameRule
                            message: >-
                              must be a name of lower-case letters, digits, and inner hyphens and
                              dots
                            reason: FieldValueForbidden
                            rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        className:
                          <<: *objectName
                          description: GPUs of this GPUClass, taken only while the VM runs.
                        count:
                          description: How many GPUs of className; 1 if left out.
                          type: integer
                          minimum: 1
                          maximum: 32
                        onMigration:
                          description: >-
                            Replug takes the cards out of the guest while it migrates or is
                            suspended, and gives it others afterwards. With Block, the default, the
                            guest moves only if the device supports VFIO migration.
                          type: string
                          enum: [Block, Replug]
                        resourceName: &resourceName
                          description: One unit of this device plugin resource.
                          type: string
                          maxLength: 317
                          x-kubernetes-validations:
                          - message: >-
                              must be a device plugin's resource, such as nvidia.com/GH100_H100_PCIE
                            reason: FieldValueForbidden
                            rule: >-
                              self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                          - message: is a slot, not a device; use className
                            reason: FieldValueForbidden
                            rule: >-
                              !self.startsWith("gpuclass.davit.dev/")
                              && self != "davit.dev/managed-gpus"
                        resourcePCIAddressEnvVarName: &variable
                          description: >-
                            The variable in which the device plugin lists addresses. A GPU needs it
                            unless its resource is NVIDIA's or a GPUClass's.
                          type: string
                          maxLength: 400
                          x-kubernetes-validations:
                          - message: >-
                              must be a variable's name, of letters, digits, hyphens, dots and
                              underscores
                            reason: FieldValueForbidden
                            rule: self.matches(r'^[-._a-zA-Z0-9]+$')
                  hostDevices:
                    description: Other PCI, mediated or USB devices to pass through.
                    maxItems: 16
                    <<: *namedList
                    items:
                      type: object
                      required: [name, resourceName]
                      properties:
                        name: *name
                        resourceName: *resourceName
                        resourcePCIAddressEnvVarName: *variable
              volumes:
                description: >-
                  What the disks and file systems contain. Only a persistentVolumeClaim or a
                  dataVolume outlasts a run.
                maxItems: 24
                <<: *namedList
                x-kubernetes-validations:
                - message: a guest reads only one cloudInit volume
                  reason: FieldValueForbidden
                  rule: self.filter(v, has(v.cloudInit)).size() <= 1
                items:
                  type: object
                  required: [name]
                  x-kubernetes-validations:
                  - message: >-
                      must have exactly one of containerDisk, containerRootfs, cloudInit,
                      persistentVolumeClaim, dataVolume, emptyDisk, configMap, secret and sysprep
                    reason: FieldValueForbidden
                    rule: >-
                      [has(self.containerDisk), has(self.containerRootfs), has(self.cloudInit),
                      has(self.persistentVolumeClaim), has(self.dataVolume), has(self.emptyDisk),
                      has(self.configMap), has(self.secret), has(self.sysprep)].exists_one(given, given)
                  properties:
                    name: *name
                    containerDisk:
                      description: A raw or qcow2 disk from a container image.
                      type: object
                      required: [image]
                      properties:
                        image:
                          <<: *image
                          description: An image with the file /disk, or one file in the folder /disk.
                        imagePullPolicy: *pullPolicy
                        path:
                          <<: *pathInImage
                          description: The disk's file, if it is elsewhere in the image.
                        size:
                          <<: *quantity
                          description: >-
                            The size of the disk that the guest sees, at least that of the image's
                            disk and at most 16Ti. If left out, the image's.
                    containerRootfs:
                      description: An ext4 disk made from a container image, for use with a kernel.
                      type: object
                      required: [image, size]
                      properties:
                        image:
                          <<: *image
                          description: An image with the folder /rootfs.
                        imagePullPolicy: *pullPolicy
                        size: &diskSize
                          <<: *quantity
                          description: The disk's size, from 1Mi to 16Ti.
                    emptyDisk:
                      description: A blank disk that lasts for one run.
                      type: object
                      required: [capacity]
                      properties:
                        capacity: *diskSize
                    persistentVolumeClaim:
                      description: A Block volume, or the raw file disk.img in a Filesystem volume.
                      type: object
                      required: [claimName]
                      properties:
                        claimName:
                          <<: *objectName
                          description: The claim, in the VM's namespace.
                        ephemeral:
                          description: >-
                            The claim is only read. The guest writes to an overlay, which lasts for
                            one run.
                          type: boolean
                        hotpluggable: &hotpluggable
                          description: >-
                            The volume and its disk may be added and removed while the guest runs.
                            It must be a virtio disk, and a VM may have 8 of them.
                          type: boolean
                        create: &createVolume
                          description: >-
                            Davit makes the claim if it is missing, and never deletes it. Without
                            populate, the disk is blank.
                          type: object
                          required: [size]
                          properties:
                            size:
                              <<: *quantity
                              description: From 1Mi to 16Ti. Raising it grows the claim.
                            storageClassName:
                              description: The cluster's default class if left out; "" for none.
                              type: string
                              maxLength: 253
                            volumeMode:
                              description: Filesystem if left out.
                              type: string
                              enum: [Filesystem, Block]
                            accessModes:
                              description: ReadWriteOnce if left out.
                              type: array
                              maxItems: 3
                              items:
                                type: string
                                enum: [ReadWriteOnce, ReadOnlyMany, ReadWriteMany, ReadWriteOncePod]
                        populate:
                          description: Fills the volume if it is empty. It never writes over data.
                          type: object
                          x-kubernetes-validations:
                          - message: must have exactly one of image, url, blank, claimName and snapshot
                            reason: FieldValueForbidden
                            rule: >-
                              [has(self.image), has(self.url), has(self.blank), has(self.claimName),
                              has(self.snapshot)].exists_one(given, given)
                          - fieldPath: .sha256
                            message: goes only with url
                            reason: FieldValueForbidden
                            rule: '!has(self.sha256) || has(self.url)'
                          properties:
                            image:
                              <<: *image
                              description: An image as for containerDisk.
                            imagePullPolicy: *pullPolicy
                            url:
                              description: Where a disk image, which may be packed, is downloaded from.
                              type: string
                              maxLength: 4096
                              x-kubernetes-validations:
                              - message: must start with http:// or https://, and have no spaces
                                reason: FieldValueForbidden
                                rule: self.matches(r'^https?://\S+$')
                            sha256:
                              description: The hash of the file as it is published, before unpacking.
                              type: string
                              maxLength: 253
                              x-kubernetes-validations:
                              - message: must be 64 hexadecimal digits, with no prefix
                                reason: FieldValueForbidden
                                rule: self.matches(r'^[0-9a-fA-F]{64}$')
                            headersSecretName:
                              <<: *objectName
                              description: A Secret whose keys and values are request headers for url.
                            caSecretName:
                              <<: *objectName
                              description: A Secret whose key ca.crt holds a CA to trust for url.
                            assumeEmpty:
                              description: Also fills a Block volume that reads as noise, as a new encrypted one does.
                              type: boolean
                            blank:
                              description: An empty disk.
                              type: object
                            claimName: &sourceClaim
                              <<: *objectName
                              description: A claim to copy, which no VM may write to meanwhile.
                            snapshot: &sourceSnapshot
                              description: A volume of a VirtualMachineSnapshot to copy.
                              type: object
                              required: [name]
                              properties:
                                name:
                                  <<: *objectName
                                  description: The snapshot, in the VM's namespace.
                                volume:
                                  description: Its volume; the one of the same name if left out.
                                  type: string
                                  maxLength: 253
                    dataVolume:
                      description: A volume of the Containerized Data Importer, once it is populated.
                      type: object
                      required: [volumeName]
                      properties:
                        volumeName:
                          <<: *objectName
                          description: The DataVolume, in the VM's namespace.
                        hotpluggable: *hotpluggable
                    configMap:
                      description: As a disk, an ISO with a file for each key.
                      type: object
                      required: [name]
                      properties:
                        name:
                          <<: *objectName
                          description: The ConfigMap, in the VM's namespace.
                        volumeLabel: &volumeLabel
                          description: The ISO's label; cfgdata if left out.
                          type: string
                          maxLength: 32
                    secret:
                      description: As a disk, an ISO with a file for each key.
                      type: object
                      required: [secretName]
                      properties:
                        secretName:
                          <<: *objectName
                          description: The Secret, in the VM's namespace.
                        volumeLabel: *volumeLabel
                    sysprep:
                      description: >-
                        A CD with an answer file for Windows Setup, which has the key autounattend.xml
                        or unattend.xml. Give exactly one of the two names.
                      type: object
                      properties:
                        configMapName:
                          <<: *objectName
                          description: The ConfigMap, in the VM's namespace.
                        secretName:
                          <<: *objectName
                          description: The Secret, in the VM's namespace.
                    cloudInit:
                      description: >-
                        A read-only disk for cloud-init. Whoever can read the VM or its pod can read
                        what is not in a Secret.
                      type: object
                      x-kubernetes-validations:
                      - message: may have only one of userData, userDataBase64 and userDataSecretName
                        reason: FieldValueForbidden
                        rule: >-
                          [has(self.userData), has(self.userDataBase64),
                          has(self.userDataSecretName)].filter(given, given).size() <= 1
                      - message: >-
                          may have only one of networkData, networkDataBase64 and
                          networkDataSecretName
                        reason: FieldValueForbidden
                        rule: >-
                          [has(self.networkData), has(self.networkDataBase64),
                          has(self.networkDataSecretName)].filter(given, given).size() <= 1
                      properties:
                        dataSource:
                          description: The disk's layout; NoCloud if left out.
                          type: string
                          enum: [NoCloud, ConfigDrive]
                        userData:
                          description: The file user-data.
                          type: string
                          maxLength: 131072
                        userDataBase64:
                          description: The same in base64, which may be of compressed data.
                          type: string
                          maxLength: 131072
                        userDataSecretName: &seedSecret
                          <<: *objectName
                          description: A Secret that has the same under the key value, or KubeVirt's key.
                        networkDataBase64:
                          description: The file network-config, in base64.
                          type: string
                          maxLength: 32768
                        networkDataSecretName: *seedSecret
                        networkData:
                          description: The file network-config.
                          type: string
                          maxLength: 32768
              sshKeys:
                description: >-
                  Public keys for users of the guest. They follow their Secret while the guest runs
                  qemu-guest-agent. cloud-init also gets the first user's keys, for the first boot.
                type: array
                maxItems: 8
                items:
                  type: object
                  required: [secretName, user]
                  properties:
                    secretName:
                      <<: *objectName
                      description: A Secret whose every entry holds public keys, one on each line.
                    user:
                      description: The user in the guest who logs in with them.
                      type: string
                      minLength: 1
                      maxLength: 64
              stateVolume:
                description: Keeps the UEFI variables, the TPM's state and a suspended guest's memory.
                type: object
                required: [claimName]
                properties:
                  claimName:
                    <<: *objectName
                    description: A Filesystem PersistentVolumeClaim that only this VM uses.
                  create:
                    <<: *createVolume
                    description: Davit makes the claim if it is missing, and never deletes it.
                  populate:
                    description: Copies another state volume's files. It never writes over a file.
                    type: object
                    x-kubernetes-validations:
                    - message: must have exactly one of claimName and snapshot
                      reason: FieldValueForbidden
                      rule: has(self.claimName) != has(self.snapshot)
                    properties:
                      claimName: *sourceClaim
                      snapshot: *sourceSnapshot
              networks:
                description: What the interfaces join.
                maxItems: 8
                <<: *namedList
                x-kubernetes-validations:
                - message: a pod has only one network
                  reason: FieldValueForbidden
                  rule: self.filter(n, has(n.pod)).size() <= 1
                items:
                  type: object
                  required: [name]
                  x-kubernetes-validations:
                  - message: must have exactly one of pod and multus
                    reason: FieldValueForbidden
                    rule: has(self.pod) != has(self.multus)
                  properties:
                    name: *name
                    pod:
                      description: The pod's own network.
                      type: object
                    multus:
                      description: A further network, which Multus attaches.
                      type: object
                      required: [networkName]
                      properties:
                        networkName:
                          description: A NetworkAttachmentDefinition, as name or namespace/name.
                          type: string
                          maxLength: 317
                          x-kubernetes-validations:
                          - message: must be name or namespace/name, in lower case
                            reason: FieldValueForbidden
                            rule: self.matches(r'^([-a-z0-9]+/)?[-a-z0-9.]+$')
              resources:
                description: >-
                  Requests and limits for QEMU's container. Devices and the memory overhead are
                  added to them.
                type: object
                properties:
                  requests: &resourceList
                    description: What the pod reserves on its node.
                    type: object
                    maxProperties: 64
                    # A rule for each entry would cost too much. The controller checks them all.
                    additionalProperties:
                      anyOf: [{type: integer}, {type: string}]
                      maxLength: 64
                      x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - <<: *quantityRule
                      reason: FieldValueForbidden
                      rule: >-
                        ['cpu', 'memory', 'ephemeral-storage'].all(name,
                        !(name in self) || isQuantity(string(self[name])))
                    - message: names that start with gpuclass.davit.dev/ are reserved
                      reason: FieldValueForbidden
                      rule: self.all(name, !name.startsWith("gpuclass.davit.dev/"))
                    - message: davit.dev/managed-gpus is reserved
                      reason: FieldValueForbidden
                      rule: '!("davit.dev/managed-gpus" in self)'
                  limits:
                    <<: *resourceList
                    description: What the pod may use at most.
              livenessProbe: &probe
                description: A network probe of the guest. When it fails, the guest is shut down.
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of httpGet, tcpSocket and grpc
                  reason: FieldValueForbidden
                  rule: >-
                    [has(self.httpGet), has(self.tcpSocket), has(self.grpc)]
                    .exists_one(given, given)
                properties:
                  httpGet:
                    description: Passes on a status from 200 to 399.
                    type: object
                    required: [port]
                    properties:
                      port: *port
                      path: {type: string, description: The path to request.}
                      scheme: {type: string, enum: [HTTP, HTTPS], description: HTTP if left out.}
                      httpHeaders:
                        description: Headers to send.
                        type: array
                        items:
                          type: object
                          required: [name, value]
                          properties:
                            name: {type: string, description: The header's name.}
                            value: {type: string, description: The header's value.}
                  tcpSocket:
                    description: Passes if the port accepts a connection.
                    type: object
                    required: [port]
                    properties:
                      port: *port
                  grpc:
                    description: Passes if the gRPC health service says SERVING.
                    type: object
                    required: [port]
                    properties:
                      port: *port
                      service: {type: string, description: The service to ask about.}
                  initialDelaySeconds: &probeNumber
                    description: As in a pod's probe.
                    type: integer
                    format: int32
                    minimum: 0
                  periodSeconds: *probeNumber
                  timeoutSeconds: *probeNumber
                  successThreshold: *probeNumber
                  failureThreshold: *probeNumber
              readinessProbe:
                <<: *probe
                description: A network probe of the guest, which decides whether the VM is Ready.
              hostname:
                <<: *name
                description: The host name of the guest and of its pod; the VM's name if left out.
              subdomain:
                <<: *name
                description: >-
                  A headless Service that selects the VM, as in a pod. Other guests of that
                  subdomain then reach this one by its host name alone.
              dnsPolicy:
                description: As in a pod. The guest gets the pod's name servers and domains by DHCP.
                type: string
                enum: [ClusterFirst, Default, None]
              dnsConfig:
                description: As in a pod, but without options, which DHCP cannot carry.
                type: object
                properties:
                  nameservers:
                    description: Addresses of name servers, after those of dnsPolicy.
                    type: array
                    maxItems: 3
                    items: {type: string, maxLength: 45}
                  searches:
                    description: Search domains, after those of dnsPolicy.
                    type: array
                    maxItems: 32
                    items: {type: string, maxLength: 254}
              imagePullSecrets:
                description: Secrets for pulling the images of disks and kernels, as in a pod.
                type: array
                maxItems: 16
                items:
                  type: object
                  required: [name]
                  properties:
                    name:
                      <<: *objectName
                      description: The Secret, in the VM's namespace.
              priorityClassName:
                <<: *objectName
                description: The pod's priority class.
                x-kubernetes-validations:
                - *objectNameRule
                - message: names that start with system- or davit- are reserved
                  reason: FieldValueForbidden
                  rule: '!self.startsWith("system-") && !self.startsWith("davit-")'
              schedulerName:
                <<: *objectName
                description: The scheduler that places the pod.
              antiAffinity:
                description: >-
                  Keeps the VM away from others of its group in its namespace. It is added to
                  spec.affinity.
                type: object
                default: {}
                properties:
                  group:
                    description: The group's name.
                    type: string
                    maxLength: 63
                    default: default
                    x-kubernetes-validations:
                    - message: must be letters, digits, and inner hyphens, underscores and dots
                      reason: FieldValueForbidden
                      rule: self.matches(r'^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                  mode:
                    description: Whether the rule is a preference, a requirement, or off.
                    type: string
                    enum: [Preferred, Required, None]
                    default: Preferred
                  topologyKey:
                    description: The node label whose values tell places apart.
                    type: string
                    minLength: 1
                    maxLength: 317
                    default: kubernetes.io/hostname
              nodeSelector: &stringMap
                description: Labels that the node must have.
                type: object
                additionalProperties: {type: string}
              tolerations:
                description: Taints that the pod tolerates, beside those of its classes and claims.
                type: array
                items:
                  type: object
                  properties:
                    key: {type: string, description: The taint's key; empty for all.}
                    operator: {type: string, enum: [Equal, Exists], description: Equal if left out.}
                    value: {type: string, description: The taint's value.}
                    effect: {type: string, description: The taint's effect; empty for all.}
                    tolerationSeconds: {type: integer, description: A time limit for NoExecute.}
              affinity:
                description: >-
                  As in a pod. The architecture, and the node of any claim, are added to every
                  required node term.
                type: object
                properties:
                  nodeAffinity:
                    description: Rules about the node's labels.
                    type: object
                    properties:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: Rules that must hold.
                        type: object
                        required: [nodeSelectorTerms]
                        properties:
                          nodeSelectorTerms:
                            description: The node must match one of these.
                            type: array
                            minItems: 1
                            items: &nodeTerm
                              description: All of its requirements must hold.
                              type: object
                              properties:
                                matchExpressions: &requirements
                                  description: Requirements on labels.
                                  type: array
                                  items:
                                    type: object
                                    required: [key, operator]
                                    properties:
                                      key: {type: string, description: What is compared.}
                                      operator:
                                        description: How it is compared.
                                        type: string
                                        enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt]
                                      values: &strings
                                        description: What it is compared with.
                                        type: array
                                        items: {type: string}
                                matchFields:
                                  <<: *requirements
                                  description: Requirements on metadata.name.
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: Rules that the scheduler tries to meet.
                        type: array
                        items:
                          type: object
                          required: [weight, preference]
                          properties:
                            weight: &weight
                              description: How much the rule counts.
                              type: integer
                              minimum: 1
                              maximum: 100
                            preference: *nodeTerm
                  podAffinity: &podRules
                    description: Pods to run near.
                    type: object
                    properties:
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: Rules that must hold.
                        type: array
                        items: &podTerm
                          description: A set of pods, and what counts as near them.
                          type: object
                          required: [topologyKey]
                          properties:
                            topologyKey:
                              description: The node label whose values tell places apart.
                              type: string
                            labelSelector: &labelSelector
                              description: Selects the pods.
                              type: object
                              properties:
                                matchLabels:
                                  <<: *stringMap
                                  description: Labels that must be there.
                                matchExpressions: *requirements
                            namespaceSelector:
                              <<: *labelSelector
                              description: Selects the pods' namespaces.
                            namespaces:
                              <<: *strings
                              description: The pods' namespaces; the VM's own if left out.
                            matchLabelKeys:
                              <<: *strings
                              description: Labels whose values the pods must share with this one.
                            mismatchLabelKeys:
                              <<: *strings
                              description: Labels whose values they must not share.
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: Rules that the scheduler tries to meet.
                        type: array
                        items:
                          type: object
                          required: [weight, podAffinityTerm]
                          properties:
                            weight: *weight
                            podAffinityTerm: *podTerm
                  podAntiAffinity:
                    <<: *podRules
                    description: Pods to keep away from.
              topologySpreadConstraints:
                description: How the pod spreads among others, as in a pod.
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [topologyKey, whenUnsatisfiable]
                items:
                  type: object
                  required: [maxSkew, topologyKey, whenUnsatisfiable]
                  properties:
                    maxSkew:
                      description: How many more pods one place may have than another.
                      type: integer
                      minimum: 1
                      maximum: 2147483647
                    topologyKey:
                      description: The node label whose values tell places apart.
                      type: string
                    whenUnsatisfiable:
                      description: Whether the rule must hold, or is a preference.
                      type: string
                      enum: [DoNotSchedule, ScheduleAnyway]
                    labelSelector: *labelSelector
                    matchLabelKeys:
                      <<: *strings
                      description: Labels whose values the pods must share with this one.
                    minDomains:
                      description: The fewest places that count.
                      type: integer
                      minimum: 1
                      maximum: 2147483647
                    nodeAffinityPolicy: &spreadPolicy
                      description: Whether only the nodes that the pod selects count.
                      type: string
                      enum: [Honor, Ignore]
                    nodeTaintsPolicy:
                      <<: *spreadPolicy
                      description: Whether only the nodes that the pod tolerates count.
          status:
            description: Written by the controller, except for powerAction, which users set.
            type: object
            properties:
              observedGeneration: {type: integer, description: The generation last acted on.}
              phase:
                description: Where the VM is in its life. Absent until it is first meant to run.
                type: string
                enum: [Pending, Scheduling, Scheduled, Running, Succeeded, Failed, Unknown, Suspended]
              powerAction:
                description: >-
                  Set by users, and cleared once handled. PowerOn starts a stopped VM at once under
                  any run policy but Halted. Shutdown presses the power button, and PowerOff cuts
                  the power; Always then starts the VM again. Reboot is a shutdown and a start.
                  Reset, Pause and Resume act on a running guest. Suspend saves the guest to the
                  stateVolume, and PowerOn resumes it. ColdBoot gives a saved guest up, and boots.
                type: string
                enum: [PowerOn, PowerOff, Shutdown, Reboot, Reset, Pause, Resume, Suspend, ColdBoot]
              vmPodName: {type: string, description: The pod of the current run.}
              vmPodUID: {type: string, description: That pod's UID. No other pod may start.}
              nodeName: {type: string, description: The node of the current run.}
              ip: {type: string, description: The address at which the guest is reached.}
              ips:
                description: On a dual-stack cluster, ip and the address of the other IP version.
                type: array
                maxItems: 2
                items: {type: string}
              startedAt: &time
                description: When the current run's guest was seen to start.
                type: string
                format: date-time
              stopReason:
                description: Why the controller is ending the current run.
                type: string
                enum: [Halted, Outdated, Shutdown, Reboot]
              paused: {type: boolean, description: Whether the guest is to be paused.}
              resetCount: {type: integer, description: Resets requested in the current run.}
              powerCutAt:
                <<: *time
                description: When the current run's power was to be cut.
              guest:
                description: >-
                  What the guest's agent last said in the current run. The guest can say anything, so
                  do not trust it. `kubectl davit guest` refreshes it.
                type: object
                properties:
                  agentVersion: {type: string, description: The version of qemu-guest-agent.}
                  hostname: {type: string, description: The guest's own name.}
                  os:
                    description: The guest's operating system.
                    type: object
                    properties:
                      id: {type: string, description: 'A short name, such as debian or mswindows.'}
                      name: {type: string, description: The full name.}
                      version: {type: string, description: The system's version.}
                      kernel: {type: string, description: The kernel's release.}
                  interfaces:
                    description: The VM's interfaces, and then any others that have an address.
                    type: array
                    maxItems: 16
                    items:
                      type: object
                      properties:
                        name: {type: string, description: The name in spec.instance.interfaces.}
                        interfaceName: {type: string, description: The name in the guest.}
                        mac: {type: string, description: The MAC address.}
                        ipAddresses:
                          description: The addresses, without loopback and link-local ones.
                          type: array
                          maxItems: 8
                          items: {type: string}
                  devicesCanMigrate:
                    description: QEMU says that the GPUs and host devices support VFIO migration.
                    type: boolean
                  gpuWarning:
                    description: What went wrong when the guest last got its GPUs back.
                    type: string
                  refreshed:
                    description: The value of run.davit.dev/refresh-guest that was last answered.
                    type: string
                  reason: {type: string, description: 'Why the agent could not be asked, in one word.'}
                  message: {type: string, description: 'The same, in full.'}
              size:
                description: >-
                  What a running or suspended guest has, if the VM has maxVCPUs or maxSize, or gets
                  its size from its GPUs' share.
                type: object
                properties:
                  vcpus: {type: integer, description: Its vCPUs.}
                  memory: {type: string, description: Its memory.}
              keptOff:
                description: Whether a power action has stopped the VM, so that only PowerOn starts it.
                type: boolean
              suspension:
                description: The guest that is being saved to the stateVolume, or has been.
                type: object
                properties:
                  phase:
                    description: >-
                      How far it has come. After Failed the guest runs on. While it is Saved or
                      Unusable, only PowerOn or ColdBoot starts the VM, whatever its run policy.
                    type: string
                    enum: [Saving, Failed, Saved, Resuming, Unusable, Discarded]
                  message: {type: string, description: 'Why it is in that phase.'}
                  attempt: {type: integer, description: Counts the requests in one run.}
                  requestedAt:
                    <<: *time
                    description: When the latest request was taken.
                  percent: {type: integer, description: 'How much has been saved, while Saving.'}
                  savedAt:
                    <<: *time
                    description: When the guest was seen to be saved.
                  podUID: {type: string, description: The pod that saves it.}
                  nodeName: {type: string, description: Where it ran.}
                  machineHash: {type: string, description: Identifies the hardware that it needs.}
                  volumes:
                    description: The claims that it has. Davit lets nothing else write to them.
                    type: array
                    maxItems: 32
                    items:
                      type: object
                      properties:
                        claimName: {type: string, description: The claim's name.}
                        uid: {type: string, description: The claim's UID.}
                        capacity: {type: integer, description: The bytes that the disk was sized for.}
                        written: {type: boolean, description: Whether the guest writes to it.}
                  images:
                    description: The images with which it resumes.
                    type: array
                    maxItems: 32
                    items:
                      type: object
                      properties:
                        container: {type: string, description: A container of the pod.}
                        image: {type: string, description: 'Its image, by digest if that is known.'}
              stoppedWhenIdle:
                description: Whether an idle rule has stopped the VM, so that only PowerOn starts it.
                type: boolean
              restartPending:
                description: Whether the evictionStrategy starts the VM again, whatever its run policy.
                type: boolean
              evictionRequest:
                description: >-
                  Present while something, such as a drain, tries to evict the guest's pod and the
                  evictionStrategy holds that up.
                type: object
                properties:
                  podUID: {type: string, description: The pod that is to leave.}
                  nodeName: {type: string, description: That pod's node.}
                  requestedAt:
                    <<: *time
                    description: When the first eviction was refused.
                  repeatedAt:
                    <<: *time
                    description: When the latest one was refused, to within a minute.
                  failedMigrations: {type: integer, description: Migrations for it that have failed.}
                  nextMigrationAt:
                    <<: *time
                    description: When the back-off after such a failure is over.
                  lastFailure: {type: string, description: Why the last migration failed.}
              firstBootAt:
                <<: *time
                description: When a guest first started. The run policy Once retries until then.
              restartCount: {type: integer, description: Runs begun after the first.}
              failureCount:
                description: Runs that ended unexpectedly. A run of ten minutes resets the count.
                type: integer
              nextRetryAt:
                <<: *time
                description: When the back-off after a failure is over.
              migration:
                description: >-
                  The migration that is under way. It stays until only one of its two pods is left.
                type: object
                properties:
                  name: {type: string, description: The VirtualMachineMigration's name.}
                  uid: {type: string, description: Its UID.}
                  phase:
                    description: How far it is. From Sent on, vmPodUID is that of the target.
                    type: string
                    enum: [Pending, Scheduling, Scheduled, TargetReady, Running, Sent, Succeeded, Failed]
                  phaseSince:
                    <<: *time
                    description: When the phase or the reason was last set.
                  sourceVMPodName: {type: string, description: The pod that the guest leaves.}
                  sourceVMPodUID: {type: string, description: That pod's UID.}
                  sourceNodeName: {type: string, description: That pod's node.}
                  targetVMPodName: {type: string, description: The pod that the guest goes to.}
                  targetVMPodUID: {type: string, description: That pod's UID.}
                  targetNodeName: {type: string, description: That pod's node.}
                  refusedNodes:
                    description: The nodes that were tried, and cannot run the guest.
                    type: array
                    maxItems: 4
                    items: {type: string}
                  sending:
                    description: Whether the source may be sending, or be waiting to hear who has won.
                    type: boolean
                  reason: {type: string, description: 'Why it is rolled back, in one word.'}
                  message: {type: string, description: 'The same, in full.'}
              volumeStatus:
                description: The hotpluggable volumes, and those that are still being unplugged.
                type: array
                maxItems: 24
                items:
                  type: object
                  properties:
                    name: {type: string, description: The volume's name.}
                    phase:
                      description: How far the volume has come. The guest has it while it is Ready.
                      type: string
                      enum: [Pending, AttachedToNode, MountedToPod, Ready, Detaching]
                    port: {type: integer, description: 'Its place on the guest''s PCI bus, from 1.'}
                    reason: {type: string, description: 'Why it waits, in one word.'}
                    message: {type: string, description: 'Why it waits, in full.'}
                    settledHash:
                      description: Identifies what has been carried out, so that it is not repeated.
                      type: string
                    hotplugVolume:
                      description: The disk pod that serves it.
                      type: object
                      properties:
                        volumePodName: {type: string, description: That pod's name.}
                        volumePodUID: {type: string, description: That pod's UID.}
              usedVolumeClaims:
                description: >-
                  The claims with create that a guest has run with. Davit does not make one of these
                  again.
                type: array
                maxItems: 25
                items: {type: string}
              identity:
                description: >-
                  A copy of the VM's identity record, in case an update drops that annotation. It
                  is left out if all values follow from the VM's UID.
                type: object
                properties:
                  owner: {type: string, description: A hash of the VM's namespace and name.}
                  uuid: {type: string, description: The generated UUID.}
                  macs:
                    description: The generated MAC addresses.
                    type: array
                    items:
                      type: object
                      properties:
                        interface: {type: string, description: The interface's name.}
                        mac: {type: string, description: Its address.}
              lastRun:
                description: How the previous run ended.
                type: object
                properties:
                  podUID: {type: string, description: Its pod's UID.}
                  specHash: {type: string, description: Identifies the spec that it ran.}
                  reason: {type: string, description: 'The cause, in one word.'}
                  message: {type: string, description: 'The cause, in full.'}
                  succeeded:
                    description: Whether it was halted, or the guest powered itself off.
                    type: boolean
                  booted: {type: boolean, description: 'Whether its guest started, or may have.'}
                  nodeName: {type: string, description: Where it ran.}
                  deviceFailures:
                    description: Runs in a row that a device on that node has kept from starting.
                    type: integer
                  finishedAt:
                    <<: *time
                    description: When its end was seen.
              lastEvents:
                description: >-
                  The latest Event about this object, and any earlier ones that had not been written
                  by then. A controller that takes over writes those that are missing.
                type: array
                maxItems: 8
                items:
                  type: object
                  properties:
                    type: {type: string, description: Normal or Warning.}
                    reason: {type: string, description: The Event's reason.}
                    message: {type: string, description: The Event's message.}
                    eventTime: {type: string, format: date-time, description: When it happened.}
              conditions:
                description: >-
                  Ready says what the VM is doing or waiting for. RestartRequired says whether an
                  edit waits for the next start. Resized says whether the guest has the vCPUs,
                  memory and disk sizes that are asked for. DeviceFailing appears once a device
                  has failed three starts in a row. SSHKeysReady says whether spec.sshKeys are in the
                  running guest. Migratable says whether that guest can move to another node.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {type: string, description: Its name.}
                    status: {type: string, enum: ["True", "False", Unknown], description: Its state.}
                    reason: {type: string, description: 'Why, in one word.'}
                    message: {type: string, description: 'Why, in full.'}
                    observedGeneration: {type: integer, description: The generation it is about.}
                    lastTransitionTime:
                      <<: *time
                      description: When the status last changed.
