// The settings that `talon trace` hands to the agent.
#ifndef AGENT_TRACE_SETTINGS_H
#define AGENT_TRACE_SETTINGS_H

#define AGENT_TRACE_OUTPUT "output"
#define AGENT_TRACE_MATCH "match"
#define AGENT_TRACE_SKIP "skip"
#define AGENT_TRACE_LATER "later"
#define AGENT_TRACE_ARGUMENTS "arguments"
#define AGENT_TRACE_OBJECTS "objects"
#define AGENT_TRACE_TOTALS "totals"
/// In bytes, as a decimal number.
#define AGENT_TRACE_MAX_SIZE "max-size"

#endif
