/* The names that the davit.dev API fixes. */
#pragma once

#include "plan/resources.h"

#define API_GROUP "davit.dev"
#define API_VERSION API_GROUP "/v1alpha1"

/* VMs can be served under this group instead. */
#define VIRTINK_GROUP "virt.virtink.smartx.com"
#define LABEL_VIRTINK_VM "virtink.io/vm.name"

/* Labels and annotations under this prefix are the controller's. */
#define RESERVED_PREFIX "davit.dev/"
#define LABEL_VM "davit.dev/vm"
#define LABEL_GROUP "davit.dev/anti-affinity-group"
#define LABEL_CLAIM "davit.dev/claim"
#define ANNOTATION_PLAN "davit.dev/plan"
#define ANNOTATION_CONTROL "davit.dev/control"
#define ANNOTATION_SPEC_HASH "davit.dev/spec-hash"
#define ANNOTATION_HOLDS "davit.dev/holds"
#define ANNOTATION_DESTINATION "davit.dev/destination"

#define SCHEDULING_GATE "davit.dev/unrecorded"
#define HOLDER_GATE "davit.dev/in-line"
#define FINALIZER_CLAIM "davit.dev/hold"
#define FINALIZER_CLASS "davit.dev/claims"
#define HOLDER_PRIORITY_CLASS "davit-holder"
