#include "statistics.h"

#include <stdio.h>
#include <unistd.h>

#include "suite.h"

void ask_for_statistics(void)
{
    setenv("FARSIDE_STATS", "1", 1);
}

void ask_for_exact_packets(void)
{
    ask_for_statistics();
    setenv("FARSIDE_PROGRESS_THREAD", "0", 1);
}

void finalize_and_capture_stderr(char *text, size_t capacity)
{
    FILE *file = tmpfile();
    const int saved = dup(STDERR_FILENO);
    if (file == NULL || saved < 0 || dup2(fileno(file), STDERR_FILENO) < 0)
        bail_out(PLACE("stderr"), "cannot be captured");
    const farside_status_t status = farside_finalize();
    dup2(saved, STDERR_FILENO);
    close(saved);
    MUST(status);
    rewind(file);
    text[fread(text, 1, capacity - 1, file)] = '\0';
    fclose(file);
}

int64_t finalize_and_count_packets(void)
{
    char text[1024];
    finalize_and_capture_stderr(text, sizeof text);
    const char *field = strstr(text, "packets=");
    CHECK_THAT(field != NULL, "finalize printed: %s", text);
    return field != NULL ? strtol(field + strlen("packets="), NULL, 10) : 0;
}
