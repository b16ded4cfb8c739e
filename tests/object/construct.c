// Loads the library that its argument names, and for each line "CLASS LABEL" of its input makes an object with
// init(LABEL:) and prints its `story`, or prints "refused". Given a second argument, it only calls that function.
#include <talon/talon.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static talon_status tell(const char *class_name, const char *initializer, char **story, talon_error *error) {
    const talon_class *type = NULL;
    talon_object *object = NULL;
    talon_string text;
    const talon_value argument = talon_int_value(&(intptr_t){1});
    talon_status status = talon_class_find(class_name, &type, error);
    if (status == TALON_OK)
        status = talon_object_create(type, initializer, &argument, 1, &object, NULL, error);
    if (status == TALON_OK)
        status = talon_object_copy_property(object, "story", talon_string_value(&text), error);
    if (status == TALON_OK) {
        status = talon_string_copy_utf8(text, story, NULL, error);
        talon_string_release(text);
    }
    talon_object_release(object);
    return status;
}

int main(int count, char **arguments) {
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (!library)
        return 1;
    if (count > 2) {
        ((void (*)(void))dlsym(library, arguments[2]))();
        return 0;
    }
    char class_name[64], label[32], initializer[64];
    while (scanf("%63s %31s", class_name, label) == 2) {
        talon_error error;
        char *story = NULL;
        snprintf(initializer, sizeof initializer, "init(%s:)", label);
        const talon_status status = tell(class_name, initializer, &story, &error);
        if (status != TALON_OK)
            fprintf(stderr, "%s\n", error.message);
        puts(status == TALON_OK ? story : status == TALON_ERROR_NOT_FOUND ? "refused" : "failed");
        free(story);
    }
    return 0;
}
