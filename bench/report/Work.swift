// Evaluates a random expression again and again, so that calls come from thousands of distinct stacks.
//
//     Work CALLS
nonisolated(unsafe) var calls: Int = 0
nonisolated(unsafe) var seed: UInt64 = 1

@inline(never) public func evaluate(_ depth: Int) -> Int {
    calls += 1
    seed = seed &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
    switch depth == 0 ? 3 : seed >> 62 {
    case 0: return sum(depth - 1) &+ 1
    case 1: return product(depth - 1) &+ 2
    case 2: return negation(depth - 1) &+ 3
    default: return Int(truncatingIfNeeded: seed)
    }
}

@inline(never) public func sum(_ depth: Int) -> Int {
    calls += 1
    return evaluate(depth) &+ evaluate(depth)
}

@inline(never) public func product(_ depth: Int) -> Int {
    calls += 1
    return evaluate(depth) &* evaluate(depth)
}

@inline(never) public func negation(_ depth: Int) -> Int {
    calls += 1
    return 0 &- evaluate(depth)
}

let wanted: Int = Int(CommandLine.arguments[1])!
var result: Int = 0
while calls < wanted { result ^= evaluate(7) }
print(calls, result)
