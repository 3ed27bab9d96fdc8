#include "cli/why/cures.h"

#include "base/text.h"

static const struct {
    const char *reasons;
    const char *cure;
} cures[] = {
    {"Stopped GuestShutdown Terminated PoweredOff", "Start it with `kubectl davit start`."},
    {"Paused", "Resume it with `kubectl davit resume`."},
    {"Starting Scheduling Stopping Rebooting Replacing Moving Released HolderEnded GPUsLost "
     "NodeGone",
     "Wait; this passes by itself."},
    {"Preparing", "Wait; `kubectl davit start` shows the progress."},
    {"NotSeen", "Check that the controller is running: `kubectl get pods -n davit-system`."},
    {"InvalidSpec InvalidPlan",
     "Correct the fields that are named. `kubectl davit render` checks a file."},
    {"GuestNotReady",
     "Look at the guest with `kubectl davit console`, or correct its readinessProbe."},
    {"WaitingForGPU",
     "Wait for GPUs to free up, or order fewer. `kubectl davit gpus` shows who has them."},
    {"ClassNotFound ClassInvalid ClassConflict ClassDeleting CountTooLarge",
     "Order what `kubectl get gpuclasses` offers, or ask an admin to correct the class."},
    {"ClaimNotFound ClaimDeleting", "Create the GPUClaim, or name another."},
    {"ClaimInUse", "Stop the VM that has the claim, or name another claim."},
    {"ClaimsOnDifferentNodes ClaimOnWrongNode CannotMove",
     "Free GPUs on a node that suits the VM, loosen its placement, or have the budget raised."},
    {"PodRefused HolderRefused",
     "Ask an admin to raise the quota or to allow the pod; it is tried again by itself."},
    {"GPUsDisabled EmulationDisabled", "Ask an admin to change the controller's settings."},
    {"Unschedulable GPUsMissing",
     "Ask for less, loosen the placement, or have an admin bring a node that suits."},
    {"WaitingForScheduler SchedulingGated",
     "Check spec.schedulerName, and whatever owns the pod's gates."},
    {"PodNameTaken WaitingForOldPod",
     "Delete the pod that is in the way, or remove its finalizers."},
    {"VolumeNotFound VolumeDeleting VolumeUnsuitable", "Create the volume, or name another."},
    {"WaitingForDataVolume", "Wait; `kubectl describe datavolume` shows the import."},
    {"VolumeInUse DiskBusy", "Stop the other VM, or make the disk readOnly in both."},
    {"NetworkNotFound NetworkUnsuitable", "Create or correct the NetworkAttachmentDefinition."},
    {"ImageUnavailable",
     "Correct the image's name, or give the default service account a pull secret."},
    {"WaitingForNode ContainerStuck NodeNotReady",
     "Have an admin look at the node; `kubectl describe pod` shows its complaints."},
    {"DiskFull", "Enlarge the volume, or free space on it or its node. The guest then goes on."},
    {"DiskUnusable SetupFailed", "Correct the volume as the message says, and start the VM again."},
    {"DeviceUnavailable IOMMUGroupNotViable DeviceBusy DeviceFailed KVMUnavailable",
     "Have an admin run `davit-node probe` on the node, and correct what it names."},
    {"MemlockTooLow TooFewAddressBits CPUsNotDedicated NetworkFailed",
     "Have an admin correct the node as the message says."},
    {"OutOfMemory", "Raise spec.resources.limits.memory, or the class's memoryOverhead."},
    {"GuestPanicked QEMUFailed StoppedByKubelet ShutdownTimeout LauncherKilled LauncherFailed",
     "Start it again, and follow its console with `kubectl logs -f`."},
    {"Evicted PodDeleted PodVanished PodFailed",
     "Start it again. Under the run policy Always or RerunOnFailure that happens by itself."},
};

const char *cure_for(const char *reason)
{
    for (size_t i = 0; i < ARRAY_LEN(cures); i++) {
        if (text_has_word(cures[i].reasons, reason))
            return cures[i].cure;
    }
    return NULL;
}
