// Talon changes, watches and explains compiled Swift code. This header includes all the others.
#ifndef TALON_TALON_H
#define TALON_TALON_H

#include "base.h"

#endif
