#include "stock.h"

#include <stdio.h>

static void show(struct Stock_Shelf *shelf) {
    char text[80];
    const talon_swift_string label = Stock_Shelf_label(shelf);
    talon_swift_string_copy(label, text, sizeof text);
    talon_swift_string_release(label);
    printf("%s: %.1f m wide\n", text, Stock_Shelf_size(shelf).width);
}

int main(void) {
    struct Stock_ColdShelf *cold = Stock_ColdShelf_init_name_count(talon_swift_string_make("pears"), 12);
    struct Stock_Shelf *shelf = Stock_ColdShelf_super(cold);
    show(shelf);

    void *error;
    do
        Stock_Shelf_take(shelf, 5, &error);
    while (!error);
    talon_swift_error_release(error);
    printf("%d left\n", (int)shelf->count);

    talon_swift_release(cold);
    return 0;
}
