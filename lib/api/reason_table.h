/* Every reason that Davit gives, one row each: its id in `enum reason`, the name that objects
 * store, and the members of its `struct reason_info`.
 *
 * The tables in docs/troubleshooting.md are written from these rows, in this order. After a change,
 * update them with: make sanitized && PYTHONPATH=test python3 -m support.reasons
 *
 * Whoever includes this file defines REASON() first, so it has no include guard. */

/* The state of a pool */

REASON(MEMBERS_READY, "MembersReady", .places = IN_POOL_READY,
       .meaning = "The pool has as many members as it should, and all are ready.")

REASON(WAITING_FOR_MEMBERS, "WaitingForMembers", .places = IN_POOL_READY,
       .meaning = "Some members are starting, waiting or stopped. The message names the first that "
                  "waits, with its reason.",
       .remedy = "Run `kubectl davit why` on that member.")

REASON(
    SCALING_DOWN, "ScalingDown", .places = IN_POOL_READY,
    .meaning = "A member that is no longer wanted is shutting down, or giving up its GPUs.",
    .remedy = "Wait for the member's grace period to end. If its pod stays, check that pod's node.")

REASON(MEMBER_NAME_TAKEN, "MemberNameTaken", .places = IN_POOL_READY,
       .meaning = "A VM or a claim that does not belong to the pool has a member's name. The pool "
                  "leaves that object alone, and goes on with the other members.",
       .remedy = "Delete that object, or give the pool another name.")

REASON(MEMBER_REFUSED, "MemberRefused", .places = IN_POOL_READY,
       .meaning = "The API server refuses to create, change or delete a member's VM or claim, for "
                  "example because of a quota or a GPU budget. Later members wait.",
       .remedy = "Remove the cause that the message gives, or lower spec.replicas.")

REASON(SERVICE_REFUSED, "ServiceRefused", .places = IN_POOL_READY,
       .meaning = "The pool's Service cannot be created, because its name is taken or a quota "
                  "forbids it. No member is made or changed meanwhile.",
       .remedy = "Remove the cause, or name a headless Service of your own in the template's "
                 "subdomain.")

REASON(MEMBERS_UP_TO_DATE, "MembersUpToDate", .places = IN_POOL_UP_TO_DATE,
       .meaning = "Every member matches the pool's current templates.")

REASON(MEMBERS_OUTDATED, "MembersOutdated", .places = IN_POOL_UP_TO_DATE,
       .meaning = "An edit of the pool's template has not taken effect in a member's guest yet.",
       .remedy = "Restart that member with `kubectl davit restart` when it suits you.")

REASON(CLAIM_OUTDATED, "ClaimOutdated", .places = IN_POOL_UP_TO_DATE,
       .meaning = "A member's claim differs from the pool's `claimTemplate` in something that a "
                  "claim cannot change: its class, count, selectors or `matchAttribute`.",
       .remedy = "Delete the claim, and restart the member. The member gives up its GPUs, and the "
                 "pool makes a new claim.")

/* The state of a VM */

REASON(RUNNING, "Running", .places = IN_VM_READY,
       .meaning = "The guest has started, and passes its readiness probe if it has one.")

REASON(GUEST_NOT_READY, "GuestNotReady", .places = IN_VM_READY,
       .meaning = "The guest has started, but its readiness probe is failing.",
       .remedy = "Look at the guest with `kubectl davit console`, or correct its readinessProbe.")

REASON(NO_BOOTABLE_DISK, "NoBootableDisk", .places = IN_VM_READY,
       .meaning = "The guest's firmware found nothing that it can boot, or Secure Boot refused the "
                  "boot loader.",
       .remedy = "Give the VM a disk with a system on it, and check that spec.instance.firmware "
                 "and the disks' order suit that system. Then restart the VM.")

REASON(
    DISK_FULL, "DiskFull", .places = IN_VM_READY,
    .meaning =
        "The guest is frozen because its volume or its node has run out of space. No data is lost.",
    .remedy = "Enlarge the volume, or free space on it or on its node. The guest then continues by "
              "itself.")

REASON(TPM_FAILED, "TPMFailed", .places = IN_VM_READY | IN_LAST_RUN,
       .meaning = "swtpm, the program that provides the guest's TPM, could not start or has ended.",
       .remedy = "Restart the VM. The TPM's state is kept if the VM has a stateVolume.")

REASON(DISK_ERROR, "DiskError", .places = IN_VM_READY,
       .meaning = "The guest is frozen, because the storage under one of its disks fails.",
       .remedy = "Repair the volume's storage. The guest then continues by itself.")

REASON(GUEST_STOPPED, "GuestStopped", .places = IN_VM_READY,
       .meaning = "QEMU has stopped the guest although Davit did not ask for that, for example "
                  "because someone used QEMU's spare monitor.",
       .remedy = "Continue the guest with `kubectl davit resume`.")

REASON(MIGRATION_UNDECIDED, "MigrationUndecided", .places = IN_VM_READY,
       .meaning = "The guest has been sent to another pod, and is frozen until the controller says "
                  "which of the two pods runs it.",
       .remedy =
           "Check that the controller runs and can reach both pods, with `kubectl davit doctor`.")

REASON(COMMAND_REFUSED, "CommandRefused", .places = IN_VM_READY,
       .meaning = "QEMU refuses to pause, resume, wake or reset the guest. Davit keeps trying.",
       .remedy = "Correct the cause that the message gives, or restart the VM.")

REASON(QEMU_NOT_RESPONDING, "QEMUNotResponding", .places = IN_VM_READY,
       .meaning = "QEMU hangs, most often because it waits for storage or for a device.",
       .remedy = "Check the node's storage and kernel log. `kubectl davit stop --force` ends the "
                 "guest.")

REASON(GPU_NOT_PLUGGED, "GPUNotPlugged", .places = IN_VM_READY,
       .meaning = "The guest runs without a GPU, because QEMU refuses to plug it in after a "
                  "migration or a suspension. Davit keeps trying.",
       .remedy = "Have an admin look at the card that the message names, or migrate the VM to "
                 "another node.")

REASON(GUEST_FROZEN, "GuestFrozen", .places = IN_VM_READY,
       .meaning = "The guest's file systems were frozen for a snapshot, and the guest agent does "
                  "not thaw them. Programs in the guest may be unable to write.",
       .remedy =
           "Start qemu-guest-agent in the guest again, or reset the guest with `kubectl davit "
           "reset`.")

REASON(GUEST_STALLED, "GuestStalled", .places = IN_VM_READY,
       .meaning = "The VM's pod shows that the guest is [stalled](glossary.md#stall), but the "
                  "controller could not ask the launcher why.",
       .remedy = "Read the cause in the pod's Events. Have an admin check that the controller may "
                 "use pods/exec, and that the API server can reach the node.")

REASON(STOPPED, "Stopped", .places = IN_VM_READY | IN_LAST_RUN,
       .meaning = "The VM was stopped on request, or its run policy does not start it.",
       .remedy = "Start the VM with `kubectl davit start`.")

REASON(PAUSED, "Paused", .places = IN_VM_READY,
       .meaning = "The guest was paused on request. It keeps its memory and devices.",
       .remedy = "Continue the guest with `kubectl davit resume`.")

REASON(SUSPENDING, "Suspending", .places = IN_VM_READY,
       .meaning = "The guest is being saved to its state volume.",
       .remedy = "Wait. To cancel the save and shut the guest down, use `kubectl davit stop`.")

REASON(SUSPENDED, "Suspended", .places = IN_VM_READY | IN_LAST_RUN,
       .meaning = "The guest has been [saved](suspend.md) to its state volume, and has no pod.",
       .remedy = "Resume the guest with `kubectl davit start`.")

REASON(SAVED_STATE_OUTDATED, "SavedStateOutdated", .places = IN_VM_READY,
       .meaning = "The VM or one of its volumes has changed since its guest was suspended. The "
                  "saved guest is still kept.",
       .remedy = "Undo the edit to resume the guest. Or give it up and boot anew, with `kubectl "
                 "davit start --cold` or the powerAction ColdBoot.")

REASON(SAVED_STATE_UNUSABLE, "SavedStateUnusable", .places = IN_VM_READY | IN_LAST_RUN,
       .meaning = "The saved guest is damaged or missing, its disks have changed, or the node "
                  "cannot run it. Davit has removed nothing.",
       .remedy = "Correct the cause, and start the VM again. Or give the saved guest up and boot "
                 "anew, with `kubectl davit start --cold` or the powerAction ColdBoot.")

REASON(STARTING, "Starting", .places = IN_VM_READY,
       .meaning = "The VM's pod is being created or started.",
       .remedy = "Wait; this passes by itself.")

REASON(STOPPING, "Stopping", .places = IN_VM_READY,
       .meaning = "The guest is being shut down, or has ended and its pod is finishing.",
       .remedy = "Wait; this passes by itself.")

REASON(REBOOTING, "Rebooting", .places = IN_VM_READY,
       .meaning = "The guest is being shut down, and will then start in a new pod.",
       .remedy = "Wait; this passes by itself.")

REASON(REPLACING, "Replacing", .places = IN_VM_READY,
       .meaning = "The VM's pod went out of date before the guest started, or is stuck and blocks "
                  "another VM, so Davit is replacing the pod.",
       .remedy = "Wait; this passes by itself.")

REASON(PREPARING, "Preparing", .places = IN_VM_READY,
       .meaning = "The start is slow because the launcher is filling a disk, waiting for a disk, "
                  "or pinning memory.",
       .remedy = "Wait; `kubectl davit start` shows the progress.")

REASON(BACK_OFF, "BackOff", .places = IN_VM_READY,
       .meaning = "The last run ended, and Davit waits for a while before it starts the next.",
       .advice = "Look up [why the run ended](#why-a-run-ended), and correct that. `kubectl davit "
                 "start`, or an edit of the VM, ends the wait.")

/* What keeps a VM's pod from being created */

REASON(INVALID_SPEC, "InvalidSpec",
       .places = IN_POOL_READY | IN_VM_VOLUME_PENDING | IN_VM_READY | IN_CLAIM_BOUND |
                 IN_VOLUME_STATUS | IN_MIGRATION,
       .meaning = "The spec is invalid. It was stored without being checked by Davit's webhooks, "
                  "or a rule has changed since.",
       .remedy = "Correct the fields that the message names. `kubectl davit render` checks a file.")

REASON(CLASS_NOT_FOUND, "ClassNotFound", .places = IN_VM_READY | IN_CLAIM_BOUND,
       .meaning = "The VM or the claim names a GPUClass that does not exist.",
       .remedy =
           "Name a class that `kubectl get gpuclasses` lists, or have an admin create the class.")

REASON(CLASS_INVALID, "ClassInvalid", .places = IN_VM_READY | IN_CLAIM_BOUND | IN_CLASS_READY,
       .meaning = "The GPUClass has an invalid spec.",
       .remedy = "Have an admin correct the field of the GPUClass that the message names.")

REASON(CLASS_CONFLICT, "ClassConflict", .places = IN_VM_READY | IN_CLAIM_BOUND | IN_CLASS_READY,
       .meaning = "An older GPUClass already manages the same `resourceName` or `deviceClassName`, "
                  "so this class cannot be used.",
       .remedy =
           "Have an admin delete one of the two GPUClasses. Until then, only the older one works.")

REASON(CLASS_DELETING, "ClassDeleting", .places = IN_VM_READY | IN_CLAIM_BOUND | IN_CLASS_READY,
       .meaning = "The GPUClass is being deleted.",
       .remedy = "Move VMs and claims to another class, or have an admin create this class again "
                 "once it is gone.")

REASON(DRA_UNAVAILABLE, "DRAUnavailable", .places = IN_VM_READY | IN_CLAIM_BOUND | IN_CLASS_READY,
       .meaning = "The GPUClass has a `deviceClassName`, but the controller has not read the API "
                  "`resource.k8s.io/v1` yet, or cannot read it.",
       .remedy = "If this lasts, have an admin correct the cause that the message gives. Such a "
                 "class needs Kubernetes 1.34 or later, with Dynamic Resource Allocation on.",
       .advice = "See [DRA classes](dra.md).")

REASON(DEVICE_CLASS_NOT_FOUND, "DeviceClassNotFound",
       .places = IN_VM_READY | IN_CLAIM_BOUND | IN_CLASS_READY,
       .meaning = "The DeviceClass that the GPUClass names does not exist.",
       .remedy = "Have an admin install the DRA driver, or name a DeviceClass that `kubectl get "
                 "deviceclasses` lists.")

REASON(DEVICE_MISSING, "DeviceMissing", .places = IN_VM_READY | IN_CLAIM_BOUND,
       .meaning = "A card that the claim holds is no longer published by its DRA driver, is "
                  "unhealthy, or has no address. The claim keeps the card, and its VMs wait.",
       .remedy = "Wait for the node's DRA driver, or have an admin look at the card. To get other "
                 "cards, delete the claim and create it again.",
       .advice = "See [When a card vanishes](dra.md#when-a-card-vanishes).")

REASON(WAITING_FOR_RESOURCE_CLAIM, "WaitingForResourceClaim", .places = IN_VM_READY,
       .meaning = "Kubernetes has not made the ResourceClaim for a GPU that the VM orders by "
                  "`className`.",
       .remedy = "Look at the Events of the VM's pod, and at the namespace's quota on devices.")

REASON(COUNT_TOO_LARGE, "CountTooLarge", .places = IN_VM_READY | IN_CLAIM_BOUND,
       .meaning = "More GPUs were ordered than the class's `maxCount` allows.",
       .remedy = "Order fewer GPUs, or have an admin raise the class's maxCount.")

REASON(CLAIM_NOT_FOUND, "ClaimNotFound", .places = IN_VM_READY,
       .meaning = "A GPUClaim that the VM names does not exist in its namespace.",
       .remedy = "Create the GPUClaim, or name another.")

REASON(CLAIM_DELETING, "ClaimDeleting", .places = IN_VM_READY | IN_MIGRATION,
       .meaning = "A GPUClaim that the VM names is being deleted.",
       .remedy = "Create the GPUClaim again once it is gone, or name another.")

REASON(WAITING_FOR_CLAIM, "WaitingForClaim", .places = IN_VM_READY,
       .meaning = "A GPUClaim that the VM names holds no GPUs yet.",
       .advice = "See what the claim waits for with `kubectl describe gpuclaim`, and look that "
                 "reason up under [Claims](#claims).")

REASON(CLAIM_IN_USE, "ClaimInUse", .places = IN_VM_READY,
       .meaning = "A GPUClaim that the VM names is attached to another VM, or goes to one that has "
                  "waited longer.",
       .remedy = "Stop the VM that has the claim, or name another claim.")

REASON(CLAIMS_ON_DIFFERENT_NODES, "ClaimsOnDifferentNodes", .places = IN_VM_READY,
       .meaning = "The VM's claims hold GPUs on different nodes, so they [have to "
                  "move](holds.md#claims-follow-the-vm) to one node.",
       .remedy = "Free GPUs on a node that suits the VM, or loosen the VM's nodeSelector, affinity "
                 "or tolerations.")

REASON(CLAIM_ON_WRONG_NODE, "ClaimOnWrongNode", .places = IN_VM_READY,
       .meaning = "The VM's claims hold GPUs on a node where the VM cannot run, so they [have to "
                  "move](holds.md#claims-follow-the-vm).",
       .remedy = "Free GPUs on a node that suits the VM, or loosen the VM's nodeSelector, affinity "
                 "or tolerations.")

REASON(
    CREATING_VOLUME, "CreatingVolume", .places = IN_VM_READY | IN_VOLUME_STATUS,
    .meaning = "Davit is creating the PersistentVolumeClaim (PVC) of a volume that has `create`.")

REASON(STORAGE_CLASS_NOT_FOUND, "StorageClassNotFound",
       .places = IN_VM_READY | IN_VM_VOLUME_PENDING | IN_VOLUME_STATUS,
       .meaning = "A volume's `create` names a StorageClass that does not exist, or names none in "
                  "a cluster without a default class. Davit has not created the PVC yet.",
       .remedy = "Set create.storageClassName to a class that `kubectl get storageclass` shows.")

REASON(
    VOLUME_REFUSED, "VolumeRefused", .places = IN_VM_READY | IN_VM_VOLUME_PENDING,
    .meaning = "The API server refuses a volume's new PersistentVolumeClaim, for example because "
               "of a quota or a LimitRange.",
    .remedy = "Change the volume's `create` as the message says, or have an admin raise the limit.")

REASON(VOLUME_LOST, "VolumeLost", .places = IN_VM_READY | IN_VM_VOLUME_PENDING | IN_VOLUME_STATUS,
       .meaning = "The guest has run with a PersistentVolumeClaim that no longer exists. Davit "
                  "does not create it again, since the guest would start on a new disk.",
       .remedy = "Restore the PVC. Or, to start on a new disk, give the volume another claimName, "
                 "or delete the VM and create it again.")

REASON(COPYING_VOLUME, "CopyingVolume",
       .places = IN_VM_READY | IN_VOLUME_STATUS | IN_VM_VOLUME_COPYING,
       .meaning = "A volume is being filled from another PVC or from a snapshot.",
       .remedy = "Wait. The condition VolumeCopying shows the progress.")

REASON(WAITING_FOR_SOURCE, "WaitingForSource", .places = IN_VM_VOLUME_COPYING,
       .meaning = "The snapshot to copy is still being taken, or the PVC to copy is not bound.",
       .remedy = "Wait. If this lasts, run `kubectl describe` on that snapshot or PVC.")

REASON(
    SOURCE_UNUSABLE, "SourceUnusable", .places = IN_VM_READY | IN_VM_VOLUME_COPYING,
    .meaning = "The PVC or the snapshot that a volume is to be filled from is missing, is being "
               "deleted, has failed, or has no such disk.",
    .remedy =
        "Correct the volume's `populate`. If the volume has its data already, remove `populate`.")

REASON(COPY_FAILED, "CopyFailed", .places = IN_VM_READY | IN_VM_VOLUME_COPYING,
       .meaning = "A copy into a volume has failed, and has left nothing that could be booted. It "
                  "is tried again after a minute, and then less and less often.",
       .remedy = "Remove the cause that the message gives, such as a volume that is too small. To "
                 "try again at once, delete the VM's disk pods.")

REASON(COPY_DEFERRED, "CopyDeferred", .places = IN_VM_VOLUME_COPYING,
       .meaning = "A stopped VM's new volumes are not copied yet, because they might be bound on "
                  "a node where the VM cannot run.",
       .remedy = "Start the VM, and keep the source until the copy has been made.")

REASON(
    VOLUME_UNBOUND, "VolumeUnbound", .places = IN_VM_VOLUME_PENDING,
    .meaning =
        "A PersistentVolumeClaim that should have been bound at once has no PersistentVolume yet.",
    .remedy = "Read the cause with `kubectl describe pvc`. If the PVC's class or mode is wrong, "
              "correct the volume's `create` and delete the PVC, which has no data.")

REASON(VOLUME_GROWING, "VolumeGrowing", .places = IN_VM_VOLUME_PENDING,
       .meaning = "A PersistentVolumeClaim has not reached its volume's `create.size` yet.",
       .remedy = "Wait; `kubectl describe pvc` shows the progress. Some storage finishes only at "
                 "the VM's next start.")

REASON(VOLUME_NOT_GROWN, "VolumeNotGrown", .places = IN_VM_VOLUME_PENDING,
       .meaning = "A PersistentVolumeClaim stays below its volume's `create.size`, because the API "
                  "server refuses to enlarge it or because Davit did not create it.",
       .remedy = "Lower create.size again, or remove the cause that the message gives. If you "
                 "created the PVC, raise its request yourself.")

REASON(VOLUME_NOT_FOUND, "VolumeNotFound", .places = IN_VM_READY | IN_VOLUME_STATUS,
       .meaning = "A PersistentVolumeClaim or DataVolume that the VM names does not exist.",
       .remedy = "Create the PVC or the DataVolume, or name another.")

REASON(VOLUME_DELETING, "VolumeDeleting",
       .places = IN_VM_READY | IN_VM_VOLUME_PENDING | IN_VOLUME_STATUS,
       .meaning = "A PersistentVolumeClaim that the VM names is being deleted.",
       .remedy = "Create the PVC again once it is gone, or name another.")

REASON(VOLUME_UNSUITABLE, "VolumeUnsuitable", .places = IN_VM_READY,
       .meaning = "The VM uses a PersistentVolumeClaim as a file system or as its state volume, "
                  "but the PVC's `volumeMode` is `Block`. An upload has this reason if its PVC is "
                  "part of a snapshot, and a download if its PVC is not bound.",
       .remedy = "Name a PVC whose volumeMode is Filesystem.")

REASON(WAITING_FOR_DATA_VOLUME, "WaitingForDataVolume", .places = IN_VM_READY | IN_VOLUME_STATUS,
       .meaning = "One of the VM's DataVolumes is being bound, or its import has not finished.",
       .remedy = "Wait; `kubectl describe datavolume` shows the import.")

REASON(VOLUME_IN_USE, "VolumeInUse",
       .places = IN_VM_READY | IN_SNAPSHOT_READY | IN_VOLUME_STATUS | IN_VM_VOLUME_COPYING,
       .meaning =
           "Something else uses the same PersistentVolumeClaim, and one of the two would write to "
           "it. That can be another VM, even a suspended one, a disk pod, an upload or a download.",
       .remedy = "Wait for the copy or the transfer to end, stop the other VM, or make the disk "
                 "readOnly in both VMs.",
       .advice = "Each VM needs a state volume of its own.")

REASON(WAITING_FOR_DISK_POD, "WaitingForDiskPod",
       .places = IN_VM_READY | IN_SNAPSHOT_READY | IN_VOLUME_STATUS | IN_VM_VOLUME_COPYING,
       .meaning = "A [disk pod](disk-pods.md) is not running yet, or has not answered yet.",
       .remedy = "Wait. If this lasts, run `kubectl describe` on the pod that the message names.")

REASON(DISK_POD_FAILED, "DiskPodFailed",
       .places = IN_VM_READY | IN_SNAPSHOT_READY | IN_VOLUME_STATUS | IN_VM_VOLUME_COPYING,
       .meaning = "A disk pod has ended. Davit replaces it, at most once a minute.",
       .remedy = "If it happens again, remove the cause that the message gives.")

REASON(DISK_POD_UNREACHABLE, "DiskPodUnreachable",
       .places = IN_VM_READY | IN_SNAPSHOT_READY | IN_VOLUME_STATUS,
       .meaning = "The VM's pod cannot connect to its disk pod.",
       .remedy = "Let NetworkPolicies allow TCP port 10809 from the VM's pod to the pods that have "
                 "the label davit.dev/disk-pod.",
       .advice = "[Disk pods](disk-pods.md#networkpolicies) has such a policy.")

REASON(HOTPLUG_FAILED, "HotplugFailed", .places = IN_VM_READY | IN_VOLUME_STATUS,
       .meaning = "A hotpluggable disk cannot be plugged in, grown or closed.",
       .remedy = "Remove the cause that the message gives, or remove the volume from the VM.")

REASON(GUEST_KEEPS_VOLUME, "GuestKeepsVolume", .places = IN_VOLUME_STATUS,
       .meaning = "The guest has not released a disk that was removed from the VM. Davit keeps "
                  "serving the disk, and keeps asking the guest to release it.",
       .remedy = "Unmount the disk in the guest, and resume the guest if it is paused. A guest "
                 "without PCI hotplug loses the disk when it is restarted.")

REASON(VOLUME_PLUGGED, "VolumePlugged", .places = IN_EVENT_ONLY,
       .meaning = "A hotpluggable disk has been plugged into the guest.")

REASON(VOLUME_UNPLUGGED, "VolumeUnplugged", .places = IN_EVENT_ONLY,
       .meaning = "A hotpluggable disk has been unplugged from the guest, and its PVC is free.")

REASON(NETWORK_NOT_FOUND, "NetworkNotFound", .places = IN_VM_READY,
       .meaning = "A NetworkAttachmentDefinition that the VM names does not exist.",
       .remedy = "Create the NetworkAttachmentDefinition, or name another.")

REASON(NETWORK_UNSUITABLE, "NetworkUnsuitable", .places = IN_VM_READY,
       .meaning = "A NetworkAttachmentDefinition asks for a resource that the VM may not have, or "
                  "lacks what an `sriov`, `vdpa` or `vhostUser` interface needs.",
       .remedy = "Correct the NetworkAttachmentDefinition as the message says, or name another.")

REASON(GPUS_DISABLED, "GPUsDisabled",
       .places = IN_VM_READY | IN_CLAIM_BOUND | IN_CLASS_READY | IN_CLASS_ENFORCED,
       .meaning = "GPU classes and claims are turned off in the controller.",
       .remedy = "Have an admin set the chart's value gpu.enabled=true.")

REASON(EMULATION_DISABLED, "EmulationDisabled", .places = IN_VM_READY,
       .meaning = "The VM orders an emulated GPU, but the controller runs without `--emulation`.",
       .remedy = "Order a real GPU, or have an admin set the chart's value emulation=true.",
       .advice = "See [Without KVM](install.md#without-kvm).")

REASON(KIND_UNREADABLE, "KindUnreadable", .places = IN_VM_READY,
       .meaning = "The VM needs a DataVolume or a NetworkAttachmentDefinition, and the API server "
                  "refuses or fails to list that kind. Other VMs are not affected.",
       .remedy = "Have an admin correct what the message names, such as a conversion webhook that "
                 "is down or a missing permission. The VM then starts by itself.")

REASON(OVER_SHARE, "OverShare", .places = IN_VM_READY,
       .meaning = "The VM's pod would request more CPU or memory than comes with its GPUs. The "
                  "message has the numbers.",
       .remedy = "Make the VM smaller, give it more GPUs, or leave its size out to get the whole "
                 "share.",
       .advice = "See [Shares](shares.md).")

REASON(OUTSIDE_LIMIT_RANGE, "OutsideLimitRange", .places = IN_VM_READY,
       .meaning = "A LimitRange in the VM's namespace does not allow a pod of the VM's size.",
       .remedy = "Resize the VM, or ask an admin to change the LimitRange. To run the VM with less "
                 "CPU time or ephemeral storage, set that limit in spec.resources.limits.",
       .advice = "See [LimitRanges and quotas](namespace-limits.md).")

REASON(POD_REFUSED, "PodRefused", .places = IN_VM_READY | IN_VOLUME_STATUS | IN_MIGRATION,
       .meaning = "A quota, a LimitRange, Pod Security or a webhook refused the VM's pod, a disk "
                  "pod, or the target pod of a migration.",
       .remedy = "Correct what the message names, or ask an admin to allow the pod. Davit tries "
                 "again by itself.",
       .advice = "See [Pod Security](security.md#pod-security), and [LimitRanges and "
                 "quotas](namespace-limits.md).")

REASON(POD_NAME_TAKEN, "PodNameTaken", .places = IN_VM_READY | IN_MIGRATION,
       .meaning = "A pod that does not belong to this VM has the name that the VM's pod needs.",
       .remedy = "Wait if that pod is shutting down, or if Velero is restoring volumes through it. "
                 "Otherwise delete the pod that is in the way.",
       .advice = "See [Velero's file system backup](backup.md#veleros-file-system-backup).")

REASON(WAITING_FOR_OLD_POD, "WaitingForOldPod", .places = IN_VM_READY,
       .meaning = "A pod of the last run is not gone yet, usually because finalizers keep it.",
       .remedy = "Wait for the pod to go. If the owner of a finalizer never removes it, remove "
                 "that finalizer yourself.")

/* What a pod waits for */

REASON(WAITING_FOR_GPU, "WaitingForGPU", .places = IN_VM_READY | IN_CLAIM_BOUND | IN_MIGRATION,
       .meaning = "No suitable node has enough free GPUs of the class.",
       .remedy = "Wait for GPUs to free up, or order fewer. `kubectl davit gpus` shows who has "
                 "them.")

REASON(GPUS_SAVED_UP, "GPUsSavedUp", .places = IN_VM_READY | IN_CLAIM_BOUND,
       .meaning = "The GPUs that come free on one node are kept for a large claim that has waited "
                  "long, and no other suitable node has enough.",
       .remedy = "Wait for GPUs on another node, or until that claim has been served.",
       .advice = "See [Large claims](holds.md#large-claims).")

REASON(UNSCHEDULABLE, "Unschedulable", .places = IN_VM_READY | IN_CLAIM_BOUND | IN_MIGRATION,
       .meaning = "No node suits the pod.",
       .remedy = "Ask for less, loosen the nodeSelector, affinity or tolerations, or have an admin "
                 "add a node that suits the pod.",
       .advice = "If the nodes lack `davit.dev/kvm`, `tun` or `vhost-net`, [load that kernel "
                 "module](gpu-nodes.md).")

REASON(SCHEDULING_GATED, "SchedulingGated", .places = IN_VM_READY | IN_CLAIM_BOUND | IN_MIGRATION,
       .meaning = "The pod has a scheduling gate that is not Davit's.",
       .remedy = "Find out why the tool that set the gate has not removed it. For Kueue, `kubectl "
                 "describe workloads` says what the pod waits for.",
       .advice = "See [Kueue](neighbours.md#kueue-and-other-tools-that-gate-pods).")

REASON(WAITING_FOR_VOLUME, "WaitingForVolume", .places = IN_VM_READY | IN_VM_VOLUME_COPYING,
       .meaning = "The scheduler has chosen a node, and waits until one of the VM's volumes has "
                  "been provisioned or filled there.",
       .remedy = "Wait; `kubectl describe pvc` shows the progress.")

REASON(WAITING_FOR_SCHEDULER, "WaitingForScheduler", .places = IN_VM_READY,
       .meaning = "No scheduler has looked at the VM's pod.",
       .remedy = "Check that spec.schedulerName names a scheduler that is running.")

REASON(IMAGE_UNAVAILABLE, "ImageUnavailable", .places = IN_VM_READY | IN_CLAIM_BOUND | IN_MIGRATION,
       .meaning = "The node cannot pull one of the pod's images.",
       .remedy = "Correct the image's name, or name a pull secret in the VM's "
                 "spec.imagePullSecrets. A VM without that field, and a claim's holder pod, use "
                 "the pull secrets of the namespace's default service account.")

REASON(WAITING_FOR_NODE, "WaitingForNode", .places = IN_VM_READY | IN_CLAIM_BOUND,
       .meaning = "For a VM, the node is still pulling images or setting up the pod. For a claim, "
                  "only one node will do, because its guest still runs there, the node is "
                  "rebooting, or its class has `onCordon: Stay`.",
       .remedy =
           "For a VM, wait; `kubectl describe pod` shows what the node is doing. For a claim, have "
           "an admin bring back or uncordon the node, or stop the guest that still runs there.")

REASON(CONTAINER_STUCK, "ContainerStuck", .places = IN_VM_READY | IN_CLAIM_BOUND | IN_MIGRATION,
       .meaning = "The node cannot start one of the pod's containers.",
       .remedy = "Read the cause with `kubectl describe pod`. If it lies in the node, have an "
                 "admin correct it.")

REASON(NODE_NOT_READY, "NodeNotReady", .places = IN_VM_READY | IN_MIGRATION,
       .meaning = "The VM's node is not ready. The guest may still be running there, so Davit "
                  "starts no second one.",
       .remedy = "Have an admin bring the node back.",
       .advice = "If the node is certainly off, give it the taint "
                 "`node.kubernetes.io/out-of-service`, so that Kubernetes removes its pods.")

/* Why a run ended */

REASON(GUEST_SHUTDOWN, "GuestShutdown", .places = IN_LAST_RUN,
       .meaning = "The guest powered itself off.",
       .remedy = "Start the VM with `kubectl davit start`.")

REASON(TERMINATED, "Terminated", .places = IN_LAST_RUN,
       .meaning = "The VM was stopped on request, and the guest shut down or had not started yet.",
       .remedy = "Start the VM with `kubectl davit start`.")

REASON(POWERED_OFF, "PoweredOff", .places = IN_LAST_RUN,
       .meaning = "The guest's power was cut on request.",
       .remedy = "Start the VM with `kubectl davit start`.")

REASON(REPLACED, "Replaced", .places = IN_LAST_RUN,
       .meaning = "The pod went out of date before the guest started, or was stuck and blocked "
                  "another VM, so Davit replaced it.")

REASON(SHUTDOWN_TIMEOUT, "ShutdownTimeout", .places = IN_LAST_RUN,
       .meaning = "The guest did not shut down within its grace period, so its power was cut.",
       .remedy = "Read the guest's console with `kubectl davit logs --previous`.",
       .advice = "Run acpid or systemd in the guest, so that it reacts to the power button, or "
                 "raise `terminationGracePeriodSeconds`.")

REASON(GUEST_PANICKED, "GuestPanicked", .places = IN_LAST_RUN | IN_WHY_ONLY,
       .meaning = "The guest's kernel panicked.",
       .remedy = "Read the guest's console with `kubectl davit logs`. Correct its kernel, command "
                 "line or disks, and start the VM again.")

REASON(QEMU_FAILED, "QEMUFailed", .places = IN_LAST_RUN,
       .meaning = "QEMU could not start, exited with an error, or was killed.",
       .remedy =
           "Read the launcher's log and the guest's console with `kubectl davit logs --previous`.")

REASON(LAUNCHER_KILLED, "LauncherKilled", .places = IN_LAST_RUN,
       .meaning = "The launcher was killed before it could report an outcome.",
       .remedy = "Read the launcher's log with `kubectl davit logs --previous`.")

REASON(LAUNCHER_FAILED, "LauncherFailed", .places = IN_LAST_RUN,
       .meaning = "The launcher's container ended without a termination message that Davit can "
                  "read.",
       .remedy = "Read the launcher's log with `kubectl davit logs --previous`.")

REASON(OUT_OF_MEMORY, "OutOfMemory", .places = IN_LAST_RUN,
       .meaning = "The pod exceeded its memory limit.",
       .remedy = "Raise spec.resources.limits.memory, or the GPUClass's memoryOverhead.")

REASON(STOPPED_BY_KUBELET, "StoppedByKubelet", .places = IN_LAST_RUN,
       .meaning = "The kubelet stopped the guest, because the liveness probe failed or the node "
                  "shut down.",
       .remedy = "Read the guest's console with `kubectl davit logs --previous`.",
       .advice = "If the probe failed, correct the probe or the guest.")

REASON(EVICTED, "Evicted", .places = IN_LAST_RUN, .meaning = "The pod was evicted or preempted.",
       .remedy = "Start the VM again. Under the run policy Always or RerunOnFailure, Davit does "
                 "that for you.")

REASON(POD_DELETED, "PodDeleted", .places = IN_LAST_RUN,
       .meaning = "Something other than Davit deleted the pod.",
       .remedy = "Start the VM again. Under the run policy Always or RerunOnFailure, Davit does "
                 "that for you.")

REASON(POD_VANISHED, "PodVanished", .places = IN_LAST_RUN,
       .meaning = "The pod disappeared, and left no record of how it ended.",
       .remedy = "Start the VM again. Under the run policy Always or RerunOnFailure, Davit does "
                 "that for you.")

REASON(POD_FAILED, "PodFailed", .places = IN_LAST_RUN,
       .meaning = "Kubernetes failed the pod, for example because the kubelet rejected it.",
       .remedy = "Start the VM again. Under the run policy Always or RerunOnFailure, Davit does "
                 "that for you.")

REASON(DEVICE_UNAVAILABLE, "DeviceUnavailable", .places = IN_LAST_RUN | IN_VM_DEVICE_FAILING,
       .meaning =
           "The device plugin or the DRA driver gave the pod no device that the launcher can use.",
       .remedy = "Have an admin run `davit-node probe` on the node, and correct what it names.",
       .advice = "Use a device plugin that is made for VMs, and bind the card to `vfio-pci`.")

REASON(DEVICE_UNSUPPORTED, "DeviceUnsupported", .places = IN_LAST_RUN,
       .meaning = "Davit cannot pass through this model of GPU, such as a Grace Hopper's.",
       .remedy = "Give the VM GPUs of another class.")

REASON(IOMMU_GROUP_NOT_VIABLE, "IOMMUGroupNotViable", .places = IN_LAST_RUN | IN_VM_DEVICE_FAILING,
       .meaning = "Another PCI function in the card's IOMMU group is bound to a host driver.",
       .remedy = "Have an admin run `davit-node probe` on the node, and correct what it names.",
       .advice = "Bind the function that the message names to `vfio-pci`.")

REASON(DEVICE_BUSY, "DeviceBusy", .places = IN_LAST_RUN | IN_VM_DEVICE_FAILING,
       .meaning = "Another process still has the device open.",
       .remedy = "Have an admin end the process on the node that has the device open.",
       .advice = "Never delete a VM's pod by force, because its QEMU may go on running.")

REASON(DEVICE_FAILED, "DeviceFailed", .places = IN_LAST_RUN | IN_VM_DEVICE_FAILING,
       .meaning = "QEMU could not set a device up, or stopped the guest after a hardware error.",
       .remedy = "Have an admin run `davit-node probe` on the node, and correct what it names.",
       .advice = "Read the node's kernel log too.")

REASON(
    DISK_BUSY, "DiskBusy", .places = IN_LAST_RUN,
    .meaning = "Another process still has the disk open.",
    .remedy = "Stop the other VM that has the disk, or make the disk readOnly in both VMs.",
    .advice = "If no VM has the disk, end the process that does. Never delete a VM's pod by force.")

REASON(MEMLOCK_TOO_LOW, "MemlockTooLow", .places = IN_LAST_RUN,
       .meaning = "The pod cannot lock the guest's memory, because it lacks `IPC_LOCK` or does not "
                  "run as root.",
       .remedy = "Have an admin exempt the VM's pod from the policy or webhook that takes away "
                 "IPC_LOCK or changes the pod's user.")

REASON(
    TOO_FEW_ADDRESS_BITS, "TooFewAddressBits", .places = IN_LAST_RUN,
    .meaning = "The guest's RAM and its devices' memory windows (BARs) do not fit into the address "
               "space of the node's CPU, or the RAM does not fit into that of the node's IOMMU.",
    .remedy = "Give the VM less memory, a lower memory.maxSize or fewer GPUs, as the message says. "
              "Or run the VM on a node with more address bits.",
    .advice = "An admin can also turn off resizable BARs in the node's firmware.")

REASON(KVM_UNAVAILABLE, "KVMUnavailable", .places = IN_LAST_RUN,
       .meaning = "The launcher cannot open `/dev/kvm`.",
       .remedy = "Have an admin run `davit-node probe` on the node, and correct what it names.",
       .advice = "Turn on virtualisation on the node, or set the chart's `emulation=true`.")

REASON(CPUS_NOT_DEDICATED, "CPUsNotDedicated", .places = IN_LAST_RUN,
       .meaning = "The VM asks for dedicated CPUs, but its pod has no CPUs of its own.",
       .remedy = "Run the VM on a node whose kubelet has `cpuManagerPolicy: static`, or remove the "
                 "VM's dedicatedCPUPlacement.")

REASON(CPU_MODEL_UNAVAILABLE, "CPUModelUnavailable", .places = IN_LAST_RUN,
       .meaning = "The node's processor lacks features of the VM's `cpu.model`.",
       .remedy = "Set `cpu.model` to an older model or to `host`, or give the VM a `nodeSelector` "
                 "for nodes that have this processor.")

REASON(MIGRATED, "Migrated", .places = IN_LAST_RUN,
       .meaning = "The pod has sent its guest to another pod.",
       .remedy = "If the VM does not run, the pod that received the guest has ended too. Start the "
                 "VM with `kubectl davit start`.")

REASON(MIGRATION_LOST, "MigrationLost", .places = IN_LAST_RUN,
       .meaning = "The pod was the target of a migration, but the guest stayed where it was.",
       .remedy = "Look at the VirtualMachineMigration for the cause.")

REASON(MACHINE_MISMATCH, "MachineMismatch", .places = IN_LAST_RUN,
       .meaning = "The pod cannot give a migrating or suspended guest the hardware that it had, "
                  "for example because a disk's image has changed.",
       .remedy = "Undo the change that the message names, or restart the VM.")

REASON(CPU_INCOMPATIBLE, "CPUIncompatible", .places = IN_LAST_RUN,
       .meaning = "The node's processor lacks something that a migrating or suspended guest was "
                  "started with.",
       .remedy = "Choose a node with the same processor. To move between different ones, set "
                 "`cpu.model` to a model that they all have, and restart the VM.")

REASON(
    GUEST_NOT_LOADED, "GuestNotLoaded", .places = IN_LAST_RUN,
    .meaning = "QEMU ended before it had loaded the state of a migrating or suspended guest.",
    .remedy =
        "Correct the error that the message quotes from QEMU, and migrate or start the VM again.")

REASON(MIGRATION_CANCELLED, "MigrationCancelled", .places = IN_MIGRATION_FAILURE,
       .meaning = "The migration was cancelled, or the VM was stopped or reset meanwhile. A "
                  "migration that is restored from a backup ends this way too.",
       .remedy = "Migrate the VM again if you still want it moved.")

REASON(GPU_NOT_RELEASED, "GPUNotReleased", .places = IN_MIGRATION_FAILURE,
       .meaning = "The guest did not release its GPUs, or its hook failed. The guest keeps running "
                  "where it was, with all its GPUs.",
       .remedy =
           "Stop the programs that use the GPUs, or correct the guest's hook, and migrate again.",
       .advice = "See [The hook](gpu-migration.md#the-hook).")

REASON(MIGRATION_BLOCKED, "MigrationBlocked", .places = IN_MIGRATION_FAILURE,
       .meaning = "The guest has a device or a setting that cannot migrate.",
       .remedy = "Remove what the message names, and restart the VM. Or move the VM by restarting "
                 "it, without a migration.")

REASON(MIGRATION_TARGET_UNREACHABLE, "MigrationTargetUnreachable", .places = IN_MIGRATION_FAILURE,
       .meaning = "The VM's pod cannot connect to the target pod.",
       .remedy =
           "Let the namespace's NetworkPolicies allow TCP ports 10816 and 10817 between VM pods.")

REASON(
    MIGRATION_STALLED, "MigrationStalled", .places = IN_MIGRATION_FAILURE,
    .meaning = "No data has reached the target for too long.",
    .remedy = "Check the target's node and the network between the two nodes, and migrate again.")

REASON(MIGRATION_NOT_CONVERGING, "MigrationNotConverging", .places = IN_MIGRATION_FAILURE,
       .meaning = "The guest changes its memory or its disks faster than they can be sent, even "
                  "while it is slowed down.",
       .remedy = "Migrate when the guest is less busy, or over a faster network.")

REASON(MIGRATION_UNATTENDED, "MigrationUnattended", .places = IN_MIGRATION_FAILURE,
       .meaning = "The guest was ready to switch to the target pod, but the controller did not "
                  "order the switch in time.",
       .remedy = "Check that the controller runs, and migrate again.")

REASON(MIGRATION_BROKEN, "MigrationBroken", .places = IN_MIGRATION_FAILURE,
       .meaning = "QEMU has failed to send the guest, usually because the target pod has ended, or "
                  "a disk was lost during the migration.",
       .remedy = "Read the message and the target pod's log, and migrate again.")

REASON(MACHINE_CHANGED, "MachineChanged", .places = IN_MIGRATION_FAILURE,
       .meaning = "The guest's size or its disks have changed since the target pod was made.",
       .remedy = "Migrate again.")

REASON(DISK_UNUSABLE, "DiskUnusable", .places = IN_LAST_RUN,
       .meaning = "The launcher could not set up a disk or another volume.",
       .remedy = "Correct the volume as the message says, and start the VM again.")

REASON(TRANSFER_READY, "TransferReady", .places = IN_TRANSFER_READY,
       .meaning = "The pod of an upload or a download is running.")

REASON(VOLUME_NEEDS_NODE, "VolumeNeedsNode", .places = IN_TRANSFER_READY,
       .meaning = "An upload would bind the volume to a node, and no node is known to suit its VM.",
       .remedy = "Create or correct the VM first, or run the upload with --node or --force-bind.")

REASON(TRANSFER_EXPIRED, "TransferExpired", .places = IN_TRANSFER_READY,
       .meaning = "The pod of an upload or a download did not start in time.",
       .remedy = "Remove the cause that the message gives, or raise --timeout, and try again.")

REASON(TRANSFER_ENDED, "TransferEnded", .places = IN_TRANSFER_READY,
       .meaning = "The pod of an upload or a download has ended. The command reports the result.")

REASON(STATE_UNUSABLE, "StateUnusable", .places = IN_LAST_RUN,
       .meaning = "The state volume cannot be written, belongs to another VM, or has a damaged "
                  "file. Davit has not replaced that file.",
       .remedy = "Do as the message says, restore a snapshot, or give the VM a new stateVolume. A "
                 "new one has an empty TPM, so BitLocker will ask for its recovery key.")

REASON(BINDING_UNSUPPORTED, "BindingUnsupported", .places = IN_LAST_RUN,
       .meaning = "The network plugin gave the pod a link that cannot be bridged, such as Cilium's "
                  "netkit.",
       .remedy = "On the pod's network, give the interface the binding masquerade. On a "
                 "Multus network, use a plugin that makes a veth pair.",
       .advice = "See [the table of network plugins](networking.md#network-plugins).")

REASON(NETWORK_FAILED, "NetworkFailed", .places = IN_LAST_RUN,
       .meaning = "The launcher could not set up the guest's network.",
       .remedy = "Correct what the message names, such as a kernel module that the node lacks, and "
                 "start the VM again.")

REASON(
    CAPABILITIES_NOT_DROPPED, "CapabilitiesNotDropped", .places = IN_LAST_RUN,
    .meaning = "The launcher could not give up its network capabilities, so it did not start QEMU.",
    .remedy = "Have an admin let the pod call capget, capset and prctl, in its seccomp profile or "
              "security policy.")

REASON(SETUP_FAILED, "SetupFailed", .places = IN_LAST_RUN,
       .meaning = "An init container of the pod failed, so the launcher never started. That can be "
                  "one of Davit's, or one that a webhook has added.",
       .remedy =
           "Correct the cause that the message gives for that container, and start the VM again.")

REASON(
    INVALID_PLAN, "InvalidPlan", .places = IN_LAST_RUN,
    .meaning =
        "The launcher cannot read the [plan](glossary.md#plan) that the controller wrote for it.",
    .remedy = "Have an admin check that the launcher's image is of the controller's release, and "
              "that no webhook changes the pod's annotation davit.dev/plan.")

/* A VM's other conditions */

REASON(UP_TO_DATE, "UpToDate", .places = IN_VM_RESTART_REQUIRED,
       .meaning = "No edit of the VM is waiting for a restart.")

REASON(SPEC_CHANGED, "SpecChanged", .places = IN_VM_GUEST | IN_VM_RESTART_REQUIRED,
       .meaning = "The VM's spec was edited after its pod was created.",
       .remedy = "Apply the change with `kubectl davit restart`.")

REASON(METADATA_CHANGED, "MetadataChanged", .places = IN_VM_RESTART_REQUIRED,
       .meaning =
           "A [label or annotation](lifecycle.md#labels-and-annotations) has changed that only "
           "a new pod can take, or the cluster has refused the change to the pod.",
       .remedy = "Apply the change with `kubectl davit restart`.")

REASON(LAUNCHER_OUTDATED, "LauncherOutdated",
       .places = IN_VM_GUEST | IN_VM_RESTART_REQUIRED | IN_VM_RESIZED | IN_SNAPSHOT_READY |
                 IN_VOLUME_STATUS | IN_VM_MIGRATABLE | IN_MIGRATION | IN_VM_IDLE,
       .meaning = "The VM's pod runs a launcher that is too old for something that the controller "
                  "has asked of it.",
       .remedy = "Restart the VM. If the reason stays, have an admin check that the launcher's "
                 "image is of the controller's release.")

REASON(
    RESIZE_NEEDS_RESTART, "ResizeNeedsRestart", .places = IN_VM_RESTART_REQUIRED | IN_VM_RESIZED,
    .meaning =
        "The VM asks for fewer vCPUs than its guest has, or for less memory than the guest started "
        "with. Or the spec has another edit that needs a restart, and the new size waits for that.",
    .remedy = "`kubectl davit restart` gives the guest its new size. Or undo the edit.")

REASON(
    RESIZE_DEFERRED, "ResizeDeferred", .places = IN_VM_RESTART_REQUIRED | IN_VM_RESIZED,
    .meaning =
        "The VM's node has no room for the new size now. The guest grows as soon as there is room.",
    .remedy = "Wait, or end other pods on the VM's node. Or restart the VM, so that it can go "
              "to another node.")

REASON(RESIZE_REFUSED, "ResizeRefused", .places = IN_VM_RESTART_REQUIRED | IN_VM_RESIZED,
       .meaning = "The API server, the kubelet or QEMU refuses the new size. For example, a quota "
                  "is used up, or the cluster cannot resize a running pod.",
       .remedy =
           "Remove the cause that the message names, or ask for less. A restart helps if only "
           "the node or the version of Kubernetes is in the way.",
       .advice = "A size that a quota or a LimitRange forbids would keep the VM from starting "
                 "again.")

REASON(GUEST_NOT_RESIZED, "GuestNotResized", .places = IN_VM_RESTART_REQUIRED | IN_VM_RESIZED,
       .meaning = "The guest does not take its new memory, or cannot give memory back.",
       .remedy = "In the guest, load the driver virtio_mem and bring new memory online, or free "
                 "some memory. Or restart the VM.",
       .advice = "See [what the guest needs](changing.md#what-the-guest-needs).")

REASON(SIZE_REACHED, "SizeReached", .places = IN_VM_RESIZED,
       .meaning = "The guest has the vCPUs, memory and disk sizes that are asked for.")

REASON(RESIZING, "Resizing", .places = IN_VM_RESIZED,
       .meaning = "The VM's pod, its guest or one of its PVCs is changing its size.")

REASON(DISK_NOT_GROWN, "DiskNotGrown", .places = IN_VM_RESIZED,
       .meaning =
           "A PVC has grown, but the guest's disk on it cannot be enlarged. Davit keeps trying.",
       .remedy = "Check that the volume has really grown on the node, and that its disk.img is a "
                 "raw disk.")

REASON(RECOVERED, "Recovered", .places = IN_VM_DEVICE_FAILING,
       .meaning = "A device made earlier starts fail. Since then the guest has started, or a run "
                  "has ended for another cause or on another node.")

REASON(WAITING, "Waiting", .places = IN_VM_QUEUED,
       .meaning = "The VM waits, and keeps its [place in the "
                  "queue](lifecycle.md#vms-that-share-a-claim-or-a-disk) for what it shares with "
                  "other VMs. The condition `Ready` says what it waits for.")

/* Idle guests */

REASON(IDLE_WARNING, "IdleWarning", .places = IN_VM_IDLE,
       .meaning = "The guest has been idle for most of the time that its idle rule allows.",
       .remedy = "Use the guest, for example by pressing a key in `kubectl davit console`.")

REASON(IDLE_WARNING_CANCELLED, "IdleWarningCancelled", .places = IN_VM_IDLE,
       .meaning = "The guest was used after a warning, or its idle rule was changed.")

REASON(IDLE_SHUTDOWN, "IdleShutdown", .places = IN_VM_READY | IN_LAST_RUN | IN_VM_IDLE,
       .meaning = "An idle rule, of the VM or of its GPUClass, has shut the guest down. The VM "
                  "stays off under every run policy.",
       .remedy = "Start the VM with `kubectl davit start`.")

REASON(IDLE_SUSPEND, "IdleSuspend", .places = IN_VM_IDLE,
       .meaning = "An idle rule, of the VM or of its GPUClass, has asked for the guest to be "
                  "suspended.")

REASON(IDLE_CANNOT_SUSPEND, "IdleCannotSuspend", .places = IN_VM_IDLE,
       .meaning = "The idle rule asks for a suspension, which is impossible or has failed. The "
                  "guest goes on running, unless another rule shuts it down.",
       .remedy = "Remove the cause that the message gives, or set spec.idle.action to Shutdown.")

REASON(IDLE_UNKNOWN, "IdleUnknown", .places = IN_VM_IDLE,
       .meaning = "The controller cannot ask the launcher whether the guest is idle, so it leaves "
                  "the guest running.",
       .remedy = "Have an admin check that the controller may use pods/exec, and that the API "
                 "server can reach the node.")

/* Drains */

REASON(EVICTION_WAITS_FOR_MIGRATION, "EvictionWaitsForMigration", .places = IN_VM_EVICTION_BLOCKED,
       .meaning = "Something, such as a drain, wants to evict the VM's pod. The eviction waits "
                  "while the guest migrates.",
       .remedy = "Wait; `kubectl get virtualmachinemigrations` shows the progress.")

REASON(EVICTION_CANNOT_MIGRATE, "EvictionCannotMigrate", .places = IN_VM_EVICTION_BLOCKED,
       .meaning = "A drain is blocked, because the VM's evictionStrategy asks for a migration and "
                  "none can begin.",
       .remedy = "Remove the cause that the message gives, stop the VM, or set "
                 "spec.evictionStrategy to Restart.")

REASON(EVICTION_MIGRATION_FAILED, "EvictionMigrationFailed", .places = IN_VM_EVICTION_BLOCKED,
       .meaning = "A drain is blocked, because the guest's migration has failed. Davit tries again "
                  "after a growing delay.",
       .remedy = "Remove the cause that the message gives, stop the VM, or set "
                 "spec.evictionStrategy to Restart.")

REASON(EVICTION_IS_EXTERNAL, "EvictionIsExternal", .places = IN_VM_EVICTION_BLOCKED,
       .meaning = "A drain is blocked, because the VM's evictionStrategy is External.",
       .remedy = "Have whatever manages the VM move or stop it, or run `kubectl davit migrate`, "
                 "`restart` or `stop` yourself.")

REASON(EVICTION_ALLOWED, "EvictionAllowed", .places = IN_VM_EVICTION_BLOCKED,
       .meaning = "The guest cannot migrate, or its evictionStrategy was changed, so the next "
                  "eviction shuts it down.")

REASON(DISRUPTION_BUDGET_REFUSED, "DisruptionBudgetRefused", .places = IN_VM_EVICTION_BLOCKED,
       .meaning = "The VM's PodDisruptionBudget cannot be set up. The guest is protected from a "
                  "drain only while Davit's webhooks answer.",
       .remedy = "Remove the cause that the message gives, such as a quota on such budgets.")

/* The guest agent and SSH keys */

REASON(SSH_KEYS_IN_PLACE, "SSHKeysInPlace", .places = IN_VM_GUEST,
       .meaning =
           "Each user's authorized_keys had the keys of its Secrets when the guest was last asked.")

REASON(SSH_KEYS_PENDING, "SSHKeysPending", .places = IN_VM_GUEST,
       .meaning = "The guest has just started, or its keys are being updated.",
       .remedy = "Wait. `kubectl davit guest` asks the guest now.")

REASON(SSH_KEY_SECRET_MISSING, "SSHKeySecretMissing", .places = IN_VM_GUEST,
       .meaning = "A Secret in spec.sshKeys does not exist in the VM's namespace, or has no data.",
       .remedy =
           "Create the Secret, and check with `kubectl davit guest`. The guest needs no restart.")

REASON(
    SSH_KEY_INVALID, "SSHKeyInvalid", .places = IN_VM_GUEST,
    .meaning =
        "A Secret in spec.sshKeys has something that is not a public key. Its other keys are used.",
    .remedy = "Correct the entry that the message names, and check with `kubectl davit guest`.")

REASON(NO_GUEST_AGENT, "NoGuestAgent", .places = IN_VM_GUEST,
       .meaning = "The guest runs no qemu-guest-agent, or the agent cannot answer now.",
       .remedy =
           "Install and start qemu-guest-agent in the guest, and check with `kubectl davit guest`.")

REASON(GUEST_USER_MISSING, "GuestUserMissing", .places = IN_VM_GUEST,
       .meaning = "The guest has no user of the name in spec.sshKeys. Davit keeps trying.",
       .remedy = "Create the user in the guest, or correct the name and restart the VM.")

REASON(AGENT_COMMAND_DISABLED, "AgentCommandDisabled", .places = IN_VM_GUEST,
       .meaning = "The guest's agent is too old to manage SSH keys, or is set up to refuse that.",
       .remedy = "Update the agent, or allow its three guest-ssh commands in its configuration.")

REASON(SSH_KEYS_NOT_WRITTEN, "SSHKeysNotWritten", .places = IN_VM_GUEST,
       .meaning = "The agent could not read or write a user's authorized_keys. Davit keeps trying.",
       .remedy = "Correct what the message names. Under SELinux, run `setsebool -P "
                 "virt_qemu_ga_manage_ssh on` in the guest.")

REASON(
    LAUNCHER_UNREACHABLE, "LauncherUnreachable", .places = IN_VM_GUEST,
    .meaning = "The controller could not reach the VM's pod, so status.guest may be out of date.",
    .remedy = "Try again. Have an admin check that the API server reaches the node's kubelet.")

/* Claims */

REASON(BOUND, "Bound", .places = IN_CLAIM_BOUND, .meaning = "The claim holds its GPUs.")

REASON(SAVING_UP, "SavingUp", .places = IN_CLAIM_BOUND,
       .meaning = "The claim has waited for its class's `saveUpAfter`, so the GPUs that come free "
                  "on one node are kept for it.",
       .remedy = "Wait for the other users of that node to finish. `kubectl davit gpus` shows who "
                 "has its GPUs.")

REASON(SCHEDULING, "Scheduling", .places = IN_CLAIM_BOUND | IN_MIGRATION,
       .meaning = "The scheduler is looking for a node for the claim's holder pod, or a quota "
                  "still counts the previous holder.",
       .remedy = "Wait; this passes by itself.")

REASON(MOVING, "Moving", .places = IN_CLAIM_BOUND,
       .meaning = "The claim is moving to a node where its VM can run.",
       .remedy = "Wait; this passes by itself.")

REASON(HOLDER_REFUSED, "HolderRefused", .places = IN_CLAIM_BOUND | IN_MIGRATION,
       .meaning = "A quota, a LimitRange or a policy refused the claim's holder pod, or the API "
                  "server refused its ResourceClaim.",
       .remedy = "Correct what the message names, or ask an admin to allow the pod. Davit tries "
                 "again by itself.",
       .advice = "See [Budgets](holds-admin.md#budgets).")

REASON(HOLDER_ENDED, "HolderEnded", .places = IN_CLAIM_BOUND | IN_MIGRATION,
       .meaning = "The claim's holder pod has ended or was deleted. The claim binds again by "
                  "itself.",
       .remedy = "Wait; the claim binds again by itself. If a migration has failed because of "
                 "this, migrate again.")

REASON(GPUS_LOST, "GPUsLost", .places = IN_CLAIM_BOUND,
       .meaning = "The hold ended because its node has too few GPUs. The claim binds again by "
                  "itself.",
       .remedy = "Wait; this passes by itself.")

REASON(NODE_GONE, "NodeGone", .places = IN_CLAIM_BOUND,
       .meaning = "The hold ended because its node was deleted. The claim binds again by itself.",
       .remedy = "Wait; this passes by itself.")

REASON(RELEASED, "Released", .places = IN_CLAIM_BOUND,
       .meaning = "The claim gave up its GPUs because they were idle for too long.",
       .remedy = "Start a VM that names the claim. The claim queues for GPUs again once that VM "
                 "waits for nothing else.",
       .advice = "See [Releasing idle GPUs](holds.md#releasing-idle-gpus).")

REASON(RELEASE_SCHEDULED, "ReleaseScheduled", .places = IN_CLAIM_BOUND,
       .meaning = "The claim holds its GPUs, but will give them up at `releaseAt` unless a VM uses "
                  "them.",
       .advice = "To keep the GPUs, start a VM that names the claim.")

REASON(GPUS_MISSING, "GPUsMissing", .places = IN_CLAIM_BOUND,
       .meaning = "The claim's node has been gone, or has offered too few GPUs, since "
                  "`shortSince`. The hold ends if that lasts.",
       .remedy = "Have an admin bring the node back, or check its cards and its device plugin. If "
                 "the hold ends, the claim binds again by itself.")

REASON(CANNOT_MOVE, "CannotMove", .places = IN_CLAIM_BOUND,
       .meaning = "The claim holds its GPUs on a node where its VM cannot run, and cannot get them "
                  "on another.",
       .remedy = "Free GPUs on a node that suits the VM, or loosen the VM's nodeSelector, affinity "
                 "or tolerations.")

REASON(DELETION_WAITS, "DeletionWaits", .places = IN_CLAIM_BOUND | IN_CLASS_READY,
       .meaning = "The object is being deleted, but a guest still uses the claim, or a claim still "
                  "holds GPUs of the class.",
       .advice = "For a claim, stop the VM that uses it. For a class, delete its claims.")

/* Classes */

REASON(READY, "Ready", .places = IN_CLASS_READY,
       .meaning = "VMs and claims can order GPUs of the class.")

REASON(NO_GPUS, "NoGPUs", .places = IN_CLASS_READY,
       .meaning =
           "No node offers the class's resource, or publishes a usable device of its DeviceClass.",
       .advice = "Check the class's `resourceName` or `deviceClassName`. If the name is right, "
                 "[prepare a node](gpu-nodes.md).")

REASON(ENFORCED, "Enforced", .places = IN_CLASS_ENFORCED,
       .meaning = "Other pods cannot take the class's held GPUs.")

REASON(WEBHOOK_MISSING, "WebhookMissing", .places = IN_CLASS_ENFORCED,
       .meaning = "The webhook that adds slots to other pods is not installed.",
       .advice = "Apply the chart again.")

REASON(POLICY_MISSING, "PolicyMissing", .places = IN_CLASS_ENFORCED,
       .meaning = "One of Davit's admission policies, or its binding, is not installed.",
       .advice = "Apply the chart again.")

REASON(NOT_REGISTERED, "NotRegistered", .places = IN_CLASS_ENFORCED,
       .meaning = "The webhook or the admission policy does not list the class yet.",
       .advice = "Wait for the controller to add it. If the reason stays, stop the tool that "
                 "[resets the list](holds-admin.md#other-peoples-pods).")

/* Shares */

REASON(ROOM_KEPT, "RoomKept", .places = IN_CLAIM_ROOM,
       .meaning = "The CPU and memory that come with the claim's GPUs are free, or in use by its "
                  "VM.")

REASON(ROOM_BORROWED, "RoomBorrowed", .places = IN_CLAIM_ROOM,
       .meaning = "Pods of a lower priority than the class's use a part of the share. The "
                  "scheduler preempts them when a VM starts, which delays the start by their "
                  "grace period.")

REASON(ROOM_TAKEN, "RoomTaken", .places = IN_CLAIM_ROOM,
       .meaning = "A part of the share is missing, and preemption would not bring it back. A VM "
                  "that needs the whole share may have to wait.",
       .remedy = "End the pods that are in the way, or start a smaller VM. An admin can list those "
                 "pods with `kubectl describe node`.",
       .advice = "See [Keeping other pods out](shares.md#keeping-other-pods-out).")

REASON(SHARES_FIT, "SharesFit", .places = IN_CLASS_SHARES,
       .meaning = "Every node has enough CPU and memory for the shares of all its GPUs.")

REASON(NODE_TOO_SMALL, "NodeTooSmall", .places = IN_CLASS_SHARES,
       .meaning = "The shares of a node's GPUs add up to more than the node has. The message has "
                  "the numbers.",
       .advice = "Lower `perGPU`, or give that node's GPUs a resource and a class of their own.")

REASON(PRIORITY_USABLE, "PriorityUsable", .places = IN_CLASS_SHARES,
       .meaning = "The class's VMs can preempt pods of a lower priority.")

REASON(PRIORITY_CLASS_MISSING, "PriorityClassMissing", .places = IN_CLASS_SHARES,
       .meaning = "The PriorityClass that the class's `priorityClassName` names does not exist, so "
                  "the API server refuses the pods of the class's VMs.",
       .advice = "Create the PriorityClass, or correct the name.")

REASON(PRIORITY_CLASS_UNFIT, "PriorityClassUnfit", .places = IN_CLASS_SHARES,
       .meaning =
           "The PriorityClass that the class's `priorityClassName` names never preempts, or "
           "outranks the holder pods. In the second case the pods of the class's VMs are refused.",
       .advice = "Name a PriorityClass that preempts, with a value of at most 1000000.")

/* Snapshots */

REASON(SNAPSHOT_READY, "SnapshotReady", .places = IN_SNAPSHOT_READY,
       .meaning = "Every copy is whole and present, so the snapshot can be used.")

REASON(WAITING_FOR_VM, "WaitingForVM", .places = IN_SNAPSHOT_READY,
       .meaning = "The VM is missing or invalid, is starting, stopping, migrating or being "
                  "suspended, or runs with other volumes than its spec names.",
       .remedy = "Wait until the VM runs or has stopped, or correct what the message names. Stop a "
                 "VM that cannot start.")

REASON(WAITING_FOR_SNAPSHOT, "WaitingForSnapshot", .places = IN_SNAPSHOT_READY,
       .meaning = "An earlier snapshot of the same VM is still being taken.",
       .remedy = "Wait, or delete the earlier snapshot.")

REASON(PREPARING_COPIES, "PreparingCopies", .places = IN_SNAPSHOT_READY,
       .meaning = "The PVCs for the copies, or the pod that fills them, are not ready yet.",
       .remedy = "Wait. If this lasts, check that the StorageClass can make a volume of the size "
                 "of each disk, or name another class in a new snapshot.")

REASON(
    COPY_REFUSED, "CopyRefused", .places = IN_SNAPSHOT_READY,
    .meaning = "The API server refused a PVC, a pod or a VolumeSnapshot that the snapshot needs, "
               "most often because of a quota. Or the cluster has no support for CSI snapshots.",
    .remedy = "Delete older snapshots, or ask an admin to allow or install what the message names. "
              "Davit tries again by itself.")

REASON(COPYING, "Copying", .places = IN_SNAPSHOT_READY, .meaning = "Davit is copying the volumes.",
       .remedy = "Wait; the message shows the progress.")

REASON(WAITING_FOR_STORAGE, "WaitingForStorage", .places = IN_SNAPSHOT_READY,
       .meaning = "The storage has not finished one of the CSI VolumeSnapshots.",
       .remedy = "Wait; `kubectl describe volumesnapshot` shows more.")

REASON(
    SNAPSHOT_FAILED, "SnapshotFailed", .places = IN_SNAPSHOT_READY,
    .meaning = "The snapshot could not be taken. Its copies are deleted, and the VM is unharmed.",
    .remedy = "Correct what the message names, delete the snapshot, and take another.")

REASON(COPY_MISSING, "CopyMissing", .places = IN_SNAPSHOT_READY,
       .meaning = "A PVC or a VolumeSnapshot that held one of the copies is gone.",
       .remedy = "Delete the snapshot, and take another. After a restore from a backup, restore "
                 "the copy too.")

/* Migrations */

REASON(MIGRATABLE, "Migratable", .places = IN_VM_MIGRATABLE,
       .meaning = "Nothing ties the guest to its node.")

REASON(INTERFACE_NOT_MIGRATABLE, "InterfaceNotMigratable",
       .places = IN_VM_MIGRATABLE | IN_MIGRATION,
       .meaning = "An interface is bridged to the pod network, whose address would change, or uses "
                  "a card or a switch of the node, as `sriov` does.",
       .remedy = "Give that interface the binding `masquerade` or `user`, or `bridge` on a Multus "
                 "network. Then restart the VM.")

REASON(VOLUME_NOT_MIGRATABLE, "VolumeNotMigratable", .places = IN_VM_MIGRATABLE | IN_MIGRATION,
       .meaning = "A disk or the state volume is on a PVC that two nodes cannot mount at once.",
       .remedy = "Use a ReadWriteMany PVC on shared storage, or make the disk's volume "
                 "hotpluggable. Then restart the VM.")

REASON(
    FILE_SYSTEM_NOT_MIGRATABLE, "FileSystemNotMigratable",
    .places = IN_VM_MIGRATABLE | IN_MIGRATION,
    .meaning = "The VM shares a folder through virtiofs, whose server cannot move with the guest.",
    .remedy = "Make that volume a disk, and restart the VM.")

REASON(DEVICE_NOT_MIGRATABLE, "DeviceNotMigratable", .places = IN_VM_MIGRATABLE | IN_MIGRATION,
       .meaning = "The guest has a host device of its node that does not support VFIO migration.",
       .remedy = "Remove the device, and restart the VM.")

REASON(GPU_NOT_MIGRATABLE, "GPUNotMigratable", .places = IN_VM_MIGRATABLE | IN_MIGRATION,
       .meaning = "The guest has a GPU that does not support VFIO migration, and the VM does not "
                  "allow Davit to unplug it for a migration.",
       .remedy = "Set `onMigration: Replug` on each GPU, and restart the VM.",
       .advice = "A vGPU that supports [VFIO migration](gpu-migration.md#vgpus) needs no change.")

REASON(HOLDING_GPUS, "HoldingGPUs", .places = IN_MIGRATION,
       .meaning = "A claim of the VM is getting its [second hold](glossary.md#second-hold), or is "
                  "giving up one of its two holds.",
       .remedy = "Wait. If that takes long, run `kubectl describe gpuclaim` on the claim.")

REASON(MIGRATION_QUEUED, "MigrationQueued", .places = IN_MIGRATION,
       .meaning = "As many migrations as the limits allow are under way in the cluster, or on one "
                  "of the two nodes.",
       .remedy =
           "Wait, or raise the chart's values `migration.maxInCluster` and `migration.maxPerNode`.")

REASON(VM_BUSY, "VMBusy", .places = IN_MIGRATION,
       .meaning = "The VM is starting, or has another migration, a snapshot, a suspension, a "
                  "resize or a hotplug under way.",
       .remedy = "Wait. If that takes long, run `kubectl davit why` on the VM.")

REASON(PREPARING_TARGET, "PreparingTarget", .places = IN_MIGRATION,
       .meaning = "The pod that is to receive the guest is starting.",
       .remedy = "Wait. If that takes long, run `kubectl describe` on that pod.")

REASON(MIGRATING, "Migrating", .places = IN_VM_READY | IN_MIGRATION,
       .meaning = "The guest is being sent to another node. A VM has this reason only for the "
                  "moment in which its new pod takes over.")

REASON(MIGRATION_SUCCEEDED, "MigrationSucceeded", .places = IN_MIGRATION,
       .meaning = "The guest runs on the other node.")

REASON(VM_NOT_RUNNING, "VMNotRunning", .places = IN_MIGRATION,
       .meaning =
           "The VM does not exist or has no running guest, or its run ended during the migration.",
       .remedy = "Start the VM. If it is then on the wrong node, migrate it again.")

REASON(TARGET_UNSUITABLE, "TargetUnsuitable", .places = IN_MIGRATION,
       .meaning = "No node that was tried can run this guest as it is, for example because the "
                  "node's processor lacks a feature. The guest has not moved.",
       .remedy = "Use the migration's spec.nodeSelector to choose a node with the same processor "
                 "as the guest's node. To move between different processors, set `cpu.model` to a "
                 "model that they all have, and restart the VM.")

REASON(TARGET_FAILED, "TargetFailed", .places = IN_MIGRATION,
       .meaning = "The pod that was to receive the guest has ended, or its node was lost.",
       .remedy = "Remove the cause that the message gives, and migrate again.")

REASON(MIGRATION_TIMED_OUT, "MigrationTimedOut", .places = IN_MIGRATION,
       .meaning = "The target pod did not start in time, or the guest was not sent in time. The "
                  "guest has not moved.",
       .remedy = "Remove the cause that the message gives, or raise the chart's values "
                 "`migration.startTimeout` and `migration.sendTimeout`.")

/* Writes that are held back */

REASON(WRITE_FAILED, "WriteFailed", .places = IN_VM_READY | IN_SNAPSHOT_READY | IN_MIGRATION,
       .meaning = "The API server keeps refusing or failing one of the controller's writes. Any "
                  "object can get an Event with this reason.",
       .remedy = "Have an admin correct the policy, webhook or permission that the message names. "
                 "The write is tried again every minute.",
       .advice = "See [Back-off](back-off.md).")

REASON(WRITE_NOT_STORED, "WriteNotStored", .places = IN_VM_READY | IN_SNAPSHOT_READY | IN_MIGRATION,
       .meaning = "The API server drops or changes a field that the controller must store. Any "
                  "object can get an Event with this reason.",
       .remedy = "Have an admin apply this release's crds/, or stop the webhook that changes the "
                 "field.",
       .advice = "See [Back-off](back-off.md).")

REASON(WRITE_UNDONE, "WriteUndone", .places = IN_VM_READY | IN_SNAPSHOT_READY | IN_MIGRATION,
       .meaning = "Something keeps undoing one of the controller's writes. Any object can get an "
                  "Event with this reason.",
       .remedy = "Have an admin stop the tool that resets the object. The write is tried again "
                 "every minute.",
       .advice = "See [Back-off](back-off.md).")

/* Reasons that no condition has */

REASON(ATTACHED, "Attached", .places = IN_EVENT_ONLY,
       .meaning = "A VM has started to use the claim.")

REASON(SUSPEND_FAILED, "SuspendFailed", .places = IN_EVENT_ONLY,
       .meaning = "The guest could not be [suspended](suspend.md), and runs on. The VM's "
                  "`status.suspension` has the same message.",
       .remedy = "Correct the cause that the message gives, and suspend the VM again.")

REASON(POWER_ACTION_IGNORED, "PowerActionIgnored", .places = IN_EVENT_ONLY,
       .meaning = "The VM's `powerAction` does not apply in the VM's current state, so Davit "
                  "cleared the action and did nothing.",
       .advice = "Read the Event's message for the cause.")

REASON(RESCUE_PROMPT, "RescuePrompt", .places = IN_WHY_ONLY,
       .meaning = "The guest's boot has stopped, usually at a prompt of its firmware, GRUB, its "
                  "initramfs or systemd. Only the serial console shows this.",
       .remedy = "Read the cause with `kubectl davit logs`, and repair the guest with `kubectl "
                 "davit console`.")

REASON(DISK_NOT_RAW, "DiskNotRaw", .places = IN_WHY_ONLY,
       .meaning = "A persistent disk starts like a qcow2, VMDK, VHD or other image, or like a "
                  "packed file. Davit attaches every persistent disk as raw.",
       .remedy =
           "Stop the VM, and unpack the file or convert it with `qemu-img convert -O raw`. Or "
           "have `populate` import it into an empty volume.",
       .advice = "If the guest wrote those bytes itself, nothing needs to be done.")

REASON(
    REFERENCE_UNUSABLE, "ReferenceUnusable", .places = IN_WHY_ONLY,
    .meaning =
        "A Secret or ConfigMap that the VM names is missing, lacks its key, or has user data that "
        "cloud-init ignores. `kubectl davit why` reads that object with your own permissions.",
    .remedy = "Create or correct that object, or name another.")

REASON(NOT_SEEN, "NotSeen", .places = IN_WHY_ONLY,
       .meaning = "No controller has acted on the VM yet, or on its latest edit.",
       .remedy = "Check that the controller is running: `kubectl get pods -n davit-system`.")
