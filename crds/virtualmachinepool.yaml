# `make manifests` writes this file from manifests/pool-crd. Do not edit it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: virtualmachinepools.davit.dev
spec:
  group: davit.dev
  scope: Namespaced
  names:
    kind: VirtualMachinePool
    plural: virtualmachinepools
    singular: virtualmachinepool
    shortNames:
    - vmpool
    categories:
    - davit
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    additionalPrinterColumns:
    - name: Desired
      type: integer
      jsonPath: .spec.replicas
    - name: Current
      type: integer
      jsonPath: .status.replicas
    - name: Ready
      type: integer
      jsonPath: .status.readyReplicas
    - name: Up-to-date
      type: integer
      jsonPath: .status.updatedReplicas
    - name: Status
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      priority: 1
      jsonPath: .status.conditions[?(@.type=="Ready")].message
    schema:
      openAPIV3Schema:
        description: Numbered VMs that are made from one template. The members are named NAME-0, NAME-1 and so on, and find
          each other by those names.
        type: object
        required:
        - spec
        x-kubernetes-validations:
        - message: metadata.name must have at most 59 characters, start with a letter and have no dot, since it becomes part
            of host names
          reason: FieldValueForbidden
          rule: self.metadata.name.matches('^[a-z][-a-z0-9]{0,58}$')
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: How many members there are, and what each consists of.
            type: object
            required:
            - template
            properties:
              replicas:
                description: The number of members. Lowering it deletes the VMs and claims with the highest numbers, and keeps
                  their disks.
                type: integer
                format: int32
                minimum: 0
                maximum: 500
                default: 1
              template:
                description: Each member's VirtualMachine. An edit reaches the members, and restarts no guest. Each member
                  gets its own PVC for a volume that has create.
                type: object
                required:
                - spec
                properties:
                  metadata:
                    description: What each member's object gets.
                    type: object
                    properties:
                      labels:
                        description: Its labels.
                        type: object
                        additionalProperties:
                          type: string
                      annotations:
                        description: Its annotations.
                        type: object
                        additionalProperties:
                          type: string
                  spec:
                    description: The machine and where it may run. An edit never restarts a guest. Most edits apply at the
                      next start, and the condition RestartRequired says so.
                    type: object
                    required:
                    - instance
                    x-kubernetes-validations:
                    - fieldPath: .instance.cpu.vcpus
                      message: cannot be set together with spec.resources.requests.cpu
                      reason: FieldValueForbidden
                      rule: '!self.?resources.?requests.?cpu.hasValue() || !self.instance.?cpu.?vcpus.hasValue()'
                    - fieldPath: .instance.cpu.allocationRatio
                      message: cannot be set together with spec.resources.requests.cpu
                      reason: FieldValueForbidden
                      rule: '!self.?resources.?requests.?cpu.hasValue() || !self.instance.?cpu.?allocationRatio.hasValue()'
                    - fieldPath: .instance.disks
                      message: each disk needs an entry of the same name in spec.volumes
                      reason: FieldValueForbidden
                      rule: (has(self.volumes) && sets.contains(self.volumes.map(v, v.name), self.instance.disks.map(d, d.name)))
                        || !has(self.instance.disks) || self.instance.disks.size() == 0
                    - fieldPath: .volumes
                      message: each volume needs an entry of the same name in spec.instance.disks or fileSystems
                      reason: FieldValueForbidden
                      rule: (!has(self.instance.fileSystems) && sets.contains(self.instance.disks.map(d, d.name), self.volumes.map(v,
                        v.name)) && has(self.instance.disks)) || !has(self.volumes) || self.volumes.all(v, (has(self.instance.disks)
                        && self.instance.disks.exists(d, d.name == v.name)) != (has(self.instance.fileSystems) && self.instance.fileSystems.exists(f,
                        f.name == v.name)))
                    - fieldPath: .instance.fileSystems
                      message: each file system needs an entry of the same name in spec.volumes
                      reason: FieldValueForbidden
                      rule: '!has(self.instance.fileSystems) || self.instance.fileSystems.all(f, has(self.volumes) && self.volumes.exists(v,
                        v.name == f.name))'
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
                      rule: '!self.instance.?secureBoot.orValue(false) || (self.architecture != ''arm64'' && self.instance.?firmware.orValue('''')
                        != ''BIOS'' && !has(self.instance.kernel))'
                    - fieldPath: .instance.interfaces
                      message: each interface needs an entry of the same name in spec.networks
                      reason: FieldValueForbidden
                      rule: (has(self.networks) && sets.contains(self.networks.map(n, n.name), self.instance.interfaces.map(i,
                        i.name))) || !has(self.instance.interfaces) || self.instance.interfaces.size() == 0
                    - fieldPath: .networks
                      message: each network needs an entry of the same name in spec.instance.interfaces
                      reason: FieldValueForbidden
                      rule: (sets.contains(self.instance.interfaces.map(i, i.name), self.networks.map(n, n.name)) && has(self.instance.interfaces))
                        || !has(self.networks) || self.networks.size() == 0
                    properties:
                      runPolicy:
                        description: 'When the VM runs. Always: it is started again whenever it ends. RerunOnFailure: until
                          the guest powers itself off. Once: one boot. Manual: only when status.powerAction is set to PowerOn.
                          Halted: never, and a running guest is shut down.'
                        type: string
                        enum:
                        - Always
                        - RerunOnFailure
                        - Once
                        - Manual
                        - Halted
                        default: Always
                      evictionStrategy:
                        description: 'What a drain does to the guest. None, or left out: it is shut down, and the run policy
                          applies. Restart: it is shut down and started elsewhere. LiveMigrate: the drain waits until it has
                          migrated. LiveMigrateIfPossible: the same, or else as Restart. External: the drain waits until someone
                          else has moved or stopped it. An edit applies at once.'
                        type: string
                        enum:
                        - None
                        - Restart
                        - LiveMigrate
                        - LiveMigrateIfPossible
                        - External
                      idle:
                        description: Stops a guest that has not been used for some time. It then stays off until it is started,
                          whatever its run policy. An edit applies at once.
                        type: object
                        required:
                        - after
                        properties:
                          after:
                            description: How long the guest must have been idle, such as 2h.
                            type: string
                            maxLength: 21
                            x-kubernetes-validations:
                            - message: must be whole hours, minutes or seconds, such as 90m or 1h30m; write two days as 48h
                              reason: FieldValueForbidden
                              rule: self.matches(r'^([0-9]{1,6}[hms]){1,3}$')
                            - message: must be from 10s to 8760h
                              reason: FieldValueForbidden
                              rule: '!self.matches(r''^([0-9]{1,6}[hms]){1,3}$'') || (duration(self) >= duration(''10s'')
                                && duration(self) <= duration(''8760h''))'
                          action:
                            description: What then happens to the guest; Shutdown if left out.
                            type: string
                            enum:
                            - Shutdown
                            - Suspend
                      architecture:
                        description: The CPU architecture of the guest, and so of its node.
                        type: string
                        enum:
                        - amd64
                        - arm64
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
                          machineType:
                            description: The version of QEMU's hardware, such as pc-q35-10.0 or, on arm64, virt-10.0. The
                              newest is set when the VM is created. A VM that has none is pc-q35-7.2 or virt-7.2.
                            type: string
                            minLength: 1
                            maxLength: 64
                          serialNumber:
                            description: The machine's serial number in SMBIOS; none if left out.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          uuid:
                            description: The guest's SMBIOS UUID and cloud-init's instance id. If left out, the UID that the
                              VM had when it was first made under this name.
                            type: string
                            maxLength: 253
                            x-kubernetes-validations:
                            - message: must be a UUID such as 123e4567-e89b-12d3-a456-426614174000
                              reason: FieldValueForbidden
                              rule: self.matches(r'^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$')
                          cpu:
                            description: The guest's processors. Without a count here, the CPU limit or request in spec.resources
                              is rounded up; without those there is one vCPU.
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
                              rule: '!has(self.vcpus) || self.?threadsPerCore.orValue(1) < 1 || self.vcpus % self.?threadsPerCore.orValue(1)
                                == 0'
                            - fieldPath: .maxVCPUs
                              message: must not be below vcpus
                              reason: FieldValueForbidden
                              rule: '!has(self.maxVCPUs) || self.?vcpus.orValue(1) <= self.maxVCPUs'
                            - fieldPath: .maxVCPUs
                              message: cannot be set together with dedicatedCPUPlacement
                              reason: FieldValueForbidden
                              rule: '!has(self.maxVCPUs) || !self.?dedicatedCPUPlacement.orValue(false)'
                            properties:
                              vcpus:
                                description: The number of vCPUs, on one socket. It counts each thread.
                                type: integer
                                minimum: 1
                                maximum: 255
                              maxVCPUs:
                                description: With this, vcpus or sockets can be raised while the guest runs, up to this many
                                  vCPUs. Not for arm64 or with dedicatedCPUPlacement.
                                type: integer
                                minimum: 1
                                maximum: 255
                              sockets:
                                description: The number of sockets; 1 if left out.
                                type: integer
                                minimum: 1
                                maximum: 255
                              coresPerSocket:
                                description: The cores on each socket; 1 if left out.
                                type: integer
                                minimum: 1
                                maximum: 255
                              threadsPerCore:
                                description: 'The threads of each core: 1, 2 or 4. Each thread is a vCPU. If left out, 1;
                                  but a VM with dedicatedCPUPlacement and no sockets or coresPerSocket sees the node''s own
                                  threads.'
                                type: integer
                                minimum: 1
                                maximum: 4
                              model:
                                description: 'The processor that the guest sees: host, which is the default and passes the
                                  node''s processor through, or one of QEMU''s models, such as EPYC-Milan or Icelake-Server.
                                  The node must have all features of that model.'
                                type: string
                                minLength: 1
                                maxLength: 63
                              allocationRatio:
                                description: vCPUs for each CPU that the pod requests. If left out, the GPUClass's, else the
                                  controller's --cpu-allocation-ratio.
                                type: number
                                minimum: 1
                              dedicatedCPUPlacement:
                                description: Gives each vCPU a CPU of its own, and the guest its GPUs' NUMA layout. The kubelet
                                  needs cpuManagerPolicy static.
                                type: boolean
                          firmware:
                            description: BIOS if left out, or UEFI with secureBoot. An arm64 guest has only UEFI.
                            type: string
                            enum:
                            - BIOS
                            - UEFI
                          secureBoot:
                            description: The firmware starts only signed programs, and trusts Microsoft's keys.
                            type: boolean
                          tpm:
                            description: Gives the guest a TPM 2.0; write {}. Without spec.stateVolume it is a new, empty
                              TPM at each start.
                            type: object
                          os:
                            description: Windows adds Hyper-V hints, a local clock and a tablet.
                            type: string
                            enum:
                            - Linux
                            - Windows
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
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                x-kubernetes-int-or-string: true
                                x-kubernetes-validations:
                                - message: must be a number with an optional unit, such as 2, 512Mi or 4Gi; MB and GB are
                                    not units
                                  reason: FieldValueForbidden
                                  rule: type(self) in [int] || isQuantity(self)
                                - message: must be from 16Mi to 16Ti, such as 512Mi or 4Gi; a plain number counts bytes, and
                                    m means thousandths
                                  reason: FieldValueForbidden
                                  rule: '!isQuantity(string(self)) || (!quantity(string(self)).isLessThan(quantity(''16Mi''))
                                    && !quantity(string(self)).isGreaterThan(quantity(''16Ti'')))'
                                description: Guest RAM, from 16Mi to 16Ti. If left out, the memory request or limit in spec.resources,
                                  else 1Gi. The pod requests this plus an overhead.
                              maxSize:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                x-kubernetes-int-or-string: true
                                x-kubernetes-validations:
                                - message: must be a number with an optional unit, such as 2, 512Mi or 4Gi; MB and GB are
                                    not units
                                  reason: FieldValueForbidden
                                  rule: type(self) in [int] || isQuantity(self)
                                description: 'With this, size can change while the guest runs: up to this much, and back down
                                  to the size at its start. Both must be multiples of 128Mi. Not with hugepages or dedicatedCPUPlacement.'
                              hugepages:
                                description: Takes the guest's RAM from the node's hugepages.
                                type: object
                                properties:
                                  pageSize:
                                    description: The page size must divide memory.size; 1Gi if left out.
                                    type: string
                                    enum:
                                    - 2Mi
                                    - 1Gi
                          kernel:
                            description: Boots this kernel directly, in place of a disk's boot loader.
                            type: object
                            required:
                            - image
                            - cmdline
                            properties:
                              image:
                                description: An image with the file /vmlinux, and optionally /initrd.
                                type: string
                                maxLength: 1024
                                x-kubernetes-validations:
                                - message: must be an image's name, with no spaces
                                  reason: FieldValueForbidden
                                  rule: self.matches(r'^\S+$')
                              imagePullPolicy:
                                description: When the image is pulled, as for a container.
                                type: string
                                enum:
                                - Always
                                - IfNotPresent
                                - Never
                              kernelPath:
                                description: The kernel's file in the image, in place of /vmlinux and /initrd.
                                type: string
                                maxLength: 255
                              initrdPath:
                                description: The initrd's file in the image.
                                type: string
                                maxLength: 255
                              cmdline:
                                description: The kernel's command line. With console=ttyS0 its output reaches the pod's log.
                                type: string
                                maxLength: 2047
                          disks:
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            description: Disks. Each shows the entry of spec.volumes with its name.
                            maxItems: 16
                            items:
                              type: object
                              required:
                              - name
                              x-kubernetes-validations:
                              - fieldPath: .bus
                                message: a cdrom must be on sata or scsi
                                reason: FieldValueForbidden
                                rule: self.?type.orValue('') != 'cdrom' || self.?bus.orValue('') != 'virtio'
                              - fieldPath: .readOnly
                                message: on sata, only a cdrom can be read-only
                                reason: FieldValueForbidden
                                rule: self.?type.orValue('') == 'cdrom' || self.?bus.orValue('') != 'sata' || !self.?readOnly.orValue(false)
                              properties:
                                name:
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
                                  enum:
                                  - disk
                                  - cdrom
                                bus:
                                  description: virtio if left out. sata takes at most six.
                                  type: string
                                  enum:
                                  - virtio
                                  - sata
                                  - scsi
                                physicalBlockSize:
                                  description: The physical sector that the guest sees. If left out it is 4096, or 512 with
                                    the first machine type.
                                  type: integer
                                  enum:
                                  - 512
                                  - 4096
                                bootOrder:
                                  description: The lowest is tried first. If no disk has one, they are tried as listed.
                                  type: integer
                                  minimum: 1
                                  maximum: 1000
                                serial:
                                  description: Names it under /dev/disk/by-id in the guest. If left out, the first 20 characters
                                    of its name.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be 1 to 20 letters, digits, hyphens, underscores, dots or plus signs
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[-A-Za-z0-9_.+]{1,20}$')
                          fileSystems:
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            description: Volumes that the guest mounts over virtiofs.
                            maxItems: 8
                            items:
                              type: object
                              required:
                              - name
                              properties:
                                name:
                                  description: The volume's name, and the tag by which it is mounted.
                                  type: string
                                  maxLength: 36
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits and inner hyphens
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                          interfaces:
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            description: Network cards. Each joins the entry of spec.networks with its name.
                            maxItems: 8
                            items:
                              type: object
                              required:
                              - name
                              x-kubernetes-validations:
                              - message: may have only one of bridge, masquerade, user, sriov, vdpa and vhostUser
                                reason: FieldValueForbidden
                                rule: '[has(self.bridge), has(self.masquerade), has(self.user), has(self.sriov), has(self.vdpa),
                                  has(self.vhostUser)].filter(given, given).size() <= 1'
                              properties:
                                name:
                                  description: Unique in this list.
                                  type: string
                                  maxLength: 63
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits and inner hyphens
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                                mac:
                                  description: A unicast MAC address. If left out, one is chosen and kept.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a unicast MAC address, whose first byte is even, such as 52:54:00:12:34:56
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[0-9a-fA-F][02468aceACE]((:[0-9a-fA-F]{2}){5}|(-[0-9a-fA-F]{2}){5})$')
                                model:
                                  description: virtio if left out. Windows has a driver for e1000e built in.
                                  type: string
                                  enum:
                                  - virtio
                                  - e1000e
                                  - e1000
                                bridge:
                                  description: The default. The guest gets the pod's IP addresses by DHCP.
                                  type: object
                                masquerade:
                                  description: The guest gets a private IPv4 address by DHCP, and every port of the pod's
                                    is forwarded to it. It gets the pod's IPv6 address as it is.
                                  type: object
                                  properties:
                                    cidr:
                                      description: The private network, /8 to /30; 10.0.2.0/30 if left out.
                                      type: string
                                      maxLength: 253
                                      x-kubernetes-validations:
                                      - message: must be an IPv4 network from /8 to /30, such as 10.0.2.0/30
                                        reason: FieldValueForbidden
                                        rule: self.matches(r'^([0-9]{1,3}\.){3}[0-9]{1,3}/([89]|[12][0-9]|30)$')
                                user:
                                  description: QEMU translates the guest's traffic. It is slower, and needs no capability.
                                  type: object
                                  properties:
                                    ports:
                                      description: The pod's ports that lead to the guest; 22 if there are none. Those of
                                        probes are added.
                                      type: array
                                      maxItems: 64
                                      items:
                                        type: object
                                        required:
                                        - port
                                        properties:
                                          port:
                                            description: The guest's port.
                                            type: integer
                                            minimum: 1
                                            maximum: 65535
                                          protocol:
                                            description: TCP if left out.
                                            type: string
                                            enum:
                                            - TCP
                                            - UDP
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
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            description: GPUs to pass through, at most 32 in all.
                            maxItems: 32
                            items:
                              type: object
                              required:
                              - name
                              x-kubernetes-validations:
                              - message: must have exactly one of claimName, className and resourceName
                                reason: FieldValueForbidden
                                rule: '[has(self.claimName), has(self.className), has(self.resourceName)] .exists_one(given,
                                  given)'
                              - fieldPath: .count
                                message: goes only with className
                                reason: FieldValueForbidden
                                rule: '!has(self.count) || has(self.className)'
                              - fieldPath: .resourcePCIAddressEnvVarName
                                message: goes only with resourceName
                                reason: FieldValueForbidden
                                rule: '!has(self.resourcePCIAddressEnvVarName) || has(self.resourceName)'
                              properties:
                                name:
                                  description: Unique in this list.
                                  type: string
                                  maxLength: 63
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits and inner hyphens
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                                claimName:
                                  description: All the GPUs of this GPUClaim, in the VM's namespace.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                className:
                                  description: GPUs of this GPUClass, taken only while the VM runs.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                count:
                                  description: How many GPUs of className; 1 if left out.
                                  type: integer
                                  minimum: 1
                                  maximum: 32
                                onMigration:
                                  description: Replug takes the cards out of the guest while it migrates or is suspended,
                                    and gives it others afterwards. With Block, the default, the guest moves only if the device
                                    supports VFIO migration.
                                  type: string
                                  enum:
                                  - Block
                                  - Replug
                                resourceName:
                                  description: One unit of this device plugin resource.
                                  type: string
                                  maxLength: 317
                                  x-kubernetes-validations:
                                  - message: must be a device plugin's resource, such as nvidia.com/GH100_H100_PCIE
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                                  - message: is a slot, not a device; use className
                                    reason: FieldValueForbidden
                                    rule: '!self.startsWith("gpuclass.davit.dev/") && self != "davit.dev/managed-gpus"'
                                resourcePCIAddressEnvVarName:
                                  description: The variable in which the device plugin lists addresses. A GPU needs it unless
                                    its resource is NVIDIA's or a GPUClass's.
                                  type: string
                                  maxLength: 400
                                  x-kubernetes-validations:
                                  - message: must be a variable's name, of letters, digits, hyphens, dots and underscores
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[-._a-zA-Z0-9]+$')
                          hostDevices:
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                            - name
                            description: Other PCI, mediated or USB devices to pass through.
                            maxItems: 16
                            items:
                              type: object
                              required:
                              - name
                              - resourceName
                              properties:
                                name:
                                  description: Unique in this list.
                                  type: string
                                  maxLength: 63
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits and inner hyphens
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                                resourceName:
                                  description: One unit of this device plugin resource.
                                  type: string
                                  maxLength: 317
                                  x-kubernetes-validations:
                                  - message: must be a device plugin's resource, such as nvidia.com/GH100_H100_PCIE
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$')
                                  - message: is a slot, not a device; use className
                                    reason: FieldValueForbidden
                                    rule: '!self.startsWith("gpuclass.davit.dev/") && self != "davit.dev/managed-gpus"'
                                resourcePCIAddressEnvVarName:
                                  description: The variable in which the device plugin lists addresses. A GPU needs it unless
                                    its resource is NVIDIA's or a GPUClass's.
                                  type: string
                                  maxLength: 400
                                  x-kubernetes-validations:
                                  - message: must be a variable's name, of letters, digits, hyphens, dots and underscores
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[-._a-zA-Z0-9]+$')
                      volumes:
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys:
                        - name
                        description: What the disks and file systems contain. Only a persistentVolumeClaim or a dataVolume
                          outlasts a run.
                        maxItems: 24
                        x-kubernetes-validations:
                        - message: a guest reads only one cloudInit volume
                          reason: FieldValueForbidden
                          rule: self.filter(v, has(v.cloudInit)).size() <= 1
                        items:
                          type: object
                          required:
                          - name
                          x-kubernetes-validations:
                          - message: must have exactly one of containerDisk, containerRootfs, cloudInit, persistentVolumeClaim,
                              dataVolume, emptyDisk, configMap, secret and sysprep
                            reason: FieldValueForbidden
                            rule: '[has(self.containerDisk), has(self.containerRootfs), has(self.cloudInit), has(self.persistentVolumeClaim),
                              has(self.dataVolume), has(self.emptyDisk), has(self.configMap), has(self.secret), has(self.sysprep)].exists_one(given,
                              given)'
                          properties:
                            name:
                              description: Unique in this list.
                              type: string
                              maxLength: 63
                              x-kubernetes-validations:
                              - message: must be a name of lower-case letters, digits and inner hyphens
                                reason: FieldValueForbidden
                                rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                            containerDisk:
                              description: A raw or qcow2 disk from a container image.
                              type: object
                              required:
                              - image
                              properties:
                                image:
                                  description: An image with the file /disk, or one file in the folder /disk.
                                  type: string
                                  maxLength: 1024
                                  x-kubernetes-validations:
                                  - message: must be an image's name, with no spaces
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^\S+$')
                                imagePullPolicy:
                                  description: When the image is pulled, as for a container.
                                  type: string
                                  enum:
                                  - Always
                                  - IfNotPresent
                                  - Never
                                path:
                                  description: The disk's file, if it is elsewhere in the image.
                                  type: string
                                  maxLength: 255
                                size:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  x-kubernetes-int-or-string: true
                                  x-kubernetes-validations:
                                  - message: must be a number with an optional unit, such as 2, 512Mi or 4Gi; MB and GB are
                                      not units
                                    reason: FieldValueForbidden
                                    rule: type(self) in [int] || isQuantity(self)
                                  description: The size of the disk that the guest sees, at least that of the image's disk
                                    and at most 16Ti. If left out, the image's.
                            containerRootfs:
                              description: An ext4 disk made from a container image, for use with a kernel.
                              type: object
                              required:
                              - image
                              - size
                              properties:
                                image:
                                  description: An image with the folder /rootfs.
                                  type: string
                                  maxLength: 1024
                                  x-kubernetes-validations:
                                  - message: must be an image's name, with no spaces
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^\S+$')
                                imagePullPolicy:
                                  description: When the image is pulled, as for a container.
                                  type: string
                                  enum:
                                  - Always
                                  - IfNotPresent
                                  - Never
                                size:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  x-kubernetes-int-or-string: true
                                  x-kubernetes-validations:
                                  - message: must be a number with an optional unit, such as 2, 512Mi or 4Gi; MB and GB are
                                      not units
                                    reason: FieldValueForbidden
                                    rule: type(self) in [int] || isQuantity(self)
                                  description: The disk's size, from 1Mi to 16Ti.
                            emptyDisk:
                              description: A blank disk that lasts for one run.
                              type: object
                              required:
                              - capacity
                              properties:
                                capacity:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  maxLength: 64
                                  x-kubernetes-int-or-string: true
                                  x-kubernetes-validations:
                                  - message: must be a number with an optional unit, such as 2, 512Mi or 4Gi; MB and GB are
                                      not units
                                    reason: FieldValueForbidden
                                    rule: type(self) in [int] || isQuantity(self)
                                  description: The disk's size, from 1Mi to 16Ti.
                            persistentVolumeClaim:
                              description: A Block volume, or the raw file disk.img in a Filesystem volume.
                              type: object
                              required:
                              - claimName
                              properties:
                                claimName:
                                  description: The claim, in the VM's namespace.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                ephemeral:
                                  description: The claim is only read. The guest writes to an overlay, which lasts for one
                                    run.
                                  type: boolean
                                hotpluggable:
                                  description: The volume and its disk may be added and removed while the guest runs. It must
                                    be a virtio disk, and a VM may have 8 of them.
                                  type: boolean
                                create:
                                  description: Davit makes the claim if it is missing, and never deletes it. Without populate,
                                    the disk is blank.
                                  type: object
                                  required:
                                  - size
                                  properties:
                                    size:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      maxLength: 64
                                      x-kubernetes-int-or-string: true
                                      x-kubernetes-validations:
                                      - message: must be a number with an optional unit, such as 2, 512Mi or 4Gi; MB and GB
                                          are not units
                                        reason: FieldValueForbidden
                                        rule: type(self) in [int] || isQuantity(self)
                                      description: From 1Mi to 16Ti. Raising it grows the claim.
                                    storageClassName:
                                      description: The cluster's default class if left out; "" for none.
                                      type: string
                                      maxLength: 253
                                    volumeMode:
                                      description: Filesystem if left out.
                                      type: string
                                      enum:
                                      - Filesystem
                                      - Block
                                    accessModes:
                                      description: ReadWriteOnce if left out.
                                      type: array
                                      maxItems: 3
                                      items:
                                        type: string
                                        enum:
                                        - ReadWriteOnce
                                        - ReadOnlyMany
                                        - ReadWriteMany
                                        - ReadWriteOncePod
                                populate:
                                  description: Fills the volume if it is empty. It never writes over data.
                                  type: object
                                  x-kubernetes-validations:
                                  - message: must have exactly one of image, url, blank, claimName and snapshot
                                    reason: FieldValueForbidden
                                    rule: '[has(self.image), has(self.url), has(self.blank), has(self.claimName), has(self.snapshot)].exists_one(given,
                                      given)'
                                  - fieldPath: .sha256
                                    message: goes only with url
                                    reason: FieldValueForbidden
                                    rule: '!has(self.sha256) || has(self.url)'
                                  properties:
                                    image:
                                      description: An image as for containerDisk.
                                      type: string
                                      maxLength: 1024
                                      x-kubernetes-validations:
                                      - message: must be an image's name, with no spaces
                                        reason: FieldValueForbidden
                                        rule: self.matches(r'^\S+$')
                                    imagePullPolicy:
                                      description: When the image is pulled, as for a container.
                                      type: string
                                      enum:
                                      - Always
                                      - IfNotPresent
                                      - Never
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
                                      description: A Secret whose keys and values are request headers for url.
                                      type: string
                                      maxLength: 253
                                      x-kubernetes-validations:
                                      - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                        reason: FieldValueForbidden
                                        rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                    caSecretName:
                                      description: A Secret whose key ca.crt holds a CA to trust for url.
                                      type: string
                                      maxLength: 253
                                      x-kubernetes-validations:
                                      - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                        reason: FieldValueForbidden
                                        rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                    assumeEmpty:
                                      description: Also fills a Block volume that reads as noise, as a new encrypted one does.
                                      type: boolean
                                    blank:
                                      description: An empty disk.
                                      type: object
                                    claimName:
                                      description: A claim to copy, which no VM may write to meanwhile.
                                      type: string
                                      maxLength: 253
                                      x-kubernetes-validations:
                                      - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                        reason: FieldValueForbidden
                                        rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                    snapshot:
                                      description: A volume of a VirtualMachineSnapshot to copy.
                                      type: object
                                      required:
                                      - name
                                      properties:
                                        name:
                                          description: The snapshot, in the VM's namespace.
                                          type: string
                                          maxLength: 253
                                          x-kubernetes-validations:
                                          - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                            reason: FieldValueForbidden
                                            rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                        volume:
                                          description: Its volume; the one of the same name if left out.
                                          type: string
                                          maxLength: 253
                            dataVolume:
                              description: A volume of the Containerized Data Importer, once it is populated.
                              type: object
                              required:
                              - volumeName
                              properties:
                                volumeName:
                                  description: The DataVolume, in the VM's namespace.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                hotpluggable:
                                  description: The volume and its disk may be added and removed while the guest runs. It must
                                    be a virtio disk, and a VM may have 8 of them.
                                  type: boolean
                            configMap:
                              description: As a disk, an ISO with a file for each key.
                              type: object
                              required:
                              - name
                              properties:
                                name:
                                  description: The ConfigMap, in the VM's namespace.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                volumeLabel:
                                  description: The ISO's label; cfgdata if left out.
                                  type: string
                                  maxLength: 32
                            secret:
                              description: As a disk, an ISO with a file for each key.
                              type: object
                              required:
                              - secretName
                              properties:
                                secretName:
                                  description: The Secret, in the VM's namespace.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                volumeLabel:
                                  description: The ISO's label; cfgdata if left out.
                                  type: string
                                  maxLength: 32
                            sysprep:
                              description: A CD with an answer file for Windows Setup, which has the key autounattend.xml
                                or unattend.xml. Give exactly one of the two names.
                              type: object
                              properties:
                                configMapName:
                                  description: The ConfigMap, in the VM's namespace.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                secretName:
                                  description: The Secret, in the VM's namespace.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                            cloudInit:
                              description: A read-only disk for cloud-init. Whoever can read the VM or its pod can read what
                                is not in a Secret.
                              type: object
                              x-kubernetes-validations:
                              - message: may have only one of userData, userDataBase64 and userDataSecretName
                                reason: FieldValueForbidden
                                rule: '[has(self.userData), has(self.userDataBase64), has(self.userDataSecretName)].filter(given,
                                  given).size() <= 1'
                              - message: may have only one of networkData, networkDataBase64 and networkDataSecretName
                                reason: FieldValueForbidden
                                rule: '[has(self.networkData), has(self.networkDataBase64), has(self.networkDataSecretName)].filter(given,
                                  given).size() <= 1'
                              properties:
                                dataSource:
                                  description: The disk's layout; NoCloud if left out.
                                  type: string
                                  enum:
                                  - NoCloud
                                  - ConfigDrive
                                userData:
                                  description: The file user-data.
                                  type: string
                                  maxLength: 131072
                                userDataBase64:
                                  description: The same in base64, which may be of compressed data.
                                  type: string
                                  maxLength: 131072
                                userDataSecretName:
                                  description: A Secret that has the same under the key value, or KubeVirt's key.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                networkDataBase64:
                                  description: The file network-config, in base64.
                                  type: string
                                  maxLength: 32768
                                networkDataSecretName:
                                  description: A Secret that has the same under the key value, or KubeVirt's key.
                                  type: string
                                  maxLength: 253
                                  x-kubernetes-validations:
                                  - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                    reason: FieldValueForbidden
                                    rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                networkData:
                                  description: The file network-config.
                                  type: string
                                  maxLength: 32768
                      sshKeys:
                        description: Public keys for users of the guest. They follow their Secret while the guest runs qemu-guest-agent.
                          cloud-init also gets the first user's keys, for the first boot.
                        type: array
                        maxItems: 8
                        items:
                          type: object
                          required:
                          - secretName
                          - user
                          properties:
                            secretName:
                              description: A Secret whose every entry holds public keys, one on each line.
                              type: string
                              maxLength: 253
                              x-kubernetes-validations:
                              - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                reason: FieldValueForbidden
                                rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                            user:
                              description: The user in the guest who logs in with them.
                              type: string
                              minLength: 1
                              maxLength: 64
                      stateVolume:
                        description: Keeps the UEFI variables, the TPM's state and a suspended guest's memory.
                        type: object
                        required:
                        - claimName
                        properties:
                          claimName:
                            description: A Filesystem PersistentVolumeClaim that only this VM uses.
                            type: string
                            maxLength: 253
                            x-kubernetes-validations:
                            - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                              reason: FieldValueForbidden
                              rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          create:
                            description: Davit makes the claim if it is missing, and never deletes it.
                            type: object
                            required:
                            - size
                            properties:
                              size:
                                anyOf:
                                - type: integer
                                - type: string
                                maxLength: 64
                                x-kubernetes-int-or-string: true
                                x-kubernetes-validations:
                                - message: must be a number with an optional unit, such as 2, 512Mi or 4Gi; MB and GB are
                                    not units
                                  reason: FieldValueForbidden
                                  rule: type(self) in [int] || isQuantity(self)
                                description: From 1Mi to 16Ti. Raising it grows the claim.
                              storageClassName:
                                description: The cluster's default class if left out; "" for none.
                                type: string
                                maxLength: 253
                              volumeMode:
                                description: Filesystem if left out.
                                type: string
                                enum:
                                - Filesystem
                                - Block
                              accessModes:
                                description: ReadWriteOnce if left out.
                                type: array
                                maxItems: 3
                                items:
                                  type: string
                                  enum:
                                  - ReadWriteOnce
                                  - ReadOnlyMany
                                  - ReadWriteMany
                                  - ReadWriteOncePod
                          populate:
                            description: Copies another state volume's files. It never writes over a file.
                            type: object
                            x-kubernetes-validations:
                            - message: must have exactly one of claimName and snapshot
                              reason: FieldValueForbidden
                              rule: has(self.claimName) != has(self.snapshot)
                            properties:
                              claimName:
                                description: A claim to copy, which no VM may write to meanwhile.
                                type: string
                                maxLength: 253
                                x-kubernetes-validations:
                                - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                  reason: FieldValueForbidden
                                  rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              snapshot:
                                description: A volume of a VirtualMachineSnapshot to copy.
                                type: object
                                required:
                                - name
                                properties:
                                  name:
                                    description: The snapshot, in the VM's namespace.
                                    type: string
                                    maxLength: 253
                                    x-kubernetes-validations:
                                    - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                      reason: FieldValueForbidden
                                      rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                  volume:
                                    description: Its volume; the one of the same name if left out.
                                    type: string
                                    maxLength: 253
                      networks:
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys:
                        - name
                        description: What the interfaces join.
                        maxItems: 8
                        x-kubernetes-validations:
                        - message: a pod has only one network
                          reason: FieldValueForbidden
                          rule: self.filter(n, has(n.pod)).size() <= 1
                        items:
                          type: object
                          required:
                          - name
                          x-kubernetes-validations:
                          - message: must have exactly one of pod and multus
                            reason: FieldValueForbidden
                            rule: has(self.pod) != has(self.multus)
                          properties:
                            name:
                              description: Unique in this list.
                              type: string
                              maxLength: 63
                              x-kubernetes-validations:
                              - message: must be a name of lower-case letters, digits and inner hyphens
                                reason: FieldValueForbidden
                                rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                            pod:
                              description: The pod's own network.
                              type: object
                            multus:
                              description: A further network, which Multus attaches.
                              type: object
                              required:
                              - networkName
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
                        description: Requests and limits for QEMU's container. Devices and the memory overhead are added to
                          them.
                        type: object
                        properties:
                          requests:
                            description: What the pod reserves on its node.
                            type: object
                            maxProperties: 64
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              maxLength: 64
                              x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number with an optional unit, such as 2, 512Mi or 4Gi; MB and GB are not
                                units
                              reason: FieldValueForbidden
                              rule: '[''cpu'', ''memory'', ''ephemeral-storage''].all(name, !(name in self) || isQuantity(string(self[name])))'
                            - message: names that start with gpuclass.davit.dev/ are reserved
                              reason: FieldValueForbidden
                              rule: self.all(name, !name.startsWith("gpuclass.davit.dev/"))
                            - message: davit.dev/managed-gpus is reserved
                              reason: FieldValueForbidden
                              rule: '!("davit.dev/managed-gpus" in self)'
                          limits:
                            description: What the pod may use at most.
                            type: object
                            maxProperties: 64
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              maxLength: 64
                              x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a number with an optional unit, such as 2, 512Mi or 4Gi; MB and GB are not
                                units
                              reason: FieldValueForbidden
                              rule: '[''cpu'', ''memory'', ''ephemeral-storage''].all(name, !(name in self) || isQuantity(string(self[name])))'
                            - message: names that start with gpuclass.davit.dev/ are reserved
                              reason: FieldValueForbidden
                              rule: self.all(name, !name.startsWith("gpuclass.davit.dev/"))
                            - message: davit.dev/managed-gpus is reserved
                              reason: FieldValueForbidden
                              rule: '!("davit.dev/managed-gpus" in self)'
                      livenessProbe:
                        description: A network probe of the guest. When it fails, the guest is shut down.
                        type: object
                        x-kubernetes-validations:
                        - message: must have exactly one of httpGet, tcpSocket and grpc
                          reason: FieldValueForbidden
                          rule: '[has(self.httpGet), has(self.tcpSocket), has(self.grpc)] .exists_one(given, given)'
                        properties:
                          httpGet:
                            description: Passes on a status from 200 to 399.
                            type: object
                            required:
                            - port
                            properties:
                              port:
                                description: The guest's port.
                                type: integer
                                minimum: 1
                                maximum: 65535
                              path:
                                type: string
                                description: The path to request.
                              scheme:
                                type: string
                                enum:
                                - HTTP
                                - HTTPS
                                description: HTTP if left out.
                              httpHeaders:
                                description: Headers to send.
                                type: array
                                items:
                                  type: object
                                  required:
                                  - name
                                  - value
                                  properties:
                                    name:
                                      type: string
                                      description: The header's name.
                                    value:
                                      type: string
                                      description: The header's value.
                          tcpSocket:
                            description: Passes if the port accepts a connection.
                            type: object
                            required:
                            - port
                            properties:
                              port:
                                description: The guest's port.
                                type: integer
                                minimum: 1
                                maximum: 65535
                          grpc:
                            description: Passes if the gRPC health service says SERVING.
                            type: object
                            required:
                            - port
                            properties:
                              port:
                                description: The guest's port.
                                type: integer
                                minimum: 1
                                maximum: 65535
                              service:
                                type: string
                                description: The service to ask about.
                          initialDelaySeconds:
                            description: As in a pod's probe.
                            type: integer
                            format: int32
                            minimum: 0
                          periodSeconds:
                            description: As in a pod's probe.
                            type: integer
                            format: int32
                            minimum: 0
                          timeoutSeconds:
                            description: As in a pod's probe.
                            type: integer
                            format: int32
                            minimum: 0
                          successThreshold:
                            description: As in a pod's probe.
                            type: integer
                            format: int32
                            minimum: 0
                          failureThreshold:
                            description: As in a pod's probe.
                            type: integer
                            format: int32
                            minimum: 0
                      readinessProbe:
                        description: A network probe of the guest, which decides whether the VM is Ready.
                        type: object
                        x-kubernetes-validations:
                        - message: must have exactly one of httpGet, tcpSocket and grpc
                          reason: FieldValueForbidden
                          rule: '[has(self.httpGet), has(self.tcpSocket), has(self.grpc)] .exists_one(given, given)'
                        properties:
                          httpGet:
                            description: Passes on a status from 200 to 399.
                            type: object
                            required:
                            - port
                            properties:
                              port:
                                description: The guest's port.
                                type: integer
                                minimum: 1
                                maximum: 65535
                              path:
                                type: string
                                description: The path to request.
                              scheme:
                                type: string
                                enum:
                                - HTTP
                                - HTTPS
                                description: HTTP if left out.
                              httpHeaders:
                                description: Headers to send.
                                type: array
                                items:
                                  type: object
                                  required:
                                  - name
                                  - value
                                  properties:
                                    name:
                                      type: string
                                      description: The header's name.
                                    value:
                                      type: string
                                      description: The header's value.
                          tcpSocket:
                            description: Passes if the port accepts a connection.
                            type: object
                            required:
                            - port
                            properties:
                              port:
                                description: The guest's port.
                                type: integer
                                minimum: 1
                                maximum: 65535
                          grpc:
                            description: Passes if the gRPC health service says SERVING.
                            type: object
                            required:
                            - port
                            properties:
                              port:
                                description: The guest's port.
                                type: integer
                                minimum: 1
                                maximum: 65535
                              service:
                                type: string
                                description: The service to ask about.
                          initialDelaySeconds:
                            description: As in a pod's probe.
                            type: integer
                            format: int32
                            minimum: 0
                          periodSeconds:
                            description: As in a pod's probe.
                            type: integer
                            format: int32
                            minimum: 0
                          timeoutSeconds:
                            description: As in a pod's probe.
                            type: integer
                            format: int32
                            minimum: 0
                          successThreshold:
                            description: As in a pod's probe.
                            type: integer
                            format: int32
                            minimum: 0
                          failureThreshold:
                            description: As in a pod's probe.
                            type: integer
                            format: int32
                            minimum: 0
                      hostname:
                        description: The host name of the guest and of its pod; the VM's name if left out.
                        type: string
                        maxLength: 63
                        x-kubernetes-validations:
                        - message: must be a name of lower-case letters, digits and inner hyphens
                          reason: FieldValueForbidden
                          rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                      subdomain:
                        description: A headless Service that selects the VM, as in a pod. Other guests of that subdomain then
                          reach this one by its host name alone.
                        type: string
                        maxLength: 63
                        x-kubernetes-validations:
                        - message: must be a name of lower-case letters, digits and inner hyphens
                          reason: FieldValueForbidden
                          rule: self.matches(r'^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                      dnsPolicy:
                        description: As in a pod. The guest gets the pod's name servers and domains by DHCP.
                        type: string
                        enum:
                        - ClusterFirst
                        - Default
                        - None
                      dnsConfig:
                        description: As in a pod, but without options, which DHCP cannot carry.
                        type: object
                        properties:
                          nameservers:
                            description: Addresses of name servers, after those of dnsPolicy.
                            type: array
                            maxItems: 3
                            items:
                              type: string
                              maxLength: 45
                          searches:
                            description: Search domains, after those of dnsPolicy.
                            type: array
                            maxItems: 32
                            items:
                              type: string
                              maxLength: 254
                      imagePullSecrets:
                        description: Secrets for pulling the images of disks and kernels, as in a pod.
                        type: array
                        maxItems: 16
                        items:
                          type: object
                          required:
                          - name
                          properties:
                            name:
                              description: The Secret, in the VM's namespace.
                              type: string
                              maxLength: 253
                              x-kubernetes-validations:
                              - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                                reason: FieldValueForbidden
                                rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      priorityClassName:
                        description: The pod's priority class.
                        type: string
                        maxLength: 253
                        x-kubernetes-validations:
                        - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                          reason: FieldValueForbidden
                          rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        - message: names that start with system- or davit- are reserved
                          reason: FieldValueForbidden
                          rule: '!self.startsWith("system-") && !self.startsWith("davit-")'
                      schedulerName:
                        description: The scheduler that places the pod.
                        type: string
                        maxLength: 253
                        x-kubernetes-validations:
                        - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                          reason: FieldValueForbidden
                          rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      antiAffinity:
                        description: Keeps the VM away from others of its group in its namespace. It is added to spec.affinity.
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
                            enum:
                            - Preferred
                            - Required
                            - None
                            default: Preferred
                          topologyKey:
                            description: The node label whose values tell places apart.
                            type: string
                            minLength: 1
                            maxLength: 317
                            default: kubernetes.io/hostname
                      nodeSelector:
                        description: Labels that the node must have.
                        type: object
                        additionalProperties:
                          type: string
                      tolerations:
                        description: Taints that the pod tolerates, beside those of its classes and claims.
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                              description: The taint's key; empty for all.
                            operator:
                              type: string
                              enum:
                              - Equal
                              - Exists
                              description: Equal if left out.
                            value:
                              type: string
                              description: The taint's value.
                            effect:
                              type: string
                              description: The taint's effect; empty for all.
                            tolerationSeconds:
                              type: integer
                              description: A time limit for NoExecute.
                      affinity:
                        description: As in a pod. The architecture, and the node of any claim, are added to every required
                          node term.
                        type: object
                        properties:
                          nodeAffinity:
                            description: Rules about the node's labels.
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                description: Rules that must hold.
                                type: object
                                required:
                                - nodeSelectorTerms
                                properties:
                                  nodeSelectorTerms:
                                    description: The node must match one of these.
                                    type: array
                                    minItems: 1
                                    items:
                                      description: All of its requirements must hold.
                                      type: object
                                      properties:
                                        matchExpressions:
                                          description: Requirements on labels.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                                        matchFields:
                                          description: Requirements on metadata.name.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                              preferredDuringSchedulingIgnoredDuringExecution:
                                description: Rules that the scheduler tries to meet.
                                type: array
                                items:
                                  type: object
                                  required:
                                  - weight
                                  - preference
                                  properties:
                                    weight:
                                      description: How much the rule counts.
                                      type: integer
                                      minimum: 1
                                      maximum: 100
                                    preference:
                                      description: All of its requirements must hold.
                                      type: object
                                      properties:
                                        matchExpressions:
                                          description: Requirements on labels.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                                        matchFields:
                                          description: Requirements on metadata.name.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                          podAffinity:
                            description: Pods to run near.
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                description: Rules that must hold.
                                type: array
                                items:
                                  description: A set of pods, and what counts as near them.
                                  type: object
                                  required:
                                  - topologyKey
                                  properties:
                                    topologyKey:
                                      description: The node label whose values tell places apart.
                                      type: string
                                    labelSelector:
                                      description: Selects the pods.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must be there.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements on labels.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                                    namespaceSelector:
                                      description: Selects the pods' namespaces.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must be there.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements on labels.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                                    namespaces:
                                      description: The pods' namespaces; the VM's own if left out.
                                      type: array
                                      items:
                                        type: string
                                    matchLabelKeys:
                                      description: Labels whose values the pods must share with this one.
                                      type: array
                                      items:
                                        type: string
                                    mismatchLabelKeys:
                                      description: Labels whose values they must not share.
                                      type: array
                                      items:
                                        type: string
                              preferredDuringSchedulingIgnoredDuringExecution:
                                description: Rules that the scheduler tries to meet.
                                type: array
                                items:
                                  type: object
                                  required:
                                  - weight
                                  - podAffinityTerm
                                  properties:
                                    weight:
                                      description: How much the rule counts.
                                      type: integer
                                      minimum: 1
                                      maximum: 100
                                    podAffinityTerm:
                                      description: A set of pods, and what counts as near them.
                                      type: object
                                      required:
                                      - topologyKey
                                      properties:
                                        topologyKey:
                                          description: The node label whose values tell places apart.
                                          type: string
                                        labelSelector:
                                          description: Selects the pods.
                                          type: object
                                          properties:
                                            matchLabels:
                                              description: Labels that must be there.
                                              type: object
                                              additionalProperties:
                                                type: string
                                            matchExpressions:
                                              description: Requirements on labels.
                                              type: array
                                              items:
                                                type: object
                                                required:
                                                - key
                                                - operator
                                                properties:
                                                  key:
                                                    type: string
                                                    description: What is compared.
                                                  operator:
                                                    description: How it is compared.
                                                    type: string
                                                    enum:
                                                    - In
                                                    - NotIn
                                                    - Exists
                                                    - DoesNotExist
                                                    - Gt
                                                    - Lt
                                                  values:
                                                    description: What it is compared with.
                                                    type: array
                                                    items:
                                                      type: string
                                        namespaceSelector:
                                          description: Selects the pods' namespaces.
                                          type: object
                                          properties:
                                            matchLabels:
                                              description: Labels that must be there.
                                              type: object
                                              additionalProperties:
                                                type: string
                                            matchExpressions:
                                              description: Requirements on labels.
                                              type: array
                                              items:
                                                type: object
                                                required:
                                                - key
                                                - operator
                                                properties:
                                                  key:
                                                    type: string
                                                    description: What is compared.
                                                  operator:
                                                    description: How it is compared.
                                                    type: string
                                                    enum:
                                                    - In
                                                    - NotIn
                                                    - Exists
                                                    - DoesNotExist
                                                    - Gt
                                                    - Lt
                                                  values:
                                                    description: What it is compared with.
                                                    type: array
                                                    items:
                                                      type: string
                                        namespaces:
                                          description: The pods' namespaces; the VM's own if left out.
                                          type: array
                                          items:
                                            type: string
                                        matchLabelKeys:
                                          description: Labels whose values the pods must share with this one.
                                          type: array
                                          items:
                                            type: string
                                        mismatchLabelKeys:
                                          description: Labels whose values they must not share.
                                          type: array
                                          items:
                                            type: string
                          podAntiAffinity:
                            description: Pods to keep away from.
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                description: Rules that must hold.
                                type: array
                                items:
                                  description: A set of pods, and what counts as near them.
                                  type: object
                                  required:
                                  - topologyKey
                                  properties:
                                    topologyKey:
                                      description: The node label whose values tell places apart.
                                      type: string
                                    labelSelector:
                                      description: Selects the pods.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must be there.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements on labels.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                                    namespaceSelector:
                                      description: Selects the pods' namespaces.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must be there.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements on labels.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                                    namespaces:
                                      description: The pods' namespaces; the VM's own if left out.
                                      type: array
                                      items:
                                        type: string
                                    matchLabelKeys:
                                      description: Labels whose values the pods must share with this one.
                                      type: array
                                      items:
                                        type: string
                                    mismatchLabelKeys:
                                      description: Labels whose values they must not share.
                                      type: array
                                      items:
                                        type: string
                              preferredDuringSchedulingIgnoredDuringExecution:
                                description: Rules that the scheduler tries to meet.
                                type: array
                                items:
                                  type: object
                                  required:
                                  - weight
                                  - podAffinityTerm
                                  properties:
                                    weight:
                                      description: How much the rule counts.
                                      type: integer
                                      minimum: 1
                                      maximum: 100
                                    podAffinityTerm:
                                      description: A set of pods, and what counts as near them.
                                      type: object
                                      required:
                                      - topologyKey
                                      properties:
                                        topologyKey:
                                          description: The node label whose values tell places apart.
                                          type: string
                                        labelSelector:
                                          description: Selects the pods.
                                          type: object
                                          properties:
                                            matchLabels:
                                              description: Labels that must be there.
                                              type: object
                                              additionalProperties:
                                                type: string
                                            matchExpressions:
                                              description: Requirements on labels.
                                              type: array
                                              items:
                                                type: object
                                                required:
                                                - key
                                                - operator
                                                properties:
                                                  key:
                                                    type: string
                                                    description: What is compared.
                                                  operator:
                                                    description: How it is compared.
                                                    type: string
                                                    enum:
                                                    - In
                                                    - NotIn
                                                    - Exists
                                                    - DoesNotExist
                                                    - Gt
                                                    - Lt
                                                  values:
                                                    description: What it is compared with.
                                                    type: array
                                                    items:
                                                      type: string
                                        namespaceSelector:
                                          description: Selects the pods' namespaces.
                                          type: object
                                          properties:
                                            matchLabels:
                                              description: Labels that must be there.
                                              type: object
                                              additionalProperties:
                                                type: string
                                            matchExpressions:
                                              description: Requirements on labels.
                                              type: array
                                              items:
                                                type: object
                                                required:
                                                - key
                                                - operator
                                                properties:
                                                  key:
                                                    type: string
                                                    description: What is compared.
                                                  operator:
                                                    description: How it is compared.
                                                    type: string
                                                    enum:
                                                    - In
                                                    - NotIn
                                                    - Exists
                                                    - DoesNotExist
                                                    - Gt
                                                    - Lt
                                                  values:
                                                    description: What it is compared with.
                                                    type: array
                                                    items:
                                                      type: string
                                        namespaces:
                                          description: The pods' namespaces; the VM's own if left out.
                                          type: array
                                          items:
                                            type: string
                                        matchLabelKeys:
                                          description: Labels whose values the pods must share with this one.
                                          type: array
                                          items:
                                            type: string
                                        mismatchLabelKeys:
                                          description: Labels whose values they must not share.
                                          type: array
                                          items:
                                            type: string
                      topologySpreadConstraints:
                        description: How the pod spreads among others, as in a pod.
                        type: array
                        maxItems: 8
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys:
                        - topologyKey
                        - whenUnsatisfiable
                        items:
                          type: object
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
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
                              enum:
                              - DoNotSchedule
                              - ScheduleAnyway
                            labelSelector:
                              description: Selects the pods.
                              type: object
                              properties:
                                matchLabels:
                                  description: Labels that must be there.
                                  type: object
                                  additionalProperties:
                                    type: string
                                matchExpressions:
                                  description: Requirements on labels.
                                  type: array
                                  items:
                                    type: object
                                    required:
                                    - key
                                    - operator
                                    properties:
                                      key:
                                        type: string
                                        description: What is compared.
                                      operator:
                                        description: How it is compared.
                                        type: string
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        - Gt
                                        - Lt
                                      values:
                                        description: What it is compared with.
                                        type: array
                                        items:
                                          type: string
                            matchLabelKeys:
                              description: Labels whose values the pods must share with this one.
                              type: array
                              items:
                                type: string
                            minDomains:
                              description: The fewest places that count.
                              type: integer
                              minimum: 1
                              maximum: 2147483647
                            nodeAffinityPolicy:
                              description: Whether only the nodes that the pod selects count.
                              type: string
                              enum:
                              - Honor
                              - Ignore
                            nodeTaintsPolicy:
                              description: Whether only the nodes that the pod tolerates count.
                              type: string
                              enum:
                              - Honor
                              - Ignore
              claimTemplate:
                description: Gives each member a GPUClaim of its own name, and that claim's GPUs.
                type: object
                required:
                - spec
                properties:
                  metadata:
                    description: What each member's object gets.
                    type: object
                    properties:
                      labels:
                        description: Its labels.
                        type: object
                        additionalProperties:
                          type: string
                      annotations:
                        description: Its annotations.
                        type: object
                        additionalProperties:
                          type: string
                  spec:
                    description: What to hold, and where. A change to nodeSelector, affinity or tolerations applies while
                      the claim waits for GPUs. It does not move GPUs that are already held.
                    type: object
                    required:
                    - className
                    properties:
                      className:
                        description: The GPUClass. A change applies only to new claims.
                        type: string
                        maxLength: 63
                        x-kubernetes-validations:
                        - message: must be a name of lower-case letters, digits, and inner hyphens and dots
                          reason: FieldValueForbidden
                          rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      count:
                        description: How many GPUs, all on one node. A change applies only to new claims.
                        type: integer
                        minimum: 1
                        maximum: 32
                        default: 1
                      selectors:
                        description: 'For a DRA class: what each card must meet, as in a ResourceClaim. A change applies only
                          to new claims.'
                        type: array
                        minItems: 1
                        maxItems: 32
                        items:
                          type: object
                          required:
                          - cel
                          properties:
                            cel:
                              description: A test in the Common Expression Language.
                              type: object
                              required:
                              - expression
                              properties:
                                expression:
                                  description: True for a card that will do. It reads the variable `device`.
                                  type: string
                                  minLength: 1
                                  maxLength: 10240
                      matchAttribute:
                        description: 'For a DRA class: an attribute that must be the same for all of the claim''s cards, such
                          as resource.kubernetes.io/pcieRoot. A change applies only to new claims.'
                        type: string
                        maxLength: 96
                        x-kubernetes-validations:
                        - message: must be a domain and a name, such as resource.kubernetes.io/pcieRoot
                          reason: FieldValueForbidden
                          rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[A-Za-z_][A-Za-z0-9_]{0,31}$')
                      releaseAfterIdle:
                        description: Gives up the GPUs once no VM has used them for this long, such as 8h. The claim queues
                          again when a VM that names it starts.
                        type: string
                        maxLength: 21
                        x-kubernetes-validations:
                        - message: must be whole hours, minutes or seconds, such as 90m or 1h30m; write two days as 48h
                          reason: FieldValueForbidden
                          rule: self.matches(r'^([0-9]{1,6}[hms]){1,3}$')
                        - message: must be at least 1s
                          reason: FieldValueForbidden
                          rule: self.matches('[1-9]')
                      nodeSelector:
                        description: Labels that the node must have.
                        type: object
                        additionalProperties:
                          type: string
                      tolerations:
                        description: Taints that the hold, and the VM that uses it, tolerate.
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                              description: The taint's key; empty for all.
                            operator:
                              type: string
                              enum:
                              - Equal
                              - Exists
                              description: Equal if left out.
                            value:
                              type: string
                              description: The taint's value.
                            effect:
                              type: string
                              description: The taint's effect; empty for all.
                            tolerationSeconds:
                              type: integer
                              description: A time limit for NoExecute.
                      affinity:
                        description: Which nodes may hold the GPUs.
                        type: object
                        properties:
                          nodeAffinity:
                            description: As in a pod.
                            type: object
                            properties:
                              requiredDuringSchedulingIgnoredDuringExecution:
                                description: Rules that must hold.
                                type: object
                                required:
                                - nodeSelectorTerms
                                properties:
                                  nodeSelectorTerms:
                                    description: The node must match one of these.
                                    type: array
                                    minItems: 1
                                    items:
                                      description: All of its requirements must hold.
                                      type: object
                                      properties:
                                        matchExpressions:
                                          description: Requirements on labels.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                                        matchFields:
                                          description: Requirements on metadata.name.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                              preferredDuringSchedulingIgnoredDuringExecution:
                                description: Rules that the scheduler tries to meet.
                                type: array
                                items:
                                  type: object
                                  required:
                                  - weight
                                  - preference
                                  properties:
                                    weight:
                                      description: How much the rule counts.
                                      type: integer
                                      minimum: 1
                                      maximum: 100
                                    preference:
                                      description: All of its requirements must hold.
                                      type: object
                                      properties:
                                        matchExpressions:
                                          description: Requirements on labels.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
                                        matchFields:
                                          description: Requirements on metadata.name.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                            - key
                                            - operator
                                            properties:
                                              key:
                                                type: string
                                                description: What is compared.
                                              operator:
                                                description: How it is compared.
                                                type: string
                                                enum:
                                                - In
                                                - NotIn
                                                - Exists
                                                - DoesNotExist
                                                - Gt
                                                - Lt
                                              values:
                                                description: What it is compared with.
                                                type: array
                                                items:
                                                  type: string
          status:
            description: Written by the controller.
            type: object
            properties:
              observedGeneration:
                type: integer
                description: The generation last acted on.
              replicas:
                description: The members that exist, including those that are shutting down.
                type: integer
              readyReplicas:
                type: integer
                description: The members that are Ready.
              updatedReplicas:
                description: The members that have the present templates, and need no restart.
                type: integer
              selector:
                type: string
                description: Selects the members and their pods.
              lastEvents:
                description: The latest Event about this object, and any earlier ones that had not been written by then. A
                  controller that takes over writes those that are missing.
                type: array
                maxItems: 8
                items:
                  type: object
                  properties:
                    type:
                      type: string
                      description: Normal or Warning.
                    reason:
                      type: string
                      description: The Event's reason.
                    message:
                      type: string
                      description: The Event's message.
                    eventTime:
                      type: string
                      format: date-time
                      description: When it happened.
              conditions:
                description: Ready says what the pool waits for. UpToDate says whether an edit of the templates has yet to
                  take effect.
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
                items:
                  type: object
                  required:
                  - type
                  - status
                  properties:
                    type:
                      type: string
                      description: Its name.
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      description: Its state.
                    reason:
                      type: string
                      description: Why, in one word.
                    message:
                      type: string
                      description: Why, in full.
                    observedGeneration:
                      type: integer
                      description: The generation it is about.
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
                      format: date-time
