unit_test(kernel_name schema_kernels Threads::Threads)
unit_test(short_names schema_kernels)
