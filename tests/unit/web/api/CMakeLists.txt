fuzz_test(query web)
