/* The names that the davit.dev API fixes. */
#pragma once

#define API_VERSION "davit.dev/v1alpha1"

/* Labels and annotations under this prefix are the controller's. */
#define RESERVED_PREFIX "davit.dev/"
#define LABEL_VM "davit.dev/vm"
#define LABEL_GROUP "davit.dev/anti-affinity-group"
#define LABEL_CLAIM "davit.dev/claim"
#define ANNOTATION_PLAN "davit.dev/plan"
#define ANNOTATION_SPEC_HASH "davit.dev/spec-hash"
#define ANNOTATION_HOLDS "davit.dev/holds"
#define ANNOTATION_DESTINATION "davit.dev/destination"

#define SCHEDULING_GATE "davit.dev/unrecorded"
#define HOLDER_GATE "davit.dev/in-line"
#define FINALIZER_CLAIM "davit.dev/hold"
#define FINALIZER_CLASS "davit.dev/claims"
#define HOLDER_PRIORITY_CLASS "davit-holder"

#define SLOT_PREFIX "gpuclass.davit.dev/"
/* Requested beside slots of any class, so that one quota can cover all classes. */
#define RESOURCE_ALL_SLOTS "davit.dev/managed-gpus"
#define RESOURCE_KVM "davit.dev/kvm"
#define RESOURCE_EMULATED_GPU "davit.dev/emulated-gpu"
