/* A VM's UUID and MAC addresses, through admission and the controller's writes. The helpers play
 * the API server; test/integration/test_identity.py has the real one. */
#include "api/strict.h"
#include "cluster/vm_record.h"
#include "controller/webhook/admit.h"
#include "pod/vm_pod.h"
#include "support.h"

#define OWN_MAC "52:54:00:ab:cd:ef"
#define OWN_UUID "3f2b8c1e-6a52-4c57-9d0c-7b1f6f0a7a01"

#define MANIFEST(instance)                                               \
    "{metadata: {namespace: team, name: a}, spec: {instance: {" instance \
    "interfaces: [{name: left}, {name: given, mac: '" OWN_MAC "'}]}, "   \
    "networks: [{name: left, pod: {}}, {name: given, multus: {networkName: lan}}]}}"

/* Each test that loops over this table runs without the webhooks, and with them. */
static const bool has_webhooks[] = {false, true};

struct guest {
    const char *uuid;
    const char *left_mac;
    const char *given_mac;
};

static json_object *copy_of(json_object *json)
{
    return json_from_text(json_text(json));
}

static void set_metadata(json_object *vm, const char *key, const char *value)
{
    json_object_object_del(jget(vm, "metadata"), key);
    jset(jget(vm, "metadata"), key, jstr(value));
}

static void run_webhook(struct admission_review *review)
{
    const struct admit_context context = {
        .cluster = scene_resolve(yaml_documents("kind: Node"), false)->context,
        .classes_are_live = true,
    };

    admit_default_vm(review, &context);
}

/* Changes `vm` in place. The API server may call a webhook twice, which must change no more. */
static void admit(json_object *vm, json_object *old)
{
    CLEANUP(admission_review)
    struct admission_review review = {.object = json_object_get(vm),
                                      .old_object = json_object_get(old)};

    run_webhook(&review);
    ck_assert_msg(review.faults.paths.len == 0, "%s", review.faults.messages.items[0]);
    json_object_put(STEAL(review.patch));
    run_webhook(&review);
    ck_assert_msg(!review.patch, "%s", json_text(review.patch));
}

static const struct vm_record *cached(json_object *vm)
{
    CLEANUP(json) json_object *json = copy_of(vm);
    CLEANUP(kube_object) struct kube_object *meta = kube_object_new(json, sizeof(struct vm_record));
    struct vm_record *record = ARENA_NEW(&test_arena, struct vm_record);
    const struct vm_record *decoded = (const struct vm_record *)meta;

    vm_record_decode(json, meta);

    CLEANUP(json) json_object *source = packed_json_parse(decoded->source);
    record->source = packed_json_new(source, false, &test_arena);
    record->spec_hash = arena_strdup(&test_arena, decoded->spec_hash);
    return record;
}

static void merge(json_object *target, json_object *patch)
{
    json_object_object_foreach(patch, key, value) {
        if (json_object_is_type(value, json_type_object))
            merge(jensure_object(target, key), value);
        else if (value)
            jset(target, key, json_object_get(value));
        else
            json_object_object_del(target, key);
    }
}

/* Makes the controller's writes, and returns their number. */
static int reconcile(json_object *vm)
{
    CLEANUP(kube_object) struct kube_object *meta = kube_object_new(vm, sizeof(*meta));

    for (int writes = 0; writes <= 2; writes++) {
        struct identity_write write = identity_next_write(vm, meta, &test_arena);

        if (write.patch)
            merge(vm, keep(json_from_text(write.patch)));
        else if (write.copy)
            jset(vm, "status", JOBJ({"identity", fields_encode(vm_identity_fields, write.copy)}));
        else
            return writes;
    }
    ck_abort_msg("the writes do not end: %s", json_text(vm));
    return -1;
}

/* What the guest would get, if it started from the controller's cache now. */
static struct guest guest_of(json_object *stored)
{
    CLEANUP(json) json_object *json = packed_json_parse(cached(stored)->source);
    CLEANUP(kube_object) struct kube_object *meta = kube_object_new(stored, sizeof(*meta));
    struct error err;
    struct vm vm;

    ck_assert_int_eq(vm_decode(json, meta, &vm, &test_arena, &err), 0);
    return (struct guest){
        text_or(vm.uuid, vm.identity.uuid),
        vm_identity_mac(&vm.identity, "left", vm.interfaces[0].mac),
        vm_identity_mac(&vm.identity, "given", vm.interfaces[1].mac),
    };
}

static void assert_guest(json_object *vm, struct guest expected)
{
    struct guest got = guest_of(vm);

    ck_assert_str_eq(got.uuid, expected.uuid);
    ck_assert_str_eq(got.left_mac, expected.left_mac);
    ck_assert_str_eq(got.given_mac, expected.given_mac);
}

/* The controller's writes only record what the guest would have got anyway. */
static json_object *settle(json_object *vm)
{
    struct guest before = guest_of(vm);

    reconcile(vm);
    assert_guest(vm, before);
    return vm;
}

static void assign_uid(json_object *vm)
{
    static unsigned count;

    set_metadata(vm, "uid", arena_printf(&test_arena, "%08x-0000-4000-8000-000000000000", ++count));
}

static json_object *create(json_object *manifest, bool webhooks)
{
    json_object *vm = keep(copy_of(manifest));

    set_metadata(vm, "uid", NULL);
    json_object_object_del(jget(vm, "metadata"), "managedFields");
    json_object_object_del(vm, "status");
    if (webhooks)
        admit(vm, NULL);
    if (!jget(vm, "metadata.name"))
        set_metadata(vm, "name", "generated");
    assign_uid(vm);
    return settle(vm);
}

static json_object *replace(json_object *stored, json_object *manifest, bool webhooks)
{
    json_object *vm = keep(copy_of(manifest));

    set_metadata(vm, "uid", jget_str(stored, "metadata.uid"));
    json_object_object_del(vm, "status");
    if (webhooks)
        admit(vm, stored);
    jset(vm, "status", json_object_get(jget(stored, "status")));
    return settle(vm);
}

static json_object *renamed(json_object *vm, const char *key, const char *value)
{
    json_object *copy = keep(copy_of(vm));

    set_metadata(copy, key, value);
    return copy;
}

TABLE_TEST(a_restored_vm_keeps_its_identity_through_a_replace, has_webhooks)
{
    json_object *manifest = yaml(MANIFEST(""));
    json_object *original = create(manifest, has_webhooks[_i]);
    struct guest guest = guest_of(original);

    ck_assert_str_eq(guest.uuid, jget_str(original, "metadata.uid"));
    ck_assert_str_eq(guest.given_mac, OWN_MAC);
    ck_assert_int_eq(jget(original, "status.identity") != NULL, has_webhooks[_i]);

    for (size_t i = 0; i < ARRAY_LEN(has_webhooks); i++) {
        json_object *restored = create(create(original, has_webhooks[i]), has_webhooks[i]);

        assert_guest(replace(original, manifest, has_webhooks[i]), guest);
        assert_guest(restored, guest);
        assert_guest(replace(restored, manifest, false), guest);
        assert_guest(create(replace(restored, manifest, false), false), guest);
        json_object_object_del(restored, "status");
        assert_guest(replace(restored, manifest, true), guest);
    }
}

static const struct {
    const char *key;
    const char *value;
    bool webhooks;
} copies[] = {
    {"name", "b", true},   {"name", "b", false},       {"name", NULL, true},
    {"name", NULL, false}, {"namespace", "lab", true}, {"namespace", "lab", false},
};

TABLE_TEST(a_copy_gets_new_generated_values_and_keeps_the_authors, copies)
{
    json_object *original = create(yaml(MANIFEST("")), true);
    json_object *manifest = renamed(original, copies[_i].key, copies[_i].value);
    json_object *copy = create(manifest, copies[_i].webhooks);
    struct guest guest = guest_of(copy);

    ck_assert_str_ne(guest.uuid, guest_of(original).uuid);
    ck_assert_str_ne(guest.left_mac, guest_of(original).left_mac);
    ck_assert_str_eq(guest.given_mac, OWN_MAC);

    set_metadata(manifest, "name", jget_str(copy, "metadata.name"));
    assert_guest(replace(copy, manifest, copies[_i].webhooks), guest);
    assert_guest(replace(copy, manifest, true), guest);
    assert_guest(create(copy, copies[_i].webhooks), guest);

    struct guest third = guest_of(create(renamed(copy, "name", "c"), copies[_i].webhooks));
    ck_assert_str_ne(third.left_mac, guest.left_mac);
    ck_assert_str_ne(third.left_mac, guest_of(original).left_mac);
}

TABLE_TEST(a_written_uuid_stays_and_fixes_the_macs_of_one_name, has_webhooks)
{
    json_object *manifest = yaml(MANIFEST("uuid: " OWN_UUID ", "));
    json_object *vm = create(manifest, has_webhooks[_i]);
    struct guest copy = guest_of(create(renamed(vm, "name", "b"), has_webhooks[_i]));

    ck_assert_str_eq(guest_of(vm).uuid, OWN_UUID);
    assert_guest(create(manifest, has_webhooks[_i]), guest_of(vm));
    ck_assert_str_eq(copy.uuid, OWN_UUID);
    ck_assert_str_ne(copy.left_mac, guest_of(vm).left_mac);
}

TEST(generated_macs_are_local_unicast_and_vary_in_46_bits)
{
    uint8_t ever_set[6] = {0};
    uint8_t ever_clear[6] = {0};
    struct error err;
    struct mac mac;

    for (int i = 0; i < 48; i++) {
        CLEANUP(json) json_object *vm = copy_of(yaml(MANIFEST("")));

        admit(vm, NULL);
        ck_assert_int_eq(mac_parse(guest_of(vm).left_mac, &mac, &err), 0);
        for (size_t byte = 0; byte < sizeof(mac.bytes); byte++) {
            ever_set[byte] |= mac.bytes[byte];
            ever_clear[byte] |= ~mac.bytes[byte];
        }
    }
    ck_assert_mem_eq(ever_set, "\xfe\xff\xff\xff\xff\xff", 6);
    ck_assert_mem_eq(ever_clear, "\xfd\xff\xff\xff\xff\xff", 6);
}

/* The first release's webhook has written the first address, and the author the second. */
static const char released_vm[] =
    "metadata: {namespace: team, name: a, uid: " OWN_UUID ", managedFields: [{fieldsV1: {'f:spec': "
    "  {'f:instance': {'f:interfaces': {'k:{\"name\":\"left\"}': {}, "
    "                                   'k:{\"name\":\"given\"}': {'f:mac': {}}}}}}}]}\n"
    "spec: {instance: {interfaces: [{name: left, mac: '52:54:00:01:02:03'}, "
    "                               {name: given, mac: '" OWN_MAC "'}]}, "
    "       networks: [{name: left, pod: {}}, {name: given, multus: {networkName: lan}}]}";

TABLE_TEST(a_vm_of_the_first_release_can_be_restored_and_copied, has_webhooks)
{
    const struct guest guest = {OWN_UUID, "52:54:00:01:02:03", OWN_MAC};
    json_object *vm = yaml(released_vm);
    const char *spec_hash = cached(vm)->spec_hash;

    ck_assert_int_eq(reconcile(vm), 2);
    ck_assert_str_eq(cached(vm)->spec_hash, spec_hash);
    assert_guest(vm, guest);
    assert_guest(create(vm, has_webhooks[_i]), guest);

    struct guest copy = guest_of(create(renamed(vm, "name", "b"), has_webhooks[_i]));
    ck_assert_str_ne(copy.left_mac, guest.left_mac);
    ck_assert_str_eq(copy.given_mac, OWN_MAC);
}

TEST(putting_the_record_back_leaves_the_spec_alone)
{
    json_object *manifest = yaml(MANIFEST(""));
    json_object *vm = create(manifest, false);

    ck_assert_str_eq(cached(replace(vm, manifest, true))->spec_hash, cached(vm)->spec_hash);
}

TEST(the_record_stays_off_the_pod)
{
    json_object *vm =
        create(yaml("{metadata: {name: a}, spec: {instance: {interfaces: "
                    "[{name: left}, {name: given, mac: '" OWN_MAC "'}]}, networks: "
                    "[{name: left, pod: {}}, {name: given, multus: {networkName: lan}}]}}"),
               true);
    json_object *documents =
        yaml_documents("{kind: NetworkAttachmentDefinition, metadata: {name: lan}}");
    jappend(documents, json_object_get(vm));

    json_object *pod = keep(vm_pod_build(&scene_resolve(documents, false)->resolved));
    assert_contains(json_text(vm), "identity.davit.dev");
    ck_assert_ptr_null(strstr(json_text(pod), "identity.davit.dev"));
}

TEST(full_annotations_get_no_record_and_no_refusal)
{
    json_object *vm = yaml(MANIFEST(""));
    const char *filler = arena_printf(&test_arena, "%*s", ANNOTATIONS_MAX_BYTES - 50, "");

    jset(jget(vm, "metadata"), "annotations", JOBJ({"kubectl.kubernetes.io/x", jstr(filler)}));
    ck_assert_uint_le(annotations_size(create(vm, true)), ANNOTATIONS_MAX_BYTES);
}

static const struct {
    const char *record;
    const char *uuid;
    const char *fault;
} bad_input[] = {
    {"{", OWN_UUID, "is not an identity record"},
    {"{\"uuid\":\"x\"}", OWN_UUID, "uuid: \"x\" is not a UUID"},
    {"{\"macs\":[{\"interface\":\"left\",\"mac\":\"x\"}]}", OWN_UUID, "macs[0].mac: \"x\" is not"},
    {"{}", "3f2b8c1e6a524c579d0c7b1f6f0a7a01", "is not a UUID"},
    {"{}", "00000000-0000-0000-0000-000000000000", "has no UUID"},
    {"{}", "FFFFFFFF-ffff-ffff-ffff-ffffffffffff", "has no UUID"},
};

TABLE_TEST(a_bad_record_or_uuid_is_refused, bad_input)
{
    CLEANUP(admission_review) struct admission_review review = {0};

    review.object = json_object_get(create(yaml(MANIFEST("")), true));
    json_object_object_foreach(jget(review.object, "metadata.annotations"), key, value) {
        (void)key;
        json_object_set_string(value, bad_input[_i].record);
    }
    jset(jget(review.object, "spec.instance"), "uuid", jstr(bad_input[_i].uuid));
    run_webhook(&review);

    ck_assert_uint_eq(review.faults.paths.len, 1);
    assert_contains(review.faults.messages.items[0], bad_input[_i].fault);
}

TEST(only_a_new_vm_waits_for_its_record)
{
    const struct identity_write pending = {.patch = "{}"};
    const struct kube_object meta = {.created_at = 1000};

    ck_assert_int_eq(identity_wait_until(pending, &meta, 1000), 1003);
    ck_assert_int_eq(identity_wait_until(pending, &meta, 1003), 0);
    ck_assert_int_eq(identity_wait_until(pending, &meta, 900), 0);
    ck_assert_int_eq(identity_wait_until((struct identity_write){0}, &meta, 1000), 0);
}
