/* Prints the table of docs/settings.md. */
#include "common/settings_table.h"

#include <stdio.h>

int main(void)
{
    puts("| Variable | Default | Values | Meaning |\n|---|---|---|---|");
    for (const struct cfio_setting *setting = cfio_settings_table; setting->name; setting++)
        printf("| `%s` | %s | %s | %s |\n", setting->name, setting->fallback, setting->accepts,
               setting->meaning);
    return 0;
}
