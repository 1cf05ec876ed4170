/* A shared library to load under other libraries' names. */
const int empty_library = 0;
