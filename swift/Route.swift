import CTalon

/// One way that a call gets to a hooked method.
public struct Route: CustomStringConvertible, Sendable {
    /// In the order of `talon_route_kind`.
    public enum Kind: UInt32, Sendable {
        case vtable, witness, direct, specialized, shared, inlined, objc, `super`
    }

    /// In the order of `talon_reach`.
    public enum Reach: UInt32, Sendable {
        /// The hook fires on every call that comes this way.
        case reached
        /// Calls come this way, and the hook misses them.
        case outOfReach
        /// The binary does not say whether such calls exist. The hook would miss them.
        case unknown
    }

    public let kind: Kind
    public let reach: Reach
    public let method: String
    public let description: String
    /// The function that makes the call, where one is known.
    public let caller: String?
    /// Where that call was written, from debug information.
    public let file: String?
    public let line: Int?

    static func all(in coverage: OpaquePointer) -> [Route] {
        (0..<talon_coverage_get_count(coverage)).map { (index: Int) -> Route in
            let route: talon_route = talon_coverage_get_route(coverage, index).pointee
            return Route(
                kind: Kind(rawValue: route.kind.rawValue)!,
                reach: Reach(rawValue: route.reach.rawValue)!,
                method: String(cString: route.method),
                description: String(cString: route.description),
                caller: route.caller.map { String(cString: $0) },
                file: route.file.map { String(cString: $0) },
                line: route.line == 0 ? nil : Int(route.line))
        }
    }
}
