unit_test(kernel_name schema_kernels)
unit_test(short_names schema_kernels)
