unit_test(kernel_name schema_kernels Threads::Threads)
unit_test(short_names schema_kernels)
unit_test(kernel_stem schema_kernels)
