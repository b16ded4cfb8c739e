#include <talon/talon.h>

#include <stdio.h>

void greet(void);

static int fail(const talon_error *error) {
    fprintf(stderr, "%s\n", error->message);
    return 1;
}

int main(void) {
    talon_error error;
    const talon_class *loud;
    talon_hook *hook;
    if (talon_class_find("Greeters.Loud", &loud, &error) != TALON_OK ||
        talon_replace(loud, NULL, &hook, &error) != TALON_OK)
        return fail(&error);
    greet(); // before, hello, after
    if (talon_hook_remove(hook, &error) != TALON_OK)
        return fail(&error);
    greet(); // hello
    return 0;
}
