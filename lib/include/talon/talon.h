// Talon changes, watches and explains compiled Swift code. This header includes all the others.
#ifndef TALON_TALON_H
#define TALON_TALON_H

#include "base.h"
#include "call.h"
#include "coverage.h"
#include "demangle.h"
#include "field.h"
#include "file.h"
#include "handler.h"
#include "hook.h"
#include "inspect.h"
#include "library.h"
#include "lowering.h"
#include "objc.h"
#include "object.h"
#include "observe.h"
#include "pool.h"
#include "trace.h"
#include "trace_reader.h"
#include "type.h"
#include "value.h"

#endif
