/* Runs a harness on each file of a folder, with no need of libFuzzer. */
#include <glob.h>
#include <unistd.h>

#include "fuzz.h"

static void replay(const char *path)
{
    static uint8_t data[1 << 16];
    FILE *file = fopen(path, "rbe");
    REQUIRE(file != NULL);
    size_t size = fread(data, 1, sizeof data, file);
    REQUIRE(feof(file));
    fclose(file);

    fprintf(stderr, "%s\n", path);
    LLVMFuzzerTestOneInput(data, size);
}

int main(int argc, char **argv)
{
    glob_t files;
    if (argc != 2 || chdir(argv[1]) != 0 || glob("*", 0, NULL, &files) != 0) {
        fprintf(stderr, "usage: %s FOLDER, which must hold some inputs\n", argv[0]);
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < files.gl_pathc; i++)
        replay(files.gl_pathv[i]);
    globfree(&files);
    REQUIRE(fuzz_corpus_has_worked == NULL || fuzz_corpus_has_worked());
    return EXIT_SUCCESS;
}
