#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "unit.h"
#include "zero_pages.h"

#define PAGES 32

static void only_whole_pages_of_zeros_go_and_no_byte_changes(void **state)
{
    (void)state;
    size_t page_bytes = (size_t)getpagesize(), bytes = PAGES * page_bytes;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *copy = malloc(bytes);
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        bool is_kept[PAGES];
        unsigned char is_resident[PAGES];
        size_t start = random_below(&seed, bytes), end = random_below(&seed, bytes + 1);
        end = end < start ? bytes : end;
        memset(memory, 0, bytes);
        for (size_t i = 0; i < PAGES; i++) {
            size_t places[] = {0, page_bytes - 1, random_below(&seed, page_bytes)};
            size_t choice = random_below(&seed, 8);
            if (choice < 3)
                memory[i * page_bytes + places[choice]] = 1;
            is_kept[i] = choice < 3 || i * page_bytes < start || (i + 1) * page_bytes > end;
        }
        memcpy(copy, memory, bytes);
        zero_pages_release(memory + start, end - start);
        assert_int_equal(mincore(memory, bytes, is_resident), 0);
        for (size_t i = 0; i < PAGES; i++)
            assert_int_equal(is_resident[i] & 1, is_kept[i]);
        assert_memory_equal(memory, copy, bytes);
    }
    free(copy);
    munmap(memory, bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_pages_of_zeros_go_and_no_byte_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
