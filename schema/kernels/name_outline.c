/* This is no C++ parser: it reads `void SCOPE::BASE<ARGUMENTS>(PARAMETERS)` as a list of words,
 * and leaves a name of any other form as it is. */
#include "name_outline.h"

#include <stdlib.h>
#include <string.h>

#include "text.h"

#define ANONYMOUS "(anonymous namespace)::"
#define SEPARATORS "<>(){}[],: "
#define WHOLE_ARGUMENTS_MAX_BYTES 24

enum part {
    PART_SCOPE,
    PART_ARGUMENTS,
    PART_PARAMETERS,
};

struct span {
    const char *start;
    size_t length;
};

struct word {
    struct span text;
    enum part part;
    bool tells_apart;
};

struct parsed_name {
    struct buffer text; /* what the spans point into */
    struct span base;
    struct span arguments; /* with their brackets; empty if it is no template */
    struct word *words;    /* the whole scope, even if empty, is the first */
    size_t word_count;
    size_t word_capacity;
    size_t index; /* among the names as they were given */
};

static struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

static int compare_spans(struct span left, struct span right)
{
    if (left.length != right.length)
        return left.length < right.length ? -1 : 1;
    return memcmp(left.start, right.start, left.length);
}

static bool add_word(struct parsed_name *name, struct span text, enum part part)
{
    if (!ARRAY_RESERVE(name->words, name->word_capacity, name->word_count + 1))
        return false;
    name->words[name->word_count++] = (struct word){.text = text, .part = part};
    return true;
}

/* Namespaces are left out: at::native::FillFunctor is FillFunctor. */
static bool add_words(struct parsed_name *name, const char *start, const char *end, enum part part)
{
    while ((start += strspn(start, SEPARATORS)) < end) {
        const char *word_end = start + strcspn(start, SEPARATORS);
        if (!text_starts_with(word_end, "::") &&
            !add_word(name, span_between(start, word_end), part))
            return false;
        start = word_end;
    }
    return true;
}

/* The bracket that the last character closes, else `end`. */
static const char *find_parameters(const char *start, const char *end)
{
    size_t depth = 0;
    if (start == end || end[-1] != ')')
        return end;
    for (const char *cursor = end; cursor > start;) {
        cursor--;
        if (*cursor == ')')
            depth++;
        else if (*cursor == '(' && --depth == 0)
            return cursor;
    }
    return end;
}

static bool copy_printable(struct buffer *text, const char *name)
{
    buffer_append_text(text, "");
    text_append_printable(text, name);
    if (text->failed)
        return false;
    char *kept = text->data;
    for (const char *cursor = text->data; *cursor;) {
        if (*cursor == '(' && text_starts_with(cursor, ANONYMOUS))
            cursor += strlen(ANONYMOUS);
        else
            *kept++ = *cursor++;
    }
    *kept = '\0';
    text->length = (size_t)(kept - text->data);
    return true;
}

static bool parse(struct parsed_name *name, const char *full_name)
{
    if (!copy_printable(&name->text, full_name))
        return false;
    const char *whole = name->text.data, *end = whole + name->text.length;
    const char *start = whole + (text_starts_with(whole, "void ") ? strlen("void ") : 0);
    const char *base_end = start + strcspn(start, "<( "), *base = base_end;
    while (base > start && base[-1] != ':')
        base--;
    const char *parameters = find_parameters(base_end, end);
    bool is_template = *base_end == '<' && parameters[-1] == '>';
    if (base == base_end || (parameters != base_end && !is_template)) {
        start = base = whole;
        base_end = parameters = end;
    }
    name->base = span_between(base, base_end);
    name->arguments = span_between(base_end, parameters);
    return add_word(name, span_between(start, base), PART_SCOPE) &&
           add_words(name, base_end, parameters, PART_ARGUMENTS) &&
           add_words(name, parameters, end, PART_PARAMETERS);
}

/* Orders names by their base and then word by word. `*alike` is how many of those are equal. */
static int compare_names(const struct parsed_name *left, const struct parsed_name *right,
                         size_t *alike)
{
    int order = compare_spans(left->base, right->base);
    for (*alike = 0; order == 0;) {
        size_t i = (*alike)++;
        if (i == left->word_count || i == right->word_count)
            return (i < left->word_count) - (i < right->word_count);
        order = (int)left->words[i].part - (int)right->words[i].part;
        order = order ? order : compare_spans(left->words[i].text, right->words[i].text);
    }
    return order;
}

static int by_words(const void *left, const void *right)
{
    size_t alike;
    return compare_names(left, right, &alike);
}

/* Marks the first word in which each name differs from each other name of the same function. A
 * `step` of 1 compares with earlier names, and -1 with later ones. The names are sorted, so two
 * names share as many leading words as the least alike neighbours between them. `forks` is a stack
 * of those minimums, which saves comparing every pair. */
static void mark_differences(struct parsed_name *name, size_t count, ptrdiff_t step, size_t *forks)
{
    for (size_t depth = 0, alike; count > 1; count--) {
        name += step;
        compare_names(name - step, name, &alike);
        while (depth > 0 && forks[depth - 1] >= alike)
            depth--;
        forks[depth++] = alike;
        for (size_t i = 0; i < depth; i++)
            if (forks[i] > 0 && forks[i] <= name->word_count)
                name->words[forks[i] - 1].tells_apart = true;
    }
}

static void append_span(struct buffer *outline, struct span span)
{
    buffer_append(outline, span.start, span.length);
}

/* Appends the part's marked words between `brackets`, and "…" if it has others. */
static void append_marked(struct buffer *outline, const struct parsed_name *name, enum part part,
                          const char brackets[2])
{
    size_t marked = 0, others = 0;
    for (size_t i = 0; i < name->word_count; i++) {
        const struct word *word = &name->words[i];
        if (word->part != part)
            continue;
        if (!word->tells_apart) {
            others++;
            continue;
        }
        buffer_append(outline, marked++ ? "," : brackets, 1);
        append_span(outline, word->text);
    }
    if (marked > 0)
        buffer_format(outline, "%s%c", others > 0 ? ",…" : "", brackets[1]);
}

static void append_outline(struct buffer *outline, const struct parsed_name *name)
{
    if (name->words[0].tells_apart)
        append_span(outline, name->words[0].text);
    append_span(outline, name->base);
    if (name->arguments.length <= WHOLE_ARGUMENTS_MAX_BYTES)
        append_span(outline, name->arguments);
    else
        append_marked(outline, name, PART_ARGUMENTS, "<>");
    append_marked(outline, name, PART_PARAMETERS, "()");
}

bool name_outline(const char *const *names, size_t count, struct buffer *outlines)
{
    struct parsed_name *parsed = calloc(count + 1, sizeof *parsed);
    size_t *forks = calloc(count + 1, sizeof *forks);
    bool done = parsed && forks;
    for (size_t i = 0; done && i < count; i++) {
        parsed[i].index = i;
        done = parse(&parsed[i], names[i]);
    }
    if (done && count > 1) {
        qsort(parsed, count, sizeof *parsed, by_words);
        mark_differences(parsed, count, 1, forks);
        mark_differences(parsed + count - 1, count, -1, forks);
    }
    for (size_t i = 0; done && i < count; i++) {
        append_outline(&outlines[parsed[i].index], &parsed[i]);
        done = !outlines[parsed[i].index].failed;
    }
    free(forks);
    for (size_t i = 0; parsed && i < count; i++) {
        buffer_free(&parsed[i].text);
        free(parsed[i].words);
    }
    free(parsed);
    return done;
}
