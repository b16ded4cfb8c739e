// The entry points of fixtures/Market.swift.
#ifndef TESTS_META_MARKET_H
#define TESTS_META_MARKET_H

#include <talon/base.h>

enum {
    BOX_OF_INT,
    BOX_OF_STRING,
    CRATE_OF_BOOL,
    TIN,
    SQUARE,
    DATED,
    BUFFER,
    DELIVERY,
    PAIR,
    SECRET
};

const talon_type *market_use(int which);
void **market_nest(int depth);
void **market_name_square(void);

#endif
