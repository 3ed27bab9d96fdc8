#include "base/flags.h"

#include <ctype.h>
#include <string.h>

#include "base/duration.h"
#include "base/quantity.h"
#include "base/text.h"

static bool is_bool_word(const char *text)
{
    return text_equal(text, "true") || text_equal(text, "false");
}

static bool parse_milli(const char *text, int64_t *ret)
{
    struct quantity quantity;
    struct error ignored;

    return isdigit((unsigned char)text[0]) && quantity_parse(text, &quantity, &ignored) == 0 &&
           quantity_milli_value(quantity, ret, &ignored) == 0;
}

static int expect(bool is_valid, const char *expected, struct error *err)
{
    return is_valid ? 0 : error_set(err, -EINVAL, "is not %s", expected);
}

static int store(const struct flag *flag, const char *value, void *slot, struct error *err)
{
    switch (flag->type) {
    case FLAG_STRING:
        *(const char **)slot = value;
        return 0;
    case FLAG_BOOL:
        *(bool *)slot = text_equal(value, "true");
        return expect(is_bool_word(value), "true or false", err);
    case FLAG_INT:
        return expect(text_to_int(value, 0, INT32_MAX, slot), "a whole number from 0 to 2147483647",
                      err);
    case FLAG_BYTES:
        return expect(text_to_int(value, 0, INT64_MAX, slot), "a whole number, 0 or more", err);
    case FLAG_MILLI:
        return expect(parse_milli(value, slot), "a number, 0 or more", err);
    case FLAG_DURATION:
        return duration_parse(value, slot, err);
    }
    abort();
}

int flag_assign(const struct flag *flag, const char *value, void *target, struct error *err)
{
    struct error cause;

    if (store(flag, value, (char *)target + flag->offset, &cause) < 0)
        return error_set(err, -EINVAL, "--%s: \"%s\" %s", flag->name, value, cause.message);
    return 0;
}

static const struct flag *find_flag(const struct flag *flags, const char *argument)
{
    if (!text_starts_with(argument, "--"))
        return NULL;

    CLEANUP(heap) char *name = xstrndup(argument + 2, strcspn(argument + 2, "="));
    for (; flags->name; flags++) {
        if (text_equal(flags->name, name))
            return flags;
    }
    return NULL;
}

int flags_parse(const struct flag *flags, int argc, char *const *argv, void *target,
                struct error *err)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (flag->preset && flag_assign(flag, flag->preset, target, err) < 0)
            return error_code(err);
    }

    for (int i = 1; i < argc; i++) {
        const struct flag *flag = find_flag(flags, argv[i]);
        const char *equals = strchr(argv[i], '=');
        const char *following = i + 1 < argc ? argv[i + 1] : NULL;
        const char *value = NULL;

        if (!flag)
            return error_set(err, -EINVAL, "unknown flag \"%s\"; --help lists them", argv[i]);
        if (equals)
            value = equals + 1;
        else if (flag->type == FLAG_BOOL && !is_bool_word(following))
            value = "true";
        else if (following)
            value = argv[++i];
        else
            return error_set(err, -EINVAL, "--%s needs a value", flag->name);

        if (flag_assign(flag, value, target, err) < 0)
            return error_code(err);
    }
    return 0;
}

void flags_print_help(const struct flag *flags, FILE *stream)
{
    for (; flags->name; flags++) {
        fprintf(stream, "  --%s\n      %s", flags->name, flags->help);
        if (flags->preset)
            fprintf(stream, " (default %s)", flags->preset);
        fputc('\n', stream);
    }
}
