#include "api/own_kinds.h"

#include "api/gpu_claim.h"
#include "api/gpu_class.h"
#include "api/gpu_usage.h"
#include "api/group.h"
#include "api/vm.h"
#include "api/vm_migration.h"
#include "api/vm_pool.h"
#include "api/vm_snapshot.h"

const struct own_kind own_kinds[] = {
    {&vm_pool_resource, "VirtualMachinePools", .is_optional = true},
    {&vm_snapshot_resource, "VirtualMachineSnapshots", .is_optional = true},
    {&vm_migration_resource, "VirtualMachineMigrations", .is_optional = true, .holds_nothing = true,
     .follows_vm_group = true},
    {&vm_resource, "VirtualMachines", .follows_vm_group = true},
    {&gpu_claim_resource, "GPUClaims", FINALIZER_CLAIM},
    {&gpu_class_resource, "GPUClasses", FINALIZER_CLASS},
    {&gpu_usage_resource, "GPUUsages", .is_optional = true, .holds_nothing = true},
    {0},
};
