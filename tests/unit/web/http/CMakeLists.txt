unit_test(budget web)
